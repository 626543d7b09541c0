; int sum(int *array, long count): 100% as a book prints it; it's "Intel" style
        .text
        .globl  sum
        .type   sum, @function
sum:
        xor     eax, eax        ; total = 0
.loop:  test    rsi, rsi        ; test count
        jz      .done           ; ret
        add     eax, [rdi]      ; add the element, $0 % 4
        add     rdi, 4;next
        dec     rsi
        jmp     .loop           ; loop again
.done:  ret
        .size   sum, .-sum
