// Reads instructions. A mnemonic has one form, which says what each operand is, so a label may be `a2`.
#include "arch/xtensa/encoder.h"
#include "support/name_table.h"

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

const Form* find_form(std::string_view name) {
    const isa::MnemonicRow* row = Isa::find_mnemonic(name);
    return row ? &form_of(*row) : nullptr;
}

// The form of `rsr` for `rsr.sar`, and the like.
const Form* form_before_dot(std::string_view name) {
    const Form* form = name.size() > 4 && name[3] == '.' ? find_form(name.substr(0, 3)) : nullptr;
    return form && named_registers(*form) ? form : nullptr;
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
            throw Error{name, fmt::format("unknown instruction `{}`", name), Isa::suggest_mnemonic(name)};
        if (equal_ignoring_case(name, "wsr.interrupt"))
            throw Error{name, "unknown instruction `wsr.interrupt`", "the write is called `wsr.intset`"};
        instruction.operands[1] = special_operand(*form, name.substr(4));
    }
    instruction.mnemonic = form->mnemonic();
    instruction.operand_count = form->use_count;
    unsigned count = form->use_count - in_mnemonic, read = 0;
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
    operand.location = text.location();
    Scanner ahead = text;
    if (char letter = letter_of(form, index)) {
        operand.kind = OperandKind::reg;
        if (!(operand.reg = register_named(ahead.name()))) [[unlikely]]
            text.fail_expected(fmt::format("a register such as `{}2`", letter));
        text = ahead;
        bool is_group = letter == 'b' && !slot_of(form, index).reg.fits(1);
        // objdump writes a group of boolean registers as `b0:b1:b2:b3`.
        for (uint8_t next = operand.reg.number + 1; is_group && text.accept(':'); ++next)
            if (std::string_view name = text.name(); register_named(name) != b(next))
                fail(name, "expected `b{}`", next);
        return;
    }
    if (const isa::Keywords* names = index ? named_registers(form) : nullptr) {
        std::string_view name = ahead.name();
        if (!name.empty() && is_letter(name[0]) && ahead.done() &&
            (names->find(name) || (!as->find_symbol(name) && !line.options().passes))) {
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
    const isa::Keywords& names = *named_registers(form);
    const isa::Keyword* found = names.find(name);
    if (!found)
        throw Error{name, fmt::format("unknown {} register `{}`", &names == &keywords::user ? "user" : "special", name),
                    names.suggest(name)};
    check_needs(found->needs, name, name);
    if (!can_access(form, *found))
        fail(name, "`{}` can only be {}", name,
             found->traits & trait::no_write  ? "read"
             : found->traits & trait::no_read ? "written"
                                              : "read or written");
    Operand operand = special_register(found->number);
    operand.location = name.data();
    return operand;
}

void XtensaEncoder::check_needs(uint16_t needs, std::string_view name, Span where) const {
    isa::FeatureSet missing = Isa::needs[needs] - flags_.features;
    if (!missing) [[likely]]
        return;
    Error error = isa::missing_feature(where, fmt::format("`{}`", name), feature_table.first_of(missing),
                                       processors::esp32.has_all(missing) ? "the ESP32 has it: use `--cpu esp32`"
                                                                          : "leave out `--cpu` to allow it");
    append(error.message, ", which the {} lacks", flags_.processor);
    throw error;
}

bool XtensaEncoder::is_mnemonic(std::string_view word) const {
    if (word.starts_with('_'))
        word.remove_prefix(1);
    const Form* form = form_before_dot(word);
    return form ? named_registers(*form)->find(word.substr(4)) != nullptr : find_form(word) != nullptr;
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
