# Starts a C program under qemu-user. A system call's number is in a2, and its arguments in a6, a3 and a4.
	.text
	.literal_position
	.global _start, write_out
	.align 4
_start:	call0 main
	mov a6, a2
	movi a2, 118
	syscall

	.align 4
write_out:
	mov a6, a2
	movi a2, 13
	syscall
	ret
