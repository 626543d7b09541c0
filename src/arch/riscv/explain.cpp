// Says why no form fits an instruction.
#include "arch/riscv/architecture.h"
#include "arch/riscv/csrs.h"
#include "arch/riscv/forms.h"
#include "arch/riscv/names.h"
#include "arch/wording.h"
#include "support/error.h"
#include "support/text.h"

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
    "the mask `v0.t`",
    "one of the 32 constants of `fli`, such as -1.0, 0.25, 2.5, `min`, `inf` or `nan`",
    "`{ra}`, `{ra, s0}`, or `{ra, s0-sN}` where N is 1 to 9 or 11",
    "a vector type, such as `e32, m1, d1`"};

constexpr std::pair<uint32_t, std::string_view> register_sets[] = {
    {0x2, "`ra`"},
    {0x20, "`t0`"},
    {0x22, "`ra` or `t0`"},
    {0xfc0300, "one of `s0` to `s7`"},
    {0x5500, "one of `s0`, `a0`, `a2` and `a4`"},
    {0x55555555, "an even-numbered register"},
    {0x55555554, "an even-numbered register other than `zero`"}};

std::string_view word_at(Location start) {
    Location end = start;
    while (is_word_char(*end))
        ++end;
    return {start, size_t(end - start)};
}

Keyword keyword_of(const Form& form, unsigned index) {
    unsigned wanted = form.class_at(index);
    return wanted < rounding_class ? Keyword::none : Keyword(1 + wanted - rounding_class);
}

std::string describe_register(unsigned wanted, uint64_t allowed) {
    if (allowed == 1 << sp.number)
        return "`sp`";
    if (allowed == 1)
        return wanted == v_class ? "`v0`" : "`zero`";
    if (allowed == 0xff00)
        return wanted == f_class ? "one of `fs0`, `fs1` and `fa0` to `fa5`" : "one of `s0`, `s1` and `a0` to `a5`";
    for (auto [set, description] : register_sets)
        if (allowed == set)
            return std::string(description);
    std::string text = wanted == f_class   ? "a floating-point register"
                       : wanted == v_class ? "a vector register"
                                           : "an integer register";
    if (!(allowed & 1))
        text += wanted == v_class ? " other than `v0`" : " other than `zero`";
    return allowed >> sp.number & 1 ? text : text + " other than `sp`";
}

std::string describe_operand(const Form& form, unsigned index) {
    unsigned wanted = form.class_at(index);
    const Slot& slot = isa::slot_of<Isa>(form, index);
    if (wanted == memory_class)
        return std::string(slot.number.high ? "`offset(base)`" : "`(base)`") +
               (slot.reg.allowed == UINT32_MAX ? ""
                                               : " where the base is " + describe_register(x_class, slot.reg.allowed));
    if (wanted == indexed_class)
        return "`index(base)`";
    if (wanted < memory_class)
        return describe_register(wanted, slot.reg.allowed);
    if (wanted != number_class)
        return std::string(keyword_descriptions[size_t(keyword_of(form, index))]);
    return slot.details.role == Role::tprel_add      ? "`%tprel_add(symbol)`"
           : slot.details.role == Role::tlsdesc_call ? "`%tlsdesc_call(label)`"
           : slot.details.role >= Role::label        ? "a label"
                                                     : "a number";
}

[[noreturn]] void explain_value(std::string_view mnemonic, const Form& form, unsigned index,
                                const Instruction& instruction, const FeatureSet& features) {
    const Operand& operand = instruction.operands[index];
    const isa::Field& type = isa::slot_of<Isa>(form, index).number;
    Role role = isa::slot_of<Isa>(form, index).details.role;
    Location where = operand.location;
    if (role == Role::distinct && operand.value == Value())
        fail(where, "`{}` cannot use this register twice", mnemonic);
    if (keyword_of(form, index) == Keyword::rounding && type.low == type.high)
        fail(where, "the rounding mode of `{}` must be `rtz`", mnemonic);
    uint32_t syntax = Isa::hints[Isa::mnemonics[form.mnemonic()].hints].syntax[index][index + 1 == form.use_count];
    if (auto keyword = Keyword(syntax >> syntax_keyword_shift); keyword != Keyword::none && role == Role::number)
        throw Error{where, fmt::format("expected {}", keyword_descriptions[size_t(keyword)]),
                    keyword == Keyword::csr && where ? suggest_csr(word_at(where)) : ""};
    if (role == Role::tprel_add || role == Role::tlsdesc_call)
        fail(where, "expected {}", describe_operand(form, index));
    if (operand.value.modifier)
        fail(where, "`{}{}` cannot be used in this operand of `{}`",
             Modifier(operand.value.modifier) == Modifier::plt ? '@' : '%', name_of(Modifier(operand.value.modifier)),
             mnemonic);
    if (!operand.value.is_constant())
        fail(where, "this operand of `{}` must be a constant that is known by now", mnemonic);
    int64_t number = operand.value.constant;
    bool offset = operand.kind == OperandKind::memory;
    std::string_view what = offset ? "offset" : role == Role::shift ? "shift count" : "immediate";
    if (role == Role::upper6)
        fail(where, "the immediate must be between 1 and 31, or between 0xfffe0 and 0xfffff, not {:#x}", number);
    if (type.low == type.high)
        fail(where, "the {} of `{}` must be {}, not {}", what, mnemonic, type.low, number);
    if (role == Role::stack) {
        int least =
            list_size(instruction.operands[0].value.constant, isa::slot_of<Isa>(form, index).details.register_size);
        least = type.is_reversed ? -least : least;
        throw Error{where, out_of_range("adjustment", number, least + type.low, least + type.high, type.step)};
    }
    if (type.is_nonzero && number == 0)
        fail(where, "the immediate of `{}` cannot be 0", mnemonic);
    int32_t high = role == Role::shift && features.has_any(feature::rv32) ? 31 : type.high;
    Error error{where, out_of_range(what, number, type.low, high, type.step)};
    if (mnemonic.starts_with("c."))
        error.note = "the instruction without `c.` has a wider range";
    else if (role == Role::low_i || role == Role::low_s)
        error.note = offset ? "add the offset to a register first" : "load it into a register first, with `li`";
    throw error;
}

