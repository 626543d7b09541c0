# The usual way to call C from fasmarm, which writes no relocations: link once to learn the addresses, put them into
# the source, and link again.
FASMARM = tenon fasm --target arm
PREFIX = arm-linux-gnueabihf-

define assemble_and_link
$(FASMARM) placed.asm placed.o
$(PREFIX)gcc -nostartfiles -nostdlib -static-pie placed.o placed_table.o -lgcc -o placed.elf
endef

image.bin: placed.asm placed_table.o
	: > addresses.inc
	$(assemble_and_link)
	$(PREFIX)nm placed.elf | awk '$$2 == "T" { print "address." $$3 " = 0x" $$1 }' > addresses.inc
	$(assemble_and_link)
	$(PREFIX)objcopy -O binary -j .text -j .rodata -j .data placed.elf $@

placed_table.o: table.c
	$(PREFIX)gcc -O1 -marm -ffreestanding -fpie -c $< -o $@
