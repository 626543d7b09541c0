@ Only the linker knows where an indirect function leads, even within its section.
	.type before, %gnu_indirect_function
before:	bx lr
	.word before - .
	.word after - .
	.type after, %gnu_indirect_function
after:	bx lr
