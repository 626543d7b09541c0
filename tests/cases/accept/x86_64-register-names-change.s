# A name can be a register, then another, then a number.
	.macro same a, b
	.byte (\a) == \b, \a <> \b
	.endm
	.set .Lwork, (%ecx)
	inc .Lwork
	same .Lwork, %ecx
	same .Lwork, %cx
	same 1, %ecx
	same %st(1), %st
	.set .Lwork, %st(2)
	fld .Lwork
	.set .Lwork, 3
	incl .Lwork
	.eqv mask, %k1
	vaddps %zmm0, %zmm1, %zmm2{mask}
	add $1, %axl
	.slong elsewhere
	rex64 sysret
