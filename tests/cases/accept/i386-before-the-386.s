# A conditional jump goes round a `jmp` for the linker too.
	.code16
	.arch i8086
	jz elsewhere
	{disp16} jc 1f
1:
# The names of registers that the processor lacks are symbols.
	.intel_syntax noprefix
	mov ax, eax
	mov ax, fs
	mov ax, xmm0
	.arch .387
	fld st(1)
