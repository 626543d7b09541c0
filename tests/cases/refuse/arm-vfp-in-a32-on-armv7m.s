@ The M profile has no A32, whatever FPU is named.
	.cpu cortex-m4
	.fpu fpv4-sp-d16
	vadd.f32 s0, s1, s2
