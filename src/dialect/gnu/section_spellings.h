// How `.section` spells flags and types, for reading and for printing.
#pragma once

#include "tenon/object.h"

#include <cstdint>
#include <string_view>

namespace tenon::gnu {

inline constexpr std::pair<char, uint64_t> section_flag_letters[] = {
    {'a', SectionFlag::allocated},  {'w', SectionFlag::writable},        {'x', SectionFlag::code},
    {'M', SectionFlag::mergeable},  {'S', SectionFlag::strings},         {'G', SectionFlag::grouped},
    {'T', SectionFlag::per_thread}, {'o', SectionFlag::follows_link},    {'e', SectionFlag::excluded},
    {'R', SectionFlag::retained},   {'d', SectionFlag::bound_to_memory},
};

inline constexpr SectionKind unwind_section{uint32_t(SectionKind::first_of_target) + 1};

/// Each of the processors' types has a name that only its own GNU as knows.
inline constexpr std::pair<std::string_view, SectionKind> section_type_names[] = {
    {"progbits", SectionKind::bytes},
    {"nobits", SectionKind::zeros},
    {"note", SectionKind::note},
    {"init_array", SectionKind::init_array},
    {"fini_array", SectionKind::fini_array},
    {"preinit_array", SectionKind::preinit_array},
    {"unwind", unwind_section},
    {"exidx", unwind_section},
};

} // namespace tenon::gnu
