@ Calls and addresses across the two instruction sets, for local, hidden, global, weak and undefined targets.
	.syntax unified
	.arch armv7-a
	.global open, hidden, from_a32
	.hidden hidden
	.weak soft
	.thumb
	.type early, %function
early:	nop
label:	nop
	.word early - label, late - (label + 4), a32_function - label, label - early, early, a32_function
	.short late - label, 0
open:	b open
hidden:	b hidden
soft:	b soft
	beq hidden
	bl hidden
	b.n outside
	beq.n outside
	cbz r0, 1f
1:	ldr r0, open
	adr r0, early
	adr r0, late
	adr.w r0, late
	bl a32_function
	b a32_function
	beq a32_function
	bl early(PLT)
	bl outside(PLT)
	blx outside
	bl elsewhere
	blx elsewhere
	beq elsewhere
	movw r0, #:lower16:early
	movt r0, #:upper16:early + 4
	movw r0, #:lower16:outside - (label + 4)
	movt r0, #:upper16:outside - (label + 4)
	movw r0, #:lower16:(late - (label + 4))
	ldr r0, =early
	.thumb_func
marked:	nop
	.type late, %function
late:	bx lr
	.size late, . - late
	.thumb_set alias, label
	.set plain_alias, late
	.arm
	.type a32_function, %function
a32_function:
from_a32:
	bl late
	bl marked
	bleq late
	b late
	blx label
	bl a32_function
	bl from_a32
	bl outside + 8
	adr r0, late
	.word alias, plain_alias, marked
	.word _GLOBAL_OFFSET_TABLE_ - (from_a32 + 8)
	.word outside(GOT), outside(GOT_PREL) + (. - (from_a32 + 8)), outside(target1), outside(target2)
	.word variable(tlsgd) + (. - from_a32 - 8), variable(gottpoff) + (. - from_a32 - 8), variable(tpoff)
	.word variable(tlsdesc) + (. - from_a32), variable(tlsldm) + (. - from_a32 - 8), variable(tlsldo)
	bl variable(tlscall)
	.tlsdescseq variable
	add r0, pc, r0
	.thumb
	bl variable(tlscall)
	.section .other, "ax"
	nop
elsewhere:
	nop
