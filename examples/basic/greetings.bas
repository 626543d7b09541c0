REM One listing makes Linux executables for two processors, and runs them.
DIM arm% 255
[ SAVE "hello.arm"
  .entry
  OPT FNsay("Hello from AArch64")
  MOV X0,#0 : RET             \ returning from the entry exits
]
DIM riscv% 255
{ SAVE "hello.ee"
  .entry
  li a0,1 : la a1,text : li a2,text_end-text
  li a7,64 : ecall            \ write
  li a0,0 : ret
  .text EQUS "Hello from RISC-V" : EQUB 10
  .text_end
}
PROCrun("hello.arm")
PROCrun("hello.ee")
END

REM A macro: its block goes wherever the cursor is.
DEF FNsay(message$)
LOCAL text,past
[ MOV X0,#1 : ADR X1,text : MOV X2,#LEN(message$)+1
  MOV X8,#64 : SVC #0         \ write
  B past
  .text EQUS message$ : EQUB 10 : ALIGN
  .past
]
=0

DEF PROCrun(file$)
LOCAL status%
status%=WAIT(SPAWN file$)
PRINT file$;" exited with status ";status%
ENDPROC
