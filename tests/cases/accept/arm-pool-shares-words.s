@ Literals of 4 and 8 bytes share words, and a word fills the gap before a pair.
	.fpu vfpv2
	vldr s0, =0x11111111
	vldr d0, =0x2222222233333333
	vldr s1, =0x22222222
	vldr s2, =0x44444444
	vldr s3, =0x55555555
	vldr s4, =0x33333333
	vldr d1, =0x5555555544444444
	vldr d2, =0x4444444422222222
	fldd d3, =0x2222222233333333
	.ltorg
