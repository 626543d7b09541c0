@ The relocation's offset is not a multiple of 4, and `blx` has a bit for that.
	.arch armv7-a
	.thumb
	nop
halfway:
	nop
	.section .other, "ax"
	.arm
	blx halfway
	blx outside + 2
