// Turns x86's forms and spellings into the tables that tenon/detail/x86_layout.h describes.
#pragma once

#include "features.h"

namespace tenon::x86 {

struct Tables {
    std::string definitions;
    /// The public headers.
    std::string mnemonics, typed;
};

Tables tables_from(const std::vector<tools::Row>& rows, tools::Features& features);

} // namespace tenon::x86
