10 REM The Mandelbrot set. An AArch64 routine draws each row into a buffer.
20 columns%=72 : rows%=25 : limit%=64
30 shades$=" .,:;-=+*%#"
40 DIM row% columns%
50 DIM code% 511
60 [
70   .draw                     \ X0 = the buffer, X1 = the row
80   LDR D16,=3/columns%       \ the width of a character
90   LDR D0,=-2.2              \ c is D0 + i D1
100   LDR D2,=2.4/(rows%-1)
110   SUB X1,X1,#rows% DIV 2 : SCVTF D1,X1 : FMUL D1,D1,D2
120   FMOV D17,#4
130   ADR X4,shades
140   MOV X2,#columns%
150   .point
160   FMOV D2,XZR : FMOV D3,XZR \ z is D2 + i D3
170   MOV X3,#0
180   .square
190   FMUL D4,D2,D2 : FMUL D5,D3,D3
200   FADD D6,D4,D5 : FCMP D6,D17 : B.GT escaped
210   FADD D2,D2,D2 : FMADD D3,D2,D3,D1
220   FSUB D2,D4,D5 : FADD D2,D2,D0
230   ADD X3,X3,#1 : CMP X3,#limit% : B.LT square
240   .escaped
250   LDRB W3,[X4,X3] : STRB W3,[X0],#1
260   FADD D0,D0,D16
270   SUBS X2,X2,#1 : B.NE point
280   MOV W3,#13 : STRB W3,[X0]  \ a string ends with a carriage return
290   RET
300 ]
310 REM A loop around a block builds a table: the shade for each count of turns.
320 [ .shades ]
330 FOR turns%=0 TO limit%-1
340   [ EQUS MID$(shades$,1+LEN(shades$)*(turns%/limit%)^0.6,1) ]
350 NEXT
360 [ EQUS "@" ]
370 FOR y%=0 TO rows%-1
380   CALL draw,row%,y%
390   PRINT "|";$row%;"|"
400 NEXT