// Throws if the operands are right for a form that the architecture lacks.
void check_extensions(std::string_view name, const Instruction& instruction, Context context) {
    const FeatureSet own = context.features, widths = feature::rv32 | feature::rv64;
    bool is_offered = std::ranges::any_of(isa::forms_of<Isa>(Isa::mnemonics[instruction.mnemonic]),
                                          [&](const Form& form) { return own.has_all(Isa::needs[form.needs]); });
    for (FeatureSet width : {own & widths, widths - own}) {
        context.features =
            ((own | (every_feature - groups::settings - groups::pairs - feature::e)) - feature::compress - widths) |
            width;
        const Form* found = match(instruction, context).form;
        if (!found)
            continue;
        FeatureSet missing = Isa::needs[found->needs] - own;
        if (missing.has_any(widths) && is_offered)
            continue;
        if (missing.has_any(widths))
            fail(instruction.location, "`{}` is an instruction of {} only", name,
                 own.has_any(feature::rv32) ? "RV64" : "RV32");
        // Integer registers in a floating-point instruction are far more often a slip than a wish for Zfinx.
        if (missing && !(missing.has_any(groups::in_x) && own.has_any(feature::f)))
            throw isa::missing_feature(instruction.location, fmt::format("`{}`", name),
                                       *feature_table.find("extension", extension_for(missing)),
                                       "add it to `-march`, or write `.option arch, +{}`");
    }
}

// Twice the number of leading operands that fit, plus one if the next is of the right kind but has a wrong value.
unsigned progress(const Form& form, const Instruction& instruction, const Context& context) {
    Match scratch;
    isa::Progress reached = isa::try_form<Isa>(form, isa::operands_of(instruction), context, scratch);
    return 2 * reached.use + (reached.misfit == isa::Misfit::value);
}

// Leaves out automatic compression and other special cases, which would only confuse a message.
std::vector<const Form*> general_forms(const isa::MnemonicRow& row, const FeatureSet& features) {
    std::vector<const Form*> general;
    for (FeatureSet unwanted :
         {every_feature - features, groups::in_x.when(!features.has_any(groups::in_x)), FeatureSet()}) {
        for (const Form& form : isa::forms_of<Isa>(row))
            if (!Isa::needs[form.needs].has_any(feature::compress | unwanted))
                general.push_back(&form);
        if (!general.empty())
            break;
    }
    return general;
}

} // namespace

void explain_mismatch(const Instruction& instruction, Context context) {
    const isa::MnemonicRow& row = Isa::mnemonics[instruction.mnemonic];
    const unsigned count = instruction.operand_count;
    for (unsigned i = 0; i < count && i < Instruction::max_operands && context.features.has_any(feature::e); ++i)
        if (unsigned number = highest_register(instruction.operands[i]); number >= 16)
            fail(instruction.operands[i].location, "the base `e` has only the registers x0 to x15, and this is x{}",
                 number);
    check_extensions(row.name, instruction, context);

    std::string_view name = row.name.starts_with('.') ? ".insn" : row.name;
    std::vector<const Form*> candidates = general_forms(row, context.features);
    Alternatives choices;
    for (unsigned taken = 0; taken <= Instruction::max_operands; ++taken)
        if (std::any_of(candidates.begin(), candidates.end(),
                        [&](const Form* form) { return form->operand_count() == taken; }))
            choices.add(std::to_string(taken));
    std::erase_if(candidates, [&](const Form* form) { return form->operand_count() != count; });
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
        explain_value(name, *candidates.back(), index, instruction, context.features);
    choices.clear();
    for (const Form* form : candidates)
        choices.add(describe_operand(*form, index));
    fail(instruction.operands[index].location, "operand {} of `{}` must be {}", index + 1, name, choices.text());
}

} // namespace tenon::riscv
