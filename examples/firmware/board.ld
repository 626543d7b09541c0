ENTRY(reset)

MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 256K
  RAM  (rwx) : ORIGIN = 0x20000000, LENGTH = 64K
}

uart_data = 0x4000c000;
system_timer = 0xe000e010;
stack_top = ORIGIN(RAM) + LENGTH(RAM);

SECTIONS {
  .text : {
    KEEP(*(.vectors))
    *(.text .text.*)
    *(.rodata .rodata.*)
  } > FLASH

  .data : ALIGN(4) {
    data_start = .;
    *(.ramfunc .data .data.*)
    . = ALIGN(4);
    data_end = .;
  } > RAM AT> FLASH
  data_in_flash = LOADADDR(.data);

  .bss (NOLOAD) : {
    *(.bss .bss.* COMMON)
    . = ALIGN(4);
    bss_end = .;
  } > RAM

  ASSERT(stack_top - bss_end >= 4K, "less than 4 KiB is left for the stack")
}
