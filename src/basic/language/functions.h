// The built-in functions, as rows of a table.
#pragma once

#include "basic/language/interpreter.h"

namespace tenon::basic {

struct BuiltIn {
    static constexpr size_t max_arguments = 9;

    struct Call {
        Datum operator[](size_t index) const { return arguments[index]; }

        Interpreter& in;
        /// For a result that is no view of an argument.
        Storage& result;
        const Datum* arguments;
        size_t count;
    };

    /// How the arguments are written: `PI`, `SIN x`, `MID$(a$,1)`, `EOF#f`, and either `USR f` or `USR(f,1)`.
    enum class Form : uint8_t { bare, factor, list, channel, factor_or_list };
    enum class Effect : uint8_t { none, reads_state, runs_code };

    std::string_view name;
    Form form;
    Datum (*apply)(const Call& call);
    Effect effect = Effect::none;
    uint8_t least = 1, most = 1;
};

const BuiltIn* find_built_in(std::string_view name);

Term call_built_in(Interpreter& in, Unit& unit, const BuiltIn& function, const std::vector<Parsed>& arguments);

} // namespace tenon::basic
