// A name is a register, condition, shift or keyword only where the instruction can have one.
	.arch armv8.2-a+sve
	.set z3, 12
	.set p2, 8
	bl x0
	b lsl
	b.eq lo
	cbz x1, sp
	adrp x0, p1
	add x0, x0, :lo12:p1
	adrp x0, v0
	ldr x0, [x0, #:lo12:v0]
	ldr x0, d1
	adr x0, all
	bl pldl1keep
	cmp x0, z3
	ldr x0, [x1, p2]
	bl x0.part.1
	bl x31
