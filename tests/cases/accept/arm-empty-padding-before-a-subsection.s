@ The alignment comes to nothing, so the Thumb code after it starts the section.
	.text 1
	.thumb
	bx lr
	nop
	.text 0
	.arm
	.balign 4
