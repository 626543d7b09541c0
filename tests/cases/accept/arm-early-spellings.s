@ What early compilers and their users wrote.
	.arch armv4t
	movul r0, r1
	ldmia r0, 6
	stmfd sp!, {r4} | 0x4000
	teqp pc, r0, lsl r1
	.thumb
	ldsb r0, [r1, r2]
	ldsh r0, [r1, r2]
table/data:
	.word table
	.section .note.gnu.arm.ident
	.word 8, 8, 2
	.asciz "arch: "
	.balign 4
	.asciz "unknown"
