@ Every kind of branch leaves a fixed address to the linker, in a symbol.
	b 0
	blx 0x3000
	bleq 0x80000000
	bl rom + 4
	.syntax unified
	.thumb
	bl 0x1001
	b 0x10
	beq 0x10
	b.n 0x10
	bl rom
	.set rom, 0x40000000
