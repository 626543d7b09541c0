// Reads instructions. A mnemonic has one form, which says what each operand is, so a label may be `a2`.
#include "support/name_table.h"
#include "target/xtensa/encoder.h"
#include "target/xtensa/special_registers.h"

namespace tenon::xtensa {
namespace {

constexpr NameTable suffix_table(suffix_names);

Register register_named(std::string_view name) {
    if (name.starts_with('$'))
        name.remove_prefix(1);
    if (name.size() < 2 || name.size() > 3)
        return {};
    unsigned number = name[1] - '0';
    if (name.size() == 3)
        number = number == 1 && is_digit(name[2]) ? 10 + name[2] - '0' : 16;
    else if (number > 9)
        return equal_ignoring_case(name, "sp") ? sp : Register{};
    for (size_t bank = 0; bank < bank_letters.size(); ++bank)
        if (bank_letters[bank] == to_lower(name[0]) && number < (a_bank + bank == m_bank ? 4u : 16u))
            return {uint8_t(a_bank + bank), uint8_t(number)};
    return {};
}

// The form of `rsr` for `rsr.sar`, and the like.
const Form* form_before_dot(std::string_view name) {
    const Form* form = name.size() > 4 && name[3] == '.' ? find_form(name.substr(0, 3)) : nullptr;
    return form && names_register(*form) ? form : nullptr;
}

} // namespace

bool XtensaEncoder::parse(Scanner& text, Instruction& instruction) const {
    std::string_view name = text.name();
    instruction.location = name.data();
    if (name.starts_with('_')) {
        instruction.flags = verbatim;
        name.remove_prefix(1);
    }
    const Form* form = find_form(name);
    unsigned in_mnemonic = !form;
    if (!form) [[unlikely]] {
        if (name.empty())
            text.fail_expected("an instruction");
        if (!(form = form_before_dot(name)))
            throw Error{name, fmt::format("unknown instruction `{}`", name), suggest_mnemonic(name)};
        if (equal_ignoring_case(name, "wsr.interrupt"))
            throw Error{name, "unknown instruction `wsr.interrupt`", "the write is called `wsr.intset`"};
        instruction.operands[1] = special_operand(*form, name.substr(4));
    }
    instruction.mnemonic = uint16_t(form - forms);
    instruction.operand_count = form->operand_count;
    unsigned count = form->operand_count - in_mnemonic, read = 0;
    for (; read < count && !text.done(); ++read) {
        if (read)
            text.expect(',');
        parse_operand(text, *form, read, instruction.operands[read]);
    }
    if (read < count || text.peek() == ',' || (!count && !text.done())) [[unlikely]]
        fail(read < count ? name.data() : text.location(), "`{}` takes {} operand{}", name, count,
             count == 1 ? "" : "s");
    text.expect_end();
    return true;
}

void XtensaEncoder::parse_operand(Scanner& text, const Form& form, unsigned index, Operand& operand) const {
    Role role = form.operand(index).role;
    operand.location = text.location();
    Scanner ahead = text;
    if (role <= Role::m_register) {
        operand.kind = OperandKind::reg;
        if (!(operand.reg = register_named(ahead.name()))) [[unlikely]]
            text.fail_expected(fmt::format("a register such as `{}2`", letter_of(role)));
        text = ahead;
        // objdump writes a group of boolean registers as `b0:b1:b2:b3`.
        for (uint8_t next = operand.reg.number + 1; form.operand(index).step > 1 && text.accept(':'); ++next)
            if (std::string_view name = text.name(); register_named(name) != b(next))
                fail(name, "expected `b{}`", next);
        return;
    }
    if (role == Role::special_register || role == Role::user_register) {
        std::string_view name = ahead.name();
        if (!name.empty() && is_letter(name[0]) && ahead.done() &&
            (find_special_register(role, name) || (!as->find_symbol(name) && !line.options().passes))) {
            operand = special_operand(form, name);
            text = ahead;
            return;
        }
    }
    text.accept('#');
    operand.kind = OperandKind::immediate;
    operand.value = line.reader().expression(text);
}

Operand XtensaEncoder::special_operand(const Form& form, std::string_view name) const {
    Role role = form.operand(1).role;
    const SpecialRegister* found = find_special_register(role, name);
    if (!found)
        throw Error{name,
                    fmt::format("unknown {} register `{}`", role == Role::user_register ? "user" : "special", name),
                    suggest_special_register(role, name)};
    check_option(found->needs, name, name);
    if (access_of(form) & ~found->access)
        fail(name, "`{}` can only be {}", name,
             found->access == SpecialRegister::read    ? "read"
             : found->access == SpecialRegister::write ? "written"
                                                       : "read or written");
    Operand operand = special_register(found->number);
    operand.location = name.data();
    return operand;
}

void XtensaEncoder::check_option(Option option, std::string_view name, Span where) const {
    if (option >= flags_.first_missing) [[unlikely]]
        throw Error{where,
                    fmt::format("`{}` needs {}, which the {} lacks", name, option_descriptions[size_t(option)],
                                flags_.processor),
                    option < Option::set_less ? "the ESP32 has it: use `--cpu esp32`"
                                              : "leave out `--cpu` to allow it"};
}

bool XtensaEncoder::is_mnemonic(std::string_view word) const {
    if (word.starts_with('_'))
        word.remove_prefix(1);
    const Form* form = form_before_dot(word);
    return form ? find_special_register(form->operand(1).role, word.substr(4)) != nullptr : find_form(word) != nullptr;
}

Register XtensaEncoder::find_register(std::string_view name) const { return register_named(name); }

unsigned XtensaEncoder::dwarf_register(Scanner& text) const {
    std::string_view name = text.name();
    Register reg = register_named(name);
    if (reg.bank != a_bank)
        fail(name, "expected one of `a0` to `a15`, or a register's DWARF number");
    return reg.number;
}

uint8_t XtensaEncoder::find_modifier(std::string_view name) const {
    const std::string_view* row = suffix_table.find(name);
    return row ? uint8_t(row - suffix_names) : 0;
}

} // namespace tenon::xtensa
