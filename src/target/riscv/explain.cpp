// Says why no form fits an instruction.
#include "support/error.h"
#include "support/text.h"
#include "target/riscv/architecture.h"
#include "target/riscv/csrs.h"
#include "target/riscv/match.h"
#include "target/riscv/names.h"
#include "target/wording.h"

#include <algorithm>
#include <vector>

namespace tenon::riscv {
namespace {

// By Keyword.
constexpr std::string_view keyword_descriptions[] = {
    "",
    "a rounding mode: `rne`, `rtz`, `rdn`, `rup`, `rmm` or `dyn`",
    "a control and status register, by name or as a number from 0 to 4095",
    "some of the letters `iorw`, in that order",
    "a vector type, such as `e32, m1, ta, ma`",
    "the mask `v0.t`"};

std::string_view word_at(Location start) {
    Location end = start;
    while (is_word_char(*end))
        ++end;
    return {start, size_t(end - start)};
}

unsigned wanted_classes(const Form& form, unsigned operand) {
    return bits(form.classes, class_bits * operand, class_bits);
}

std::string describe_register(unsigned classes) {
    if (classes & is_sp)
        return "`sp`";
    if (classes & is_zero)
        return classes & is_v ? "`v0`" : "`zero`";
    if (classes & is_compact)
        return classes & is_f ? "one of `fs0`, `fs1` and `fa0` to `fa5`" : "one of `s0`, `s1` and `a0` to `a5`";
    std::string text = classes & is_f        ? "a floating-point register"
                       : classes & is_v      ? "a vector register"
                       : classes & is_x_or_f ? "a register"
                                             : "an integer register";
    if (classes & not_zero)
        text += classes & is_v ? " other than `v0`" : " other than `zero`";
    return classes & not_sp ? text + " other than `sp`" : text;
}

std::string describe_operand(const Form& form, unsigned operand) {
    unsigned classes = wanted_classes(form, operand);
    const ValueType& type = value_types[form.values[operand]];
    if (classes & is_memory)
        return std::string(type.high ? "`offset(base)`" : "`(base)`") +
               (classes == is_memory ? "" : " where the base is " + describe_register(classes));
    if (!(classes & is_value))
        return describe_register(classes);
    if (type.keyword)
        return std::string(keyword_descriptions[type.keyword]);
    return type.role == ValueRole::tprel_add ? "`%tprel_add(symbol)`"
           : type.role >= ValueRole::label   ? "a label"
                                             : "a number";
}

[[noreturn]] void explain_value(std::string_view mnemonic, const Form& form, unsigned index, const Operand& operand,
                                Features features) {
    const ValueType& type = value_types[form.values[index]];
    Location where = operand.location;
    if (type.keyword || type.role == ValueRole::tprel_add || operand.kind == OperandKind::keyword)
        throw Error{where, "expected " + describe_operand(form, index),
                    Keyword(type.keyword) == Keyword::csr && where ? suggest_csr(word_at(where)) : ""};
    if (operand.value.modifier)
        fail(where, "`{}{}` cannot be used in this operand of `{}`",
             Modifier(operand.value.modifier) == Modifier::plt ? '@' : '%', name_of(Modifier(operand.value.modifier)),
             mnemonic);
    if (!operand.value.is_constant())
        fail(where, "this operand of `{}` must be a constant that is known by now", mnemonic);
    int64_t number = operand.value.constant;
    bool offset = operand.kind == OperandKind::memory;
    std::string_view what = offset ? "offset" : type.role == ValueRole::shift ? "shift count" : "immediate";
    if (type.role == ValueRole::upper6)
        fail(where, "the immediate must be between 1 and 31, or between 0xfffe0 and 0xfffff, not {:#x}", number);
    if (type.low == type.high)
        fail(where, "the {} of `{}` must be 0, not {}", what, mnemonic, number);
    if (type.role == ValueRole::nonzero && number == 0)
        fail(where, "the immediate of `{}` cannot be 0", mnemonic);
    int32_t high = type.role == ValueRole::shift && features & rv32 ? 31 : type.high;
    Error error{where, out_of_range(what, number, type.low, high, type.step)};
    if (size_of_word(form.bits) == 2)
        error.note = "the instruction without `c.` has a wider range";
    else if (type.role == ValueRole::low_i || type.role == ValueRole::low_s)
        error.note = offset ? "add the offset to a register first" : "load it into a register first, with `li`";
    throw error;
}

// Throws if the operands are right for a form that the architecture lacks.
void check_extensions(const MnemonicRow& row, const Instruction& instruction, MatchContext context) {
    const Features others = ~settings & ~embedded, other_width = (rv32 | rv64) & ~context.features;
    Features own = context.features;
    for (Features extra : {others, others | other_width}) {
        context.features = ((own & ~compress) | extra) & ~(extra & other_width ? own & (rv32 | rv64) : 0);
        const Form* found = match(row, instruction, context).form;
        if (!found)
            continue;
        if (found->needs & other_width)
            fail(instruction.location, "`{}` is an instruction of {} only", row.name, own & rv32 ? "RV64" : "RV32");
        // Integer registers in a floating-point instruction are far more often a slip than a wish for Zfinx.
        Features missing = found->needs & ~own;
        if (!missing || (missing & in_x && own & feature("f")))
            continue;
        std::string_view name = extension_for(missing);
        throw Error{instruction.location, fmt::format("`{}` needs the `{}` extension", row.name, name),
                    fmt::format("add it to `-march`, or write `.option arch, +{}`", name)};
    }
}

// Twice the number of leading operands that fit, plus one if the next is of the right kind but has a wrong value.
unsigned progress(const Form& form, const Instruction& instruction, MatchContext context) {
    unsigned i = 0;
    for (Match scratch; i < form.operand_count; ++i) {
        const Operand& operand = instruction.operands[i];
        if (wanted_classes(form, i) & ~classes_of(operand, instruction.operands[0]))
            break;
        if (form.values[i] && !insert_value(value_types[form.values[i]], operand, context, scratch))
            return 2 * i + 1;
    }
    return 2 * i;
}

// Leaves out automatic compression and other special cases, which would only confuse a message.
std::vector<const Form*> general_forms(const MnemonicRow& row, Features features) {
    std::vector<const Form*> general;
    for (Features unwanted : {~features, features & in_x ? 0 : in_x, Features{0}}) {
        for (const Form& form : forms_of(row))
            if (!(form.needs & (compress | unwanted)))
                general.push_back(&form);
        if (!general.empty())
            break;
    }
    return general;
}

} // namespace

void explain_mismatch(const MnemonicRow& row, const Instruction& instruction, MatchContext context) {
    const unsigned count = instruction.operand_count;
    for (unsigned i = 0; i < count && i < max_form_operands && context.features & embedded; ++i)
        if (const Operand& operand = instruction.operands[i]; operand.reg.bank == x_bank && operand.reg.number >= 16)
            fail(operand.location, "the base `e` has only the registers x0 to x15, and this is x{}",
                 operand.reg.number);
    check_extensions(row, instruction, context);

    std::string_view name = row.name.starts_with('.') ? ".insn" : row.name;
    std::vector<const Form*> candidates = general_forms(row, context.features);
    Alternatives choices;
    for (unsigned taken = 0; taken <= max_form_operands; ++taken)
        if (std::any_of(candidates.begin(), candidates.end(),
                        [&](const Form* form) { return form->operand_count == taken; }))
            choices.add(std::to_string(taken));
    std::erase_if(candidates, [&](const Form* form) { return form->operand_count != count; });
    if (candidates.empty())
        fail(instruction.location, "`{}` takes {} operand{}, not {}", name, choices.text(),
             choices.text() == "1" ? "" : "s", count);

    unsigned best = 0;
    for (const Form* form : candidates)
        best = std::max(best, progress(*form, instruction, context));
    std::erase_if(candidates, [&](const Form* form) { return progress(*form, instruction, context) != best; });
    unsigned index = best / 2;
    if (index == count)
        fail(instruction.location, "this architecture has no `{}` with these operands", name);
    if (best % 2)
        explain_value(name, *candidates.back(), index, instruction.operands[index], context.features);
    choices.clear();
    for (const Form* form : candidates)
        choices.add(describe_operand(*form, index));
    fail(instruction.operands[index].location, "operand {} of `{}` must be {}", index + 1, name, choices.text());
}

} // namespace tenon::riscv
