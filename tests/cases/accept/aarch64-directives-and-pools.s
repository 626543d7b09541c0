// Register aliases, literal pools, data among code, and the markers for the linker.
	.cpu cortex-a53
	.arch_extension lse
Total	.req x3
acc	.req v7
add	.req w9
	ldadd total, TOTAL, [sp]
	add acc.4s, acc.4s, v0.4s
	add add, add, #1
	ld1 {acc.s}[3], [Total], #4
	.unreq Total
Total	.req x4
	mov Total, ip0
	ldr x0, =0x1122334455667788
	ldr w1, =outside+4
	ldr x2, =0x1122334455667788
	ldrsw x3, =-5
	ldr s4, =7
	ldr q5, =9
	ldr q6, =-9
	.ltorg
	.byte 1
	nop
	.hword 2
	.balign 16
	.inst 0xd503201f, 0xd65f03c0
	ldr d0, =outside
	.variant_pcs vector_call
	bl vector_call
	.tlsdescldr counter
	ldr x1, [x0, x2]
	.tlsdescadd counter
	add x0, x0, x2
	.tlsdesccall counter
	blr x1
	b 16
	.data
	.xword outside, 1
	.dword outside - .
	.word outside - .
	.hword outside
	.float16 1.5, -65504
	.bfloat16 1.5, 3.0e38
