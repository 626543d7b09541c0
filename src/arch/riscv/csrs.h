// The names of the control and status registers, both ways.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tenon::riscv {

std::optional<unsigned> csr_named(std::string_view name);
/// One that has no name is written as its number.
void append_csr(std::string& text, unsigned number);
std::string suggest_csr(std::string_view name);

} // namespace tenon::riscv
