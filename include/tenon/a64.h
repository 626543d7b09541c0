// AArch64 instructions as typed calls that store straight into a buffer: `code.ldr(x0, mem(x1, 8))`.
// See docs/library.md.
#pragma once

#include "tenon/code.h"
#include "tenon/detail/a64_encoder.h"

namespace tenon::a64 {

template <typename T>
inline constexpr bool fills_a_hole = detail::Number<T> || std::same_as<T, CodeLabel> || std::same_as<T, Condition>;
template <Bank bank>
inline constexpr bool fills_a_hole<Reg<bank>> = true;

/// It has a function for each mnemonic. `and_` and `not_` end in an underscore, and `b.lt` is `b_cond(Condition::lt,
/// ...)`.
class Code : public planning::Encoder {
public:
    /// Each `%` takes the next argument: a register, number, CodeLabel or Condition.
    template <typename... Arguments>
    requires(fills_a_hole<Arguments>&&...) void emit(std::type_identity_t<Template<sizeof...(Arguments)>> text,
                                                     Arguments... arguments) {
        put_template(text, arguments...);
    }

#define TENON_FUNCTION(name, row, condition)                                                                           \
    template <typename... Operands>                                                                                    \
    requires planning::has_a_form_for<row, Operands...>                                                                \
    void name(Operands... operands) { put<row>(0, operands...); }
#define TENON_CONDITIONAL(name, row)                                                                                   \
    template <std::same_as<CodeLabel> Label>                                                                           \
    void name(Condition condition, Label label) {                                                                      \
        put<row>(static_cast<unsigned>(condition) & 15, label);                                                        \
    }
    TENON_AARCH64_NAMES(TENON_FUNCTION, TENON_CONDITIONAL)
#undef TENON_FUNCTION
#undef TENON_CONDITIONAL

    /// Pads with `nop`.
    void align(uint32_t boundary) {
        require_alignment(boundary);
        while (size() % boundary)
            nop();
    }
};

} // namespace tenon::a64
