# Expressions have 64 bits, but the inverse of a 32-bit mask is still a 32-bit number, and addresses wrap around.
	li t0, ~(1 << 31)
	li t0, ~0xf0000000
	li t0, ~0xffffffff
	andi t0, t0, ~0xffffff00
	la t0, ~0x80000000
	la t0, start - 0xc0000000
	lui t0, %hi(start - 0xc0000000)
	.word start - 0xc0000000
