// Padding that is known to be empty leaves distances constant, and sections of data get none.
	.balign 128, 0
vector:	mov x0, #0
	b vector
	.if . - vector != 8
	.error "the distance is known"
	.endif
	.byte 1
first .req x0
	.byte 2
	.even
	.data
	.byte 1
	mov first, #1
	.byte 2
	nop
