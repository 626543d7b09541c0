// Other ways to write the same operands.
	.arch armv9-a
	ADD X0, X1, X2, LSL 2
	add x0,x1,x2,lsl#2
	add x0, x1, w2, uxtw2
	add x0, sp, w2
	add fp, lr, ip1
	ldr x0, [ x1 , 8 ] !
	ldr x0, [x1, (4 + 4) * 2]
	ldxr x0, [x1, #0]
	ldraa x0, [x1]!
	ld1 {v0.4s - v3.4s}, [x0]
	ld1 { v30.8B, v31.8B, v0.8B }, [x0], 24
	ld4 {v0.b-v1.b, v2.b, v3.b}[15], [x0]
	mul v0.4s, v1.4s, v2.4s[1 + 2]
	fmov s0, 1
	fmov d0, 2.5e-1
	fmov s0, #0x3f800000
	fmov d0, #0x4000000000000000
	fcmp s0, #0
	and w0, w0, #~0x80000000
	movi v0.16b, 0xffffffffffffff80
	mrs x0, S3_1_C15_C2_0
	msr SPSel, #1
	msr SPSel, x1
	sys #3, C7, c4, #1, x0
	bhs .
	b.nfrst .
	csel x0, x1, x2, any
	ld1w z0.s, p0/Z, [x0, #1, MUL VL]
	cntw x0, ALL, mul 2
	prfm PLDL1KEEP, [x0]
