# Neither an indirect function nor a name in the GOT is replaced by its value.
start:	.long chosen - ., chosen - start
	.type chosen, %gnu_indirect_function
chosen:	ret
	.long chosen - .
	fixed = 0x1234
	.type fixed, %gnu_indirect_function
	.long fixed - .
	mov later@GOT(%ebx), %eax
	later = 0x1000
	.long .text@SIZE, .bss@SIZE
	.bss
	.skip 24
