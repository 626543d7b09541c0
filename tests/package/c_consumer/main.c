/* Uses the assembler and the linker, and so all the libraries that they need. */
#include <tenon/c.h>

#include <stdio.h>

int main(void) {
    tenon_settings settings = {.target = "i386"};
    tenon_symbol there = {"there", 0x30};
    tenon_code* code = tenon_assemble_at(0x10, &settings, "call there", 10, &there, 1);
    for (size_t i = 0; i < code->size; ++i)
        printf("%02x", code->bytes[i]);
    tenon_code_free(code);
}
