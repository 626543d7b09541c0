; Prints a line and exits. There is no start-up code to write: running off the end exits with the status in rdi.
section .rodata
text:   db "Hello from tenon", 10
length  equ $ - text

section .text
        mov eax, 1              ; write
        mov edi, 1              ; to standard output
        lea rsi, [rel text]
        mov edx, length
        syscall
        xor edi, edi
