# Only the first `.text` is aligned without being asked.
	nop
	.section .text, "axG", @progbits, group, comdat
	.byte 1
