// Names ignore case, but on other BBC BASICs they do not, and programs from there use `N%` beside `n%`. Such a program
// shows itself by bringing two spellings together in a way that makes no sense for one variable.
#pragma once

#include "basic/language/value.h"

namespace tenon::basic {

class Spellings {
public:
    struct Use {
        const Variable* variable;
        std::string_view spelling;
        /// It gives a value that does not come from the old one.
        bool sets = false;
        /// Uses of one variable have no reason to differ in spelling if they share this: it is the start of their
        /// expression or FOR, the DEF that they are local to, or for DIM the unit.
        const void* company = nullptr;
        /// The DEF that it is in, whose locals it keeps company with.
        const void* routine = nullptr;
    };

    /// If the program has shown itself, makes each spelling a variable of its own.
    bool separate(Variables& variables) const;

    std::vector<Use> uses;
};

} // namespace tenon::basic
