REM Prints the microseconds that a USR takes after the first, for each of three targets.
DIM a64% 15 : [ .a64 ADD X0,X0,#1 : RET ]
DIM rv64% 15 : { .rv64 addi a0,a0,1 : ret }
DIM x64% 15 : [ TARGET x86_64 : .x64 LEA RAX,[RDI+1] : RET ]
@%=&20100
PRINT "aarch64 ";FNmicroseconds(a64)
PRINT "riscv64 ";FNmicroseconds(rv64)
PRINT "x86_64 ";FNmicroseconds(x64)
END
DEF FNmicroseconds(routine)
LOCAL calls%
calls%=USR(routine,-1)
TIME=0
REPEAT calls%=USR(routine,calls%) : UNTIL TIME>=50
=TIME*10000/calls%
