// Makes tenon/aarch64_typed.h.
#pragma once

#include "forms.h"

namespace tenon::tools {

std::string aarch64_typed_header(const Forms& forms);

} // namespace tenon::tools
