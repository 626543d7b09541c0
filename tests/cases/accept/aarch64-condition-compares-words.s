// In a condition, names that are not known to be equal differ, whether or not they are symbols.
	.macro move kind
	.if \kind == wide
	mov x0, x1
	.elseif \kind != narrow && \kind != 4
	nop
	.else
	mov w0, w1
	.endif
	.endm
here:	move wide
	move narrow
	move other
	move here
	move 4
