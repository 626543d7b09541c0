# An extension may bring another that it can do without.
	.arch athlon
	pminub %mm0, %mm1
	sfence
	.arch i386
	.arch .avx
	fxsave (%eax)
	.arch .nosse
	vaddps %xmm0, %xmm1, %xmm2
	.arch .nop
	.p2align 4
