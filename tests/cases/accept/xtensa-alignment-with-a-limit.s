# Code that runs into an alignment gets no padding beyond the limit.
	.begin transform
	nop.n
	.balign 16, , 2
	ret.n
	.end transform
