# clang's debug information names sections where gcc's has labels.
    nop
    .section .debug_info, "", @progbits
    .long .debug_abbrev
    .quad .text + 1
    .section .debug_abbrev, "", @progbits
    .byte 0
