REM Slicing, joining, searching, comparing and converting strings.
text$="the quick brown fox jumps over the lazy dog "
words%=0:total%=0:last$=""
FOR round%=1 TO 30000
  back$=""
  FOR i%=LEN(text$) TO 1 STEP -1:back$=back$+MID$(text$,i%,1):NEXT
  rest$=back$+" "
  REPEAT
    gap%=INSTR(rest$," ")
    word$=LEFT$(rest$,gap%-1):rest$=MID$(rest$,gap%+1)
    IF word$>last$ THEN last$=word$
    IF word$<>"" THEN word$=CHR$(ASC(word$)-32)+RIGHT$(word$,LEN(word$)-1):words%+=1
  UNTIL rest$=""
  total%+=VAL(RIGHT$(STR$(round%),2))
NEXT
PRINT ;words%;" ";total%;" ";last$
