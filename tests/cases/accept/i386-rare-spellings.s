# Forms that compilers do not write.
	mov %cr8, %eax
	mov %edx, %cr8
	push $-0xffffffff
	jmp %es:*(%ebx)
	{store} fdiv %st, %st
	invlpgb %eax, %ecx, %edx
	.nops 12, 5
	.slong -1, elsewhere
	.long $
	.intel_syntax noprefix
	movd [ebx], 5
	.code16
	bndmk bnd0, [0x399]
	.code32
