@ Start-up code for the LM3S6965, a Cortex-M3.
        .syntax unified
        .cpu    cortex-m3
        .thumb

        .section .vectors, "a"
        .word   stack_top
        .word   reset
        .rept   13
        .word   fault
        .endr
        .word   on_tick

        .text
        .global reset
        .type   reset, %function
reset:  ldr     r0, =data_start         @ Copy .data from flash,
        ldr     r1, =data_end
        ldr     r2, =data_in_flash
1:      cmp     r0, r1
        itt     lo
        ldrlo   r3, [r2], #4
        strlo   r3, [r0], #4
        blo     1b

        ldr     r1, =bss_end            @ and clear .bss, which follows it.
        movs    r3, #0
2:      cmp     r0, r1
        it      lo
        strlo   r3, [r0], #4
        blo     2b

        bl      main
        b       stop

        .type   fault, %function
fault:  movs    r0, #99

@ Asks the debugger, or qemu, to end with the status in r0.
stop:   mov     r1, r0
        ldr     r0, =0x20026
        push    {r0, r1}
        mov     r1, sp
        movs    r0, #0x20
        bkpt    0xab
        b       .

@ uint32_t reverse_bits(uint32_t). It runs from RAM, so the linker gives its callers a veneer.
        .section .ramfunc, "ax"
        .global reverse_bits
        .type   reverse_bits, %function
reverse_bits:
        rbit    r0, r0
        bx      lr
