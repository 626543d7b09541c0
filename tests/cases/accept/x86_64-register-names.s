# Symbols that stand for registers.
	.set count, %ecx
	base = %rsi
	.set other, base
	mov 8(other,base,2), count
	.set count, %edx
	inc count
	.intel_syntax noprefix
	mov count, [base+4]
