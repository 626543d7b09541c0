# See x86_64.s.
        .text
next:   lw      a0, counter
        addi    a0, a0, 1
        sw      a0, counter, a1
        lw      a2, calls
        addi    a2, a2, 1
        sw      a2, calls, a1
1:      auipc   a1, %got_pcrel_hi(counter)
        ld      a1, %pcrel_lo(1b)(a1)
        lw      a0, (a1)
        lw      a1, hundred
        add     a0, a0, a1
        add     a0, a0, a2
        ret
to_host:
        tail    parent
to_host_with_offset:
        j       before_parent + 64

patched_call:
        mv      t4, ra
        .p2align 2
call_site:
        jal     one
        jr      t4
one:    li      a0, 1
        ret
        .p2align 6
two:    li      a0, 2
        ret
read_word:
        ld      a0, patched_word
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
