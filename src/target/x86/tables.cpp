#include "target/x86/tables.h"

namespace tenon::x86 {

#include "x86/forms.inc"

const Spelling* spelling_for(unsigned mnemonic, unsigned condition, unsigned suffix, Syntax syntax) {
    for (const Spelling& spelling : spellings_of(mnemonic))
        if (spelling.suffix == suffix && belongs_to(spelling, syntax) &&
            (spelling.condition == condition || !(spelling.flags & Spelling::conditional)))
            return &spelling;
    return nullptr;
}

std::string_view name_of(const Instruction& instruction) {
    std::span<const Spelling> all = spellings_of(instruction.mnemonic);
    for (const Spelling& spelling : all)
        if (spelling.condition == instruction.condition)
            return text_of(spelling);
    return all.empty() ? "a prefix" : text_of(all.front());
}

} // namespace tenon::x86
