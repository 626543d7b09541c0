// Turns x86's forms and spellings into the tables that src/arch/x86/layout.h describes.
#pragma once

#include "features.h"

namespace tenon::x86 {

struct Tables {
    std::string definitions;
    /// The public header.
    std::string mnemonics;
};

Tables tables_from(const std::vector<tools::Row>& rows, tools::Features& features);

} // namespace tenon::x86
