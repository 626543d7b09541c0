// A literal for a `q` register has 128 bits, and only a sign makes it negative.
	ldr q0, =0x0123456789abcdeffedcba9876543210
	ldr q1, =0x1123456789abcdeffedcba9876543210
	ldr q2, =0xffffffffffffffff
	ldr q3, =(1 << 63)
	ldr q4, =-2
	ldr x0, =0xffffffffffffffff
