// In an object, a field that holds an address is filled only at the end, but `load` and `store` act at once. As in
// fasm they see the distance of a jump within the section, and otherwise the addend of the relocation.
#pragma once

#include "assembler/assembler.h"

namespace tenon::fasm {

/// `bytes` is a copy of the section's from `offset` on. Fills in the parts of open fields that lie there.
void show_open_fields(Assembler& as, SectionId section, uint64_t offset, std::span<uint8_t> bytes);

/// Overwrites the section's bytes from `offset` on, and the values of the open fields there.
void patch_open_fields(Assembler& as, SectionId section, uint64_t offset, std::span<const uint8_t> bytes);

/// At the end of the section: keeps the assembler from filling the fields that a patch has made final.
void drop_filled_fields(Assembler& as, SectionId section);

} // namespace tenon::fasm
