// A script's expressions and patterns as GNU ld prints them in a map, which is not quite how they were written.
#pragma once

#include "link/context.h"

namespace tenon::linker {

/// Whether it is only numbers and operators.
bool is_constant(const Expression& expression);
/// With every bracket, and with the constant parts worked out.
std::string expression_text(Link& link, const Expression& expression);
std::string rule_text(const InputRule& rule);

} // namespace tenon::linker
