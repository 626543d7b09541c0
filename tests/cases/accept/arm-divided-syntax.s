@ The syntax before UAL: conditions in the middle, and Thumb instructions that set the flags without saying so.
	.arch armv5te
	.fpu vfpv2
	ldreqb r0, [r1]
	ldrhsh r0, [r1]
	ldrlssh r0, [r1]
	ldrned r0, [r2]
	ldreqbt r0, [r1]
	stmeqfd sp!, {r0, r1}
	umulleqs r0, r1, r2, r3
	moveqs pc, lr
	cmppls r0, r1
	cmplsp r0, r1
	vpopls {d0}
	swpeqb r0, r1, [r2]
	ldceql p1, c0, [r0]
	fldmiadeq r0, {d0}
	bls 1f
	blls 1f
1:	bics a1, v1, sl, asl $2
	teq sb, fp
	swi 0x900001
	adrl r0, 1b - 0x1234
	adrl r0, 1b
	nop
	.code 16
	mov r0, #1
	mov r0, r1
	mov r8, r1
	add r0, r1
	add r0, r1, #-2
	add r0, r9
	sub r0, #200
	add r0, sp, #8
	lsl r0, r1, #3
	neg r0, r1
	mul r0, r1
	ldr r0, =1
	ldmia r0!, {r1, r2}
	push {r4}+{lr}
2:	beq 2b
	b 2b
	bl 2b
	.align 3
	nop
	.code 32
	bx lr
	.arch armv4t
	bx lr
