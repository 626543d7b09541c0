@ gcc's -mpure-code gives `.text` its flag late, and builds addresses a byte at a time.
	.cpu cortex-m0
	.syntax unified
	.text
	.section .text, "0x20000006", %progbits
	.thumb
	movs r3, #:upper8_15:#table
	lsls r3, #8
	adds r3, #:upper0_7:#table
	bx lr
