# Intel syntax has its operators in every expression, and its sizes and segments anywhere in an operand.
	.intel_syntax noprefix
	bits = 1 shl 4 or 3
	.long 8 mod 5, not bits, dword, offset elsewhere, $
	.if bits gt 4 && eax ne ebx
	mov eax, ~(1 shl 4)
	.endif
	inc 4 + dword ptr [rax]
	mov eax, [rbx + fs:4]
	mov eax, (gs:[rbx])
	mov eax, [rbx + offset flat:elsewhere]
	mov eax, fs:[offset elsewhere]
	mov eax, flat:[4 + offset elsewhere]
	mov rax, offset elsewhere@SIZE
# 64-bit mode has no test registers.
	mov eax, tr1
