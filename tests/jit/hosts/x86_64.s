# What checks.cpp loads. The other hosts' files define the same names.
        .intel_syntax noprefix
        .text
# Adds 1 to the host's `counter` and to a variable of its own, and gives their sum plus 100.
next:   inc     dword ptr [rip + counter]
        inc     dword ptr [rip + calls]
        mov     rax, [rip + counter@gotpcrel]
        mov     eax, [rax]
        add     eax, [rip + calls]
        add     eax, [rip + hundred]
        ret
to_host:
        jmp     parent
to_host_with_offset:
        jmp     before_parent + 64

        .p2align 3
call_site:
        call    one
        ret
patched_call = call_site
one:    mov     eax, 1
        ret
        .p2align 6
two:    mov     eax, 2
        ret
read_word:
        mov     rax, [rip + patched_word]
        ret
        .p2align 3
patched_word:
        .quad   0

        .section .rodata
hundred: .long  100
        .bss
calls:  .long   0
