@ The branches of Armv8.1-M, to labels and by distances.
	.syntax unified
	.arch armv8.1-m.main
	.thumb
	wls lr, r2, 2f
	dls lr, r3
1:	le lr, 1b
	le 1b
	le lr, #-4094
2:	bf 3f, 1b
	bfl 3f, outside + 4
	bf 30, -65536
	bfx 3f, r4
	bflx 3f, r5
	bfcsel 3f, outside, 4f, ne
	bfcsel 4f, 1b, 5f, ge
3:	bne.w outside
4:	bge 1b
5:
