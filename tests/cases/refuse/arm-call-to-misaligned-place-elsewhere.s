@ The relocation keeps its offset in the instruction, which has no room for the two lowest bits.
	.thumb
	nop
halfway:
	nop
	.section .other, "ax"
	.arm
	bl halfway
