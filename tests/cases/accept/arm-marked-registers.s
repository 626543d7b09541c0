@ A register may have `%` before it.
    .syntax unified
    .arch armv7-a
    .fpu neon
count .req r3
    .cfi_startproc
    push {%r1, %r4-%r11, %ip, %lr}
    .cfi_offset %lr, -4
    add %r0, %count, %r2, lsl r1
    ldr %r0, [%sp, -%r1, lsl #2]!
    str %r0, [%r1], %r2
    ldm %r0!, {%r1, %pc}
    vld1.8 {%d0-%d1}, [%r0], %r2
    vmov.32 %d2[1], %r0
    vadd.i32 %q0, %q1, %q2
    mov %r0, #7 % 4
    .cfi_endproc
