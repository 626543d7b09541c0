# A length is a number even if only layout can tell it. An address is memory.
	.intel_syntax noprefix
	.data
text:	.ascii "abc"
	.p2align 3
	length = . - text
	second = text + 1
	ahead = end - start
	.text
start:	mov edx, length
	mov al, second
	mov ecx, ahead
end:
