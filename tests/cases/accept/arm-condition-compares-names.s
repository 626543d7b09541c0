@ A macro tests its argument against a name that nothing defines.
	.macro maybe condition
	.if x\condition != x
	.byte 1
	.elseif x\condition == x && 1
	.byte 2
	.endif
	.endm
	.data
	maybe eq
	maybe
