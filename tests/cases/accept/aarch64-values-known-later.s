// Operands whose values come after the instruction still choose the encoding.
start:	add x0, x1, #small
	add x0, x1, #negative
	add x0, x1, #page
	cmp w0, #(end - start)
	mov x0, #negative
	mov w0, #(end - start) / 4
	ldr x0, [x1, #small]
	ldr x0, [x1, #negative]
	ldp x0, x1, [x2, #small]
	str x0, [x1], #negative
	and x0, x0, #small
	movk x0, #small, lsl #16
	movz x0, #:abs_g1:wide
	movz x0, #:abs_g0_s:negative
	svc #small
	.p2align 5
end:	.set small, 16
	.set negative, -16
	.set page, 0x5000
	.set wide, 0x12345678
