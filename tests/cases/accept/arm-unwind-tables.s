@ Every unwind directive, each compact model, and tables for sections in groups.
	.syntax unified
	.arch armv7-a
	.fpu neon
	.macro function directives:vararg
	.fnstart
	.irp directive, \directives
	\directive
	.endr
	bx lr
	.fnend
	.endm

	function
	function .cantunwind
	function ".save {r4-r7, lr}", ".pad #16"
	function ".save {r4, r6, lr}", ".save {r0-r3}", ".vsave {d8-d15}", ".pad #0x104"
	function ".save {r4-r11}", ".pad #0x200", ".save {lr}", ".pad #0x204", ".save {r5}", ".pad #100000"
	function ".vsave {d14-d17}", ".save {d8-d10}", ".save {d2-d3}"
	function ".save {fp, lr}", ".setfp fp, sp, #4", ".pad #64"
	function ".pad #8", ".setfp r7, sp", ".setfp r6, r7, #0x300"
	function ".movsp ip", ".save {fp, ip, lr, pc}", ".setfp fp, ip, #-4"
	function ".movsp r4, #8", ".pad #-0x140"
	function ".personalityindex 2", ".unwind_raw 4, 0xb1, 0x01"
	function ".personalityindex 0", ".save {r4}"
	function ".personality routine", ".save {r4, r5, r6, r8}", ".pad #8", ".vsave {d8}"

	.section .text.grouped, "axG", %progbits, grouped, comdat
	.thumb
	.fnstart
grouped: .save {r4, lr}
	push {r4, lr}
	.personality routine
	.handlerdata
	.word 1, 2
	.fnend
	.fnstart
	pop {r4, pc}
	.handlerdata
	.byte 0
	.fnend
