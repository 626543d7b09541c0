@ Padding has the no-ops of the processor that the attributes name, and ends a section in its own instruction set.
	.arch armv4t
	nop
	.p2align 4
	.thumb
	nop
	.section .other, "ax"
	.arm
	.arch armv7-a
	nop
