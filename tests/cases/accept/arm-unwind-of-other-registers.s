@ Unwind opcodes for iWMMXt and for signed return addresses, and an entry that is written by hand.
	.syntax unified
	.arch armv8.1-m.main
	.arch_extension pacbti
	.thumb
	.fnstart
	.cfi_startproc
	.pacspval
	pacbti ip, lr, sp
	.cfi_register ra_auth_code, ip
	.save {r4, r7, ra_auth_code, lr}
	.save {wr11}
	.save {wr10}
	.save {wr1, wr3}
	.save {wcgr0, wcgr2}
	bxaut ip, lr, sp
	.cfi_endproc
	.fnend
	.data
	.rel31 1, outside + 4
