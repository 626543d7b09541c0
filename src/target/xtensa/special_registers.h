// The named registers that `rsr`, `wsr`, `xsr`, `rur` and `wur` reach.
#pragma once

#include "target/xtensa/forms.h"

namespace tenon::xtensa {

struct SpecialRegister {
    enum Access : uint8_t { read = 1, write = 2, both = 3 };

    std::string_view name;
    uint8_t number;
    Option needs = Option::none;
    Access access = both;
};

/// `role` says whether special or user registers are meant.
std::span<const SpecialRegister> special_registers(Role role);
const SpecialRegister* find_special_register(Role role, std::string_view name);
std::string suggest_special_register(Role role, std::string_view name);

} // namespace tenon::xtensa
