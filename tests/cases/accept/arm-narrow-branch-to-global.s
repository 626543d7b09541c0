@ No veneer can serve a narrow branch, so it goes straight to a global label of its section.
	.syntax unified
	.thumb
	.globl next
	b.n next
	b next
	.thumb_func
next:	bx lr
