# Uses each transformation, with only what the lx106 has. Exits with 0, or with the number of the check that failed.
	.set check, 0
	.macro expect register, value
	.set check, check + 1
	movi a6, check
	movi a7, \value
	bne \register, a7, exit
	.endm

	.text
	.literal_position
	.literal pair, 0x11223344, table + 8
	.global _start
	.align 4
_start:	l32r a2, pair
	extui a2, a2, 24, 8
	expect a2, 0x11
	l32r a2, pair + 4
	l32i a2, a2, 0
	expect a2, 2
	movi a2, defined_later
	expect a2, 77

	movi a3, 1000
	.irp amount, 0, -1, 15, 16, 127, 128, -129, 256, 32639, -32896, 32640, 1000000
	addi a2, a3, \amount
	expect a2, 1000 + \amount
	.endr
	addi.n a3, a3, 1000
	expect a3, 2000
	movi.n a3, -1
	srli a2, a3, 20
	slli a2, a2, 0
	expect a2, 0xfff

	movi a3, table + 400
	.irp index, 0, 15, 16, 255, 256, 8191, 9000, -1, -100
	l32i.n a2, a3, 4 * \index
	expect a2, 100 + \index
	l16ui a2, a3, 4 * \index
	expect a2, 100 + \index
	.endr
	addi a4, a3, -1
	l16ui a2, a4, 1
	expect a2, 100
	l8ui a3, a3, 1000
	expect a3, 350 & 0xff

	# Each kind of branch, taken and not, at distances around each limit.
	.macro over gap, taken, branch:vararg
	movi a4, 1
	\branch, 1f
	movi a4, 0
	j 1f
	.space \gap
1:	expect a4, \taken
	.endm
	movi a2, 0
	movi a3, 4
	.irp gap, 0, 60, 61, 123, 124, 2043, 2044
	over \gap, 1, beqz.n a2
	over \gap, 0, bnez a2
	over \gap, 1, bgez a3
	over \gap, 0, bltz a3
	over \gap, 1, beqi a3, 4
	over \gap, 0, bgeui a3, 5
	over \gap, 1, bltu a2, a3
	over \gap, 0, bany a2, a3
	over \gap, 1, bbsi a3, 2
	.endr
	bnez.n a2, 1f
1:
	# Padding that is run through.
	.irp count, 0, 1, 2, 3, 4, 5
	.rept \count
	_addi a2, a2, 1
	.endr
	.align 4
	.endr
	.align 16
	expect a2, 15

	.begin longcalls
	call0 near
	call0 elsewhere
	.end longcalls
	expect a2, 18
	j.l 1f, a5
	ill
1:	j.l finish, a5

	.align 4
near:	addi a2, a2, 1
	ret
exit:	movi a2, 118
	syscall

	.section .text.other, "ax"
	.align 4
elsewhere:
	addi a2, a2, 2
	ret
finish:	movi a6, 0
	beqz a6, exit
	ill

	.set defined_later, 77
	.data
	.align 4
table:	.set entry, 0
	.rept 9200
	.word entry
	.set entry, entry + 1
	.endr
