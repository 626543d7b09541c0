@ Less usual ways to write operands, types, pools and raw instructions.
	.syntax unified
	.arch armv8-a
	.fpu crypto-neon-fp-armv8
	.eabi_attribute Tag_ABI_align_needed, 1
	.eabi_attribute 67, "2.09"
x	.dn d2.f32
y	.dn d3.f32[1]
big	.qn q4.i16
Ptr	.req r5
	.macro all
	vmul x, x, y
	vadd big, big, big
	vaddl q0.s16, d1.s8, d2.s8
	vadd.i32.i32.i32 d0, d1, d2
	vaddq.i8 q0, q1, q2
	vcgeq.s8 q0, q1, q2
	vrinta.f32.f32 s0, s1
	VADD.F32 Q0, Q1, Q2
	vmov.f32 s0, #1
	vmov.f32 s0, #0x3f800000
	vmov.f64 d0, #-2.5e-1
	vld1.8 {q0, q1}, [ptr, :128]!
	vld1.32 d0[1], [PTR :(4 * 8)], r2
	vtbl.8 d0, {q1, q2}, d5
	vpush {q4-q7}
	vldr.32 d0, [r0]
	vmrs r0, cr8
	mcr 15, 0, r0, cr13, cr0, 3
	mov r0, r1, LSL (1 + 1)
	mov r0, #'a'
	mov r0, #010
	ldr r0, [r1, +r2]
	ldr r0, [r1, #0xfffffffc]
	srsdb sp!, #0x13
	bl s1
	bl $dollar
	ldr r0, =a1
	ldr r0, =0x11223344
	vldr d0, =0x1122334455667788
	ldr r1, =0x55443322
	ldr r2, =0x11223344
	ldr r3, =0x55443321
	vldr d1, =0x1122334455667789
	.ltorg
	.endm
	all
	.inst 0xe1a00000
	add r0, pc, #:pc_g0_nc:(outside - 8)
	add r0, r0, #:pc_g1_nc:(outside - 4)
	ldr r0, [r0, #:pc_g2:(outside)]
	ldrh r0, [r0, #:sb_g1:(outside - 4)]
	vldr d0, [r0, #:pc_g0:(outside + 8)]
	.thumb
	all
	movs r0, #:upper8_15:#outside
	adds r0, #:lower0_7:outside + 3
	.inst 0xbf00, 0xf3af8000
	.inst.w 0xf3af8000
	.byte 1
	.p2align 4
	nop
	.p2align 8
	nop
