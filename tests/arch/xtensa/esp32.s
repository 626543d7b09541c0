# Uses each option of the ESP32. Exits with 0, or with the number of the check that failed.
	.set check, 0
	.macro expect register, value
	.set check, check + 1
	movi a6, check
	movi a7, \value
	bne \register, a7, exit
	.endm

	.text
	.literal_position
	.global _start
	.align 4
_start:	movi a10, 20
	call8 sum_to
	expect a10, 210
	movi a14, 3
	movi a12, sum_to
	callx12 a12
	expect a14, 6

	movi a2, -100
	movi a3, 7
	quos a4, a2, a3
	expect a4, -14
	rems a4, a2, a3
	expect a4, -2
	quou a4, a2, a3
	expect a4, 613566742
	min a4, a2, a3
	expect a4, -100
	minu a4, a2, a3
	expect a4, 7
	movi a2, 0x1280
	sext a4, a2, 7
	expect a4, -128

	# Loops at each alignment, with ends near and far. The body's last branch is far too, and never taken.
	.irp filler, 0, 100, 1000
	.irp kind, loop, loopnez, loopgtz
	movi a2, 0
	movi a3, 5
	\kind a3, 1f
	add a2, a2, a3
	.rept \filler
	_nop
	.endr
	beq a2, a1, exit
1:	expect a2, 25
	.endr
	movi a2, 0
	movi a3, -1
	loopgtz a3, 1f
	.rept \filler + 1
	_addi a2, a2, 1
	.endr
1:	loopnez a2, 1f
	.rept \filler + 1
	_addi a2, a2, 1
	.endr
1:	expect a2, 0
	.endr

	.ifdef with_floats
	movi a2, 13
	float.s f1, a2, 1
	mul.s f2, f1, f1
	madd.s f2, f1, f1
	trunc.s a4, f2, 1
	expect a4, 169
	olt.s b3, f1, f2
	movi a4, 0
	bf b3, 1f
	movt a4, a2, b3
1:	expect a4, 13
	.else
	movi a2, 0x00030004
	mul.aa.hl a2, a2
	mula.aa.ll a2, a2
	rsr.acclo a4
	expect a4, 28
	.endif

	movi a2, 5
	s32i a2, sp, 0
	wsr a2, scompare1
	movi a3, 9
	s32c1i a3, sp, 0
	l32ai a4, sp, 0
	expect a4, 9
	wur a4, threadptr
	rur.threadptr a5
	expect a5, 9

	movi a6, 0
exit:	movi a2, 118
	syscall

	# Deep enough to spill register windows.
	.align 4
sum_to:	entry sp, 32
	beqz a2, 1f
	addi a10, a2, -1
	call8 sum_to
	add a2, a2, a10
1:	retw
