REM Recursive functions, and procedures with parameters and LOCAL variables.
moves%=0
PROChanoi(20,1,2,3)
PRINT ;FNfib(30);" ";moves%
END
DEF FNfib(n%)
IF n%<2 THEN =n%
=FNfib(n%-1)+FNfib(n%-2)
DEF PROChanoi(n%,from%,onto%,via%)
LOCAL rest%
IF n%=0 THEN ENDPROC
rest%=n%-1
PROChanoi(rest%,from%,via%,onto%)
moves%+=1
PROChanoi(rest%,via%,onto%,from%)
ENDPROC
