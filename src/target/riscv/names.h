// The names of registers, keywords and relocation operators, both ways.
#pragma once

#include "tenon/riscv.h"

#include <optional>
#include <string>
#include <string_view>

namespace tenon::riscv {

Register register_named(std::string_view name);
void append_register(std::string& text, Register reg);

/// For a vector type, `name` is one of its comma-separated parts.
std::optional<unsigned> keyword_named(Keyword kind, std::string_view name);
void append_keyword(std::string& text, Keyword kind, unsigned number);
std::string suggest_csr(std::string_view name);

/// Without the `%`.
Modifier modifier_named(std::string_view name);
std::string_view name_of(Modifier modifier);
std::string suggest_modifier(std::string_view name);

} // namespace tenon::riscv
