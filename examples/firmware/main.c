// Firmware for the LM3S6965 board that qemu emulates. To build and boot it:
//
//   arm-linux-gnueabihf-gcc -mcpu=cortex-m3 -mthumb -mfloat-abi=soft -ffreestanding -fno-pie -O2 -c main.c
//   tenon startup.s main.o -T board.ld -o firmware.bin
//   qemu-system-arm -M lm3s6965evb -semihosting -nographic -kernel firmware.bin
#include <stdint.h>

// The linker script gives these their addresses.
extern volatile uint32_t uart_data;
extern volatile struct { uint32_t control, reload, current; } system_timer;

uint32_t reverse_bits(uint32_t value);

static volatile uint32_t ticks;
static volatile uint32_t pattern = 0x12345678;

void on_tick(void) { ++ticks; }

static void print(const char* text) {
    while (*text)
        uart_data = *text++;
}

static void print_hex(uint32_t value) {
    for (int shift = 28; shift >= 0; shift -= 4)
        uart_data = "0123456789abcdef"[value >> shift & 15];
}

int main(void) {
    print_hex(pattern);
    print(" reversed is ");
    print_hex(reverse_bits(pattern));

    system_timer.reload = 10000;
    system_timer.control = 7; // Count the processor's clock, and interrupt.
    while (ticks < 3)
        __asm__("wfi");
    print("\nthe timer ticks\n");
    return 0;
}
