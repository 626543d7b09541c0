// Next to general registers, the names of other registers are symbols. So are names in mixed case.
	.set s2, 11
	.set d1, 8
	.set Fp, 16
	sub x0, x1, s2
	add x0, x0, s12
	cmp w0, s2 * 2
	ldr x0, [x1, d1]
	mov x0, Fp
	fmov x0, d1
	add d0, d0, d1
	ccmp x1, x2, NzCv, ge
	fccmp s1, s2, nZcv, ne
	.set s12, -2048
