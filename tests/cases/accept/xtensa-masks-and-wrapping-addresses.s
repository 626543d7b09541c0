# Expressions have 64 bits, but the inverse of a 32-bit mask is still a 32-bit number, and addresses wrap around.
	.begin transform
	.literal mask, ~0xc0000000
here:	movi a2, ~0x80000000
	movi a2, ~0xffffff00
	movi a2, later
	movi a2, start - 0xd0000000
	.end transform
	.word later, here - 0xd0000000
	.set later, ~0x80000000
