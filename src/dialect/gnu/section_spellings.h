// How `.section` spells flags and types, for reading and for printing.
#pragma once

#include "object/machine.h"

#include <cstdint>
#include <elf.h>
#include <string_view>

namespace tenon::gnu {

inline constexpr std::pair<char, uint64_t> section_flag_letters[] = {
    {'a', SHF_ALLOC},   {'w', SHF_WRITE},      {'x', SHF_EXECINSTR},   {'M', SHF_MERGE},
    {'S', SHF_STRINGS}, {'G', SHF_GROUP},      {'T', SHF_TLS},         {'o', SHF_LINK_ORDER},
    {'e', SHF_EXCLUDE}, {'R', SHF_GNU_RETAIN}, {'d', bound_to_memory},
};

/// Each of the processors' types has a name that only its own GNU as knows.
inline constexpr std::pair<std::string_view, uint32_t> section_type_names[] = {
    {"progbits", SHT_PROGBITS},     {"nobits", SHT_NOBITS},         {"note", SHT_NOTE},
    {"init_array", SHT_INIT_ARRAY}, {"fini_array", SHT_FINI_ARRAY}, {"preinit_array", SHT_PREINIT_ARRAY},
    {"unwind", SHT_LOPROC + 1},     {"exidx", SHT_LOPROC + 1},
};

} // namespace tenon::gnu
