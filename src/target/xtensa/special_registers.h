// The named registers that `rsr`, `wsr`, `xsr`, `rur` and `wur` reach.
#pragma once

#include "target/xtensa/forms.h"

namespace tenon::xtensa {

struct SpecialRegister {
    enum Access : uint8_t { read = 1, write = 2, both = 3, exchange = 4, any = 7 };

    std::string_view name;
    uint8_t number;
    Option needs = Option::none;
    Access access = any;
};

/// What `rsr`, `wsr` and the others do, by their first letter.
constexpr SpecialRegister::Access access_of(const Form& form) {
    return form.name[0] == 'r'   ? SpecialRegister::read
           : form.name[0] == 'w' ? SpecialRegister::write
                                 : SpecialRegister::exchange;
}

inline bool names_register(const Form& form) {
    return form.operand_count == 2 &&
           (form.operand(1).role == Role::special_register || form.operand(1).role == Role::user_register);
}

/// `role` says whether special or user registers are meant.
std::span<const SpecialRegister> special_registers(Role role);
const SpecialRegister* find_special_register(Role role, std::string_view name);
std::string suggest_special_register(Role role, std::string_view name);

} // namespace tenon::xtensa
