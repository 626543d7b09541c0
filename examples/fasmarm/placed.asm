; The program of main.fasm, written for the Makefile. It calls C by distances, so it runs at any address.

        format  ELF
        include 'addresses.inc'

; The `extrn` only makes the linker keep the function. Its name becomes a number: its offset from this section's start.
macro c_function name
{
        extrn   `name as _#name
        if defined address.#name
                name = address.#name - address._start
        else
                name = 0
        end if
}

        c_function sort_words
        c_function print_words
        public  _start
        public  put_char

section '.text' executable

_start: adr     r0,planks
        mov     r1,planks.count
        adr     r2,longer_first
        bl      sort_words
        adr     r0,caption
        adr     r1,planks
        mov     r2,planks.count
        bl      print_words
        mov     r0,0
        mov     r7,1            ; exit
        svc     0

longer_first:
        sub     r0,r1,r0
        bx      lr

put_char:
        push    {r0,r7}
        mov     r0,1
        mov     r1,sp
        mov     r2,1
        mov     r7,4            ; write
        svc     0
        pop     {r0,r7}
        bx      lr

planks  dw      1200,450,2400,90,1800
.count  = ($-planks)/4
caption db      'planks, longest first:',0
