// The numbers of x86's relocation types, which are those of its ELF ABIs.
#pragma once

#include <elf.h>
