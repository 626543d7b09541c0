# Each relocation operator, and which branches are resolved, go through the PLT, or name a section.
	.globl global, hidden
	.hidden hidden
	.weak weak
global:	nop
hidden:	nop
weak:	nop
	.type chosen, @gnu_indirect_function
chosen:	nop
local:	.irp branch, call, jmp, jne
	.irp target, outside, outside+4, global, global@PLT, hidden, hidden@PLT, weak, chosen, chosen@PLT, local, local@PLT, datum, datum@PLT
	\branch \target
	.endr
	.endr
	.irp operator, GOTPCREL, PLT, tlsgd, tlsld, gottpoff, tlsdesc
	lea name_\operator@\operator(%rip), %rax
	.endr
	call *name_tlsdesc@tlscall(%rax)
	mov %fs:own@tpoff, %eax
	mov own@dtpoff(%rax), %eax
	mov outside@GOTPCREL(%rip), %rax
	mov outside@GOTPCREL(%rip), %eax
	mov outside@GOTPCREL(%rip), %ax
	jmp *outside@GOTPCREL(%rip)
	cmpq $0, outside@GOTPCREL(%rip)
	.irp operator, GOT, GOTOFF, GOTPLT, PLTOFF, SIZE
	movabs $outside@\operator, %rax
	.endr
	mov $datum@SIZE+1, %eax
	movabs $_GLOBAL_OFFSET_TABLE_-local, %r11
	lea _GLOBAL_OFFSET_TABLE_(%rip), %r15
	lea outside(%rax), %eax
	lea outside(%rax), %rax
	movl $outside, outside(%rip)
	.data
datum:	.long outside@GOTPCREL, outside@PLT, outside - .
	.quad own@dtpoff, own@tpoff
	.size datum, 4
