REM A compiler in a page: it turns a formula in x into RISC-V, and calls it.
REM Each rule of the grammar is a procedure that assembles at the cursor.
DIM code% 4095
FOR n%=1 TO 3
  READ formula$
  routine=FNcompile(formula$)
  PRINT formula$;TAB(20);
  FOR x%=0 TO 4 : PRINT USR(routine,x%); : NEXT
  PRINT
NEXT
END
DATA x*x-1, (x+1)*(x+2)/2, 100-x*(x*(x-3)+7)

DEF FNcompile(source$)
LOCAL start
{ .start mv a1,a0 }
PROCsum
IF source$<>"" THEN ERROR 100,"I do not understand "+source$
{ ret }
=start

REM Each of these leaves its value in a0.
DEF PROCsum
LOCAL sign$
PROCproduct
WHILE FNnext("+-",sign$)
  PROCpush : PROCproduct : PROCpop
  IF sign$="+" THEN { add a0,t0,a0 } ELSE { sub a0,t0,a0 }
ENDWHILE
ENDPROC

DEF PROCproduct
LOCAL sign$
PROCfactor
WHILE FNnext("*/",sign$)
  PROCpush : PROCfactor : PROCpop
  IF sign$="*" THEN { mul a0,t0,a0 } ELSE { div a0,t0,a0 }
ENDWHILE
ENDPROC

DEF PROCfactor
LOCAL c$,digits$
IF FNnext("x",c$) THEN { mv a0,a1 } : ENDPROC
IF FNnext("(",c$) THEN
  PROCsum
  IF NOT FNnext(")",c$) THEN ERROR 101,"A bracket is missing"
  ENDPROC
ENDIF
WHILE FNnext("0123456789",c$) : digits$+=c$ : ENDWHILE
IF digits$="" THEN ERROR 102,"A value is missing"
{ li a0,VAL digits$ }
ENDPROC

DEF PROCpush : { addi sp,sp,-16 : sd a0,0(sp) } : ENDPROC
DEF PROCpop : { ld t0,0(sp) : addi sp,sp,16 } : ENDPROC

REM Takes the next character, if it is one of those wanted.
DEF FNnext(wanted$,RETURN c$)
c$=LEFT$(source$,1)
IF c$="" OR INSTR(wanted$,c$)=0 THEN =FALSE
source$=MID$(source$,2)
=TRUE
