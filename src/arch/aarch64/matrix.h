// The operands of SME and SVE2.1 that have names of their own: `za` and its parts, `zt0`, and predicates as counters.
// These are registers only where an instruction can have one, so that programs keep the use of the names.
#pragma once

#include "arch/aarch64/forms.h"
#include "assembler/core.h"

namespace tenon::aarch64 {

/// Such as `za`, `za3`, `za1h`, `zt0` or `pn8`. None for any other name.
Register matrix_register(std::string_view name);
/// The bits of `tiles` that this tile covers. 0 if there is no such tile.
unsigned tile_mask(Register tile, Shape shape);

void print_matrix_register(std::string& out, Register reg);
/// `[w12, 0:1, vgx2]`
void print_slice(const Operand& slice, PrintContext& context);
/// `{za0.d, za5.d}`
void print_tiles(std::string& out, uint64_t mask);

/// What a slice must be like, for a message.
std::string describe_slice(const Slot& slot, const Operand& slice);

} // namespace tenon::aarch64
