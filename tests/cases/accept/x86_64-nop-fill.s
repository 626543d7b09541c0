# A fill of 0x90 in code asks for long nops. In data it is just a fill.
	ret
	.p2align 4, 0x90
	ret
	.balign 8, 0xcc
	.data
	.byte 1
	.p2align 4, 0x90
