// AArch64 instructions as values: mnemonics, registers and operands.
#pragma once

#include "tenon/aarch64_mnemonics.h"
#include "tenon/aarch64_operands.h"
