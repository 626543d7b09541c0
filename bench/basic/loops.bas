REM Integer and real arithmetic in FOR, WHILE and REPEAT loops.
longest%=0
FOR seed%=1 TO 30000
  n%=seed%:hops%=0
  WHILE n%<>1
    IF n% AND 1 THEN n%=3*n%+1 ELSE n%=n% DIV 2
    hops%+=1
  ENDWHILE
  IF hops%>longest% THEN longest%=hops%
NEXT
inside%=0
FOR row%=0 TO 199
  FOR col%=0 TO 299
    cx=col%/100-2:cy=row%/100-1:x=0:y=0:turns%=0
    REPEAT
      t=x*x-y*y+cx:y=2*x*y+cy:x=t:turns%+=1
    UNTIL turns%=100 OR x*x+y*y>4
    IF turns%=100 THEN inside%+=1
  NEXT
NEXT
PRINT ;longest%;" ";inside%
