@ Expressions have 64 bits, so these complements lie below the range of a signed word.
	.fpu neon
	and r0, r0, #~0xff000000
	mov r0, #~0x80000000
	mov r0, #later
	ldr r0, =~0x80001234
	vmov.i32 d0, #~0xff000000
	.syntax unified
	.thumb
	and r0, r0, #~0xff000000
	.set later, ~0xf0000000
