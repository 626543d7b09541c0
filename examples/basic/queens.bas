REM Eight queens in plain BASIC: shows the first solution, and counts them all.
size%=8
DIM queen%(size%-1)
solutions%=0
PROCplace(0,0,0,0)
PRINT ;solutions%;" solutions"
END

REM The masks have a bit for each square of this row that is under attack.
DEF PROCplace(row%,straight%,left%,right%)
LOCAL column%,bit%
IF row%=size% THEN
  solutions%+=1
  IF solutions%=1 THEN PROCshow
  ENDPROC
ENDIF
FOR column%=0 TO size%-1
  bit%=1<<column%
  IF ((straight% OR left% OR right%) AND bit%)=0 THEN
    queen%(row%)=column%
    PROCplace(row%+1,straight% OR bit%,(left% OR bit%)<<1,(right% OR bit%)>>1)
  ENDIF
NEXT
ENDPROC

DEF PROCshow
LOCAL row%
FOR row%=0 TO size%-1
  PRINT STRING$(queen%(row%),". ");"Q";STRING$(size%-1-queen%(row%)," .")
NEXT
ENDPROC
