@ An object that claims Armv4 marks its `bx`, whatever it was assembled for.
    .arch armv7-a
    bx lr
    .object_arch armv4
    bx lr
    bxeq r0
    .object_arch armv5t
    bx lr
