// What C's routines take and give, where BASIC's values cannot show it: `0` may be meant as a real, and `n=5` is one.
#pragma once

#include "basic/runner/runner.h"

namespace tenon::basic {

struct Signature {
    enum Kind : char { word = 'w', real = 'r', long_long = 'l' };

    /// One Kind for each argument, as far as they are known.
    std::string arguments;
    bool gives_real = false;
    /// It takes any number of arguments, as `printf` does.
    bool is_variadic = false;
};

/// Empty for a routine that is not known to use reals.
std::optional<Signature> signature_of(std::string_view name, std::span<const Datum> arguments);

/// Puts the numbers where the target's calling convention has them.
Runner::Call arrange_call(Target target, const Signature& signature, std::span<const Datum> numbers);

} // namespace tenon::basic
