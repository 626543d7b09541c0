// See x86_64.s.
        .text
next:   adrp    x1, counter
        ldr     w0, [x1, :lo12:counter]
        add     w0, w0, #1
        str     w0, [x1, :lo12:counter]
        adr     x1, calls
        ldr     w2, [x1]
        add     w2, w2, #1
        str     w2, [x1]
        adrp    x1, :got:counter
        ldr     x1, [x1, :got_lo12:counter]
        ldr     w0, [x1]
        ldr     w1, hundred
        add     w0, w0, w1
        add     w0, w0, w2
        ret
to_host:
        b       parent
to_host_with_offset:
        b       before_parent + 64

patched_call:
        mov     x15, x30
call_site:
        bl      one
        ret     x15
one:    mov     w0, #1
        ret
        .p2align 6
two:    mov     w0, #2
        ret
read_word:
        ldr     x0, patched_word
        ret
        .p2align 3
patched_word:
        .quad   0

        .section .rodata
        .p2align 2
hundred: .long  100
        .bss
        .p2align 2
calls:  .long   0
