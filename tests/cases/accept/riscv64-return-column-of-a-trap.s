# A trap handler returns to the address in a control register, whose number needs more than a byte.
	.cfi_startproc
	.cfi_return_column mepc
	nop
	.cfi_def_cfa_offset 16
	mret
	.cfi_endproc
