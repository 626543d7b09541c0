#include "x86_typed.h"

namespace tenon::x86 {

void TypedTables::add_form(const Entry& entry, Form completed, bool is_usual) {
    for (size_t i = 0; i < entry.operands.size(); ++i) {
        const OperandType& type = entry.operands[i];
        completed.types[i] = types_.add(braced(listed(type.classes) + "x86::Role" + braced(listed(int(type.role))) +
                                               listed(type.fixed, type.size)));
    }
    if (is_usual)
        completed.flags &= ~decltype(completed.flags){Form::default_size};
    forms_.push_back({TypedRows::letters_of(completed, offsetof(Form, types) + sizeof completed.types), entry.suffixes,
                      !entry.operands.empty()});
}

// The types of the operands give the size, so a name needs its suffix only where there are none, as in `movsb`.
void TypedTables::add_name(const string& mnemonic, size_t number, const string& name, unsigned condition,
                           unsigned suffix) {
    string letters;
    for (const Kept& form : forms_)
        if (!suffix || (form.suffixes >> suffix & 1 && !form.has_operands))
            letters += form.letters;
    if (letters.empty())
        return;
    size_t open = mnemonic.find('(');
    string plain =
        open == mnemonic.npos ? name : mnemonic.substr(0, open) + "cc" + mnemonic.substr(mnemonic.find(')') + 1);
    size_t row = rows_.add_row(plain, letters, number, suffix);
    rows_.add_function(name, row, condition);
    if (mnemonic.find("(cc)") != mnemonic.npos && std::exchange(last_conditional_, plain) != plain)
        rows_.add_conditional(plain, row);
}

string TypedTables::header() const {
    return rows_.header("#include \"tenon/detail/typed.h\"\n#include \"tenon/detail/x86_layout.h\"\n", "x64",
                        array("inline constexpr x86::OperandType operand_types", types_.text()), "TENON_X86_NAMES");
}

} // namespace tenon::x86
