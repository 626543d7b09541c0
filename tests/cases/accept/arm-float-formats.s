@ FPA keeps the upper word of a double first. The alternative half precision has no infinity.
	.double 1.5
	.fpu fpa
	.double 1.5, -0.1
	.float 1.5
	mvfs f0, #0f10
	ldfple f1, [r0]
	.fpu vfp
	.double 1.5
	.float16_format alternative
	.float16 131008, 1
