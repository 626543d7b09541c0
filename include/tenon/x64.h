// x86-64 instructions as typed calls that store straight into a buffer: `code.add(rax, mem(rdi, 8))`.
// See docs/library.md.
#pragma once

#include "tenon/code.h"
#include "tenon/detail/x64_encoder.h"

namespace tenon::x64 {

template <typename T>
inline constexpr bool fills_a_hole = detail::Number<T> || std::same_as<T, CodeLabel> || std::same_as<T, Condition>;
template <x86::Bank bank, unsigned end, unsigned first>
inline constexpr bool fills_a_hole<Reg<bank, end, first>> = true;

/// It has a function for each name of Intel syntax. `and_`, `or_`, `xor_`, `not_` and `int_` end in an underscore.
/// Beside `jl`, `setl` and `cmovl` there are `jcc`, `setcc` and `cmovcc`, which take a Condition first.
class Code : public planning::Encoder {
public:
    /// Each `%` takes the next argument: a register, number, CodeLabel or Condition.
    template <typename... Arguments>
    requires(fills_a_hole<Arguments>&&...) void emit(std::type_identity_t<Template<sizeof...(Arguments)>> text,
                                                     Arguments... arguments) {
        put_template(text, arguments...);
    }

    /// Pads with instructions that do nothing.
    void align(uint32_t boundary) {
        require_alignment(boundary);
        add_padding(boundary);
    }

#define TENON_FUNCTION(name, row, condition)                                                                           \
    template <typename... Operands>                                                                                    \
    requires planning::has_a_form_for<row, Operands...>                                                                \
    void name(Operands... operands) { put<row>(condition, operands...); }
#define TENON_CONDITIONAL(name, row)                                                                                   \
    template <typename... Operands>                                                                                    \
    requires planning::has_a_form_for<row, Operands...>                                                                \
    void name(Condition condition, Operands... operands) {                                                             \
        put<row>(static_cast<unsigned>(condition) & 15, operands...);                                                  \
    }
    TENON_X86_NAMES(TENON_FUNCTION, TENON_CONDITIONAL)
#undef TENON_FUNCTION
#undef TENON_CONDITIONAL
};

} // namespace tenon::x64
