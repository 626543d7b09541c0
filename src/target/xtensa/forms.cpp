#include "target/xtensa/forms.h"

#include "support/name_table.h"

#include <algorithm>

namespace tenon::xtensa {

#include "xtensa/forms.inc"

namespace {
constexpr NameTable form_table(forms);
}

const Form* find_form(std::string_view name) { return form_table.find(name); }
std::string suggest_mnemonic(std::string_view name) { return form_table.suggest(name); }

std::optional<uint32_t> pack(const OperandType& type, int64_t number) {
    if (number < type.low || number > type.high || number & (type.step - 1))
        return std::nullopt;
    if (type.role == Role::small_step) {
        if (number == 0)
            return std::nullopt;
        number = std::max<int64_t>(number, 0);
    } else if (type.role == Role::b4const || type.role == Role::b4constu) {
        const auto& values = type.role == Role::b4const ? b4const_values : b4constu_values;
        number = std::find(std::begin(values), std::end(values), number) - values;
        if (number == std::ssize(values))
            return std::nullopt;
    }
    auto stored = uint32_t(type.role == Role::negated ? type.bias - number : number - type.bias);
    auto placed = [&](BitRun run) { return (stored >> run.from & ((1u << run.width) - 1)) << run.to; };
    return placed(type.runs[0]) | placed(type.runs[1]);
}

std::optional<uint32_t> pack(const Form& form, const Numbers& numbers) {
    uint32_t word = form.bits;
    for (unsigned i = 0; i < form.operand_count; ++i) {
        std::optional<uint32_t> field = pack(form.operand(i), numbers[i]);
        if (!field)
            return std::nullopt;
        word |= *field;
    }
    return word;
}

} // namespace tenon::xtensa
