@ Operands that are defined after their use, in each kind of field. In Thumb they take the wide form.
	.syntax unified
	.arch armv7-a
	.fpu neon
	.macro both
	add r0, r1, #small
	add r0, r1, #negative
	movs r0, #small
	mov r0, #wide
	cmp r0, #negative
	and r0, r0, #~small
	ldr r0, [r1, #small]
	ldr r0, [r1, #negative]
	ldrh r0, [r1], #small
	ldrd r0, r1, [r2, #negative]
	vldr d0, [r0, #negative]
	movw r0, #:lower16:large
	movt r0, #:upper16:large
	svc #small
	ldr r0, =large
	ldr r1, =small
	mov r0, #last - first
	.endm
	.arm
	both
	mov r0, r1, lsl #small
	.thumb
first:	both
	add sp, #small
	adds.n r0, #small
	ldr.n r0, [r1, #small]
	lsls r0, r1, #small
last:
	.equ small, 8
	.equ negative, -12
	.equ wide, 0x1234
	.equ large, 0x12345678
