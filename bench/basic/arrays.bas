REM A sieve, an insertion sort and a product of matrices.
size%=1000000
DIM struck%(size%)
primes%=0
FOR i%=2 TO size%
  IF struck%(i%)=0 THEN
    primes%+=1
    IF i%<=1000 THEN FOR j%=i%*i% TO size% STEP i%:struck%(j%)=TRUE:NEXT
  ENDIF
NEXT
DIM keys%(3000)
keys%(0)=-1
FOR i%=1 TO 3000
  key%=i%*7919 MOD 10007:j%=i%
  WHILE keys%(j%-1)>key%:keys%(j%)=keys%(j%-1):j%-=1:ENDWHILE
  keys%(j%)=key%
NEXT
n%=129
DIM left(n%,n%),product(n%,n%)
FOR i%=0 TO n%:FOR j%=0 TO n%:left(i%,j%)=(i%-j%)/8:NEXT:NEXT
FOR i%=0 TO n%:FOR j%=0 TO n%
  total=0
  FOR k%=0 TO n%:total+=left(i%,k%)*left(k%,j%):NEXT
  product(i%,j%)=total
NEXT:NEXT
PRINT ;primes%;" ";keys%(1500);" ";product(7,9)
