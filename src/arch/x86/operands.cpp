// What the syntaxes share.
#include "arch/x86/operands.h"

#include "arch/x86/registers.h"

namespace tenon::x86 {
namespace {

// In the order of Rounding.
constexpr std::string_view rounding_words[] = {"", "rn", "rd", "ru", "rz", "sae"};
constexpr std::string_view broadcast_words[] = {"", "1to2", "1to4", "1to8", "1to16", "1to32"};

// 0 if it is none of them.
uint64_t index_of_word(std::span<const std::string_view> words, std::string_view word) {
    for (size_t i = 1; i < words.size(); ++i)
        if (equal_ignoring_case(words[i], word))
            return i;
    return 0;
}

void set_once(uint64_t& flags, uint64_t field, uint64_t value, std::string_view word) {
    if (flags & field)
        fail(word, "`{}` repeats or contradicts what came before it", word);
    flags |= value;
}

} // namespace

void read_decorations(Scanner& text, Instruction& instruction, Operand& operand, const Settings& settings) {
    while (text.accept('{')) {
        text.accept('%');
        std::string_view word = text.word();
        Register mask = register_in_text(word, settings.syntax);
        if (!mask && settings.aliases)
            mask = find_unmarked_register(word, settings);
        if (mask.bank == mask_bank) {
            if (mask.number == 0 && is_gnu(settings.syntax))
                fail(word, "`k0` cannot be a mask, since its number means that there is none");
            set_once(operand.flags, operand_flag::mask, mask.number << operand_flag::mask_shift, word);
        } else if (equal_ignoring_case(word, "z")) {
            set_once(operand.flags, operand_flag::zeroing, operand_flag::zeroing, word);
        } else if (uint64_t count = index_of_word(broadcast_words, word)) {
            if (operand.kind != OperandKind::memory)
                fail(word, "only memory can be broadcast");
            operand.flags = (operand.flags & ~operand_flag::broadcast) | count << operand_flag::broadcast_shift;
        } else if (uint64_t mode = index_of_word(rounding_words, word)) {
            if (Rounding(mode) != Rounding::no_exceptions && !(text.accept('-') && text.accept_name("sae")))
                fail(word, "this rounding mode is spelt `{{{}-sae}}`", word);
            set_once(instruction.flags, flag::rounding, flag::of(Rounding(mode)), word);
        } else {
            fail(word,
                 "expected a mask register, `z`, a broadcast such as `1to8`, or a rounding mode such as `rn-sae`");
        }
        text.expect('}');
    }
    if (operand.kind == OperandKind::none && operand.flags)
        fail(operand.location, "a mask goes directly after the destination");
}

void make_far(Instruction& instruction) {
    if (instruction.mnemonic == unsigned(Mnemonic::jmp))
        instruction.mnemonic = unsigned(Mnemonic::ljmp);
    else if (instruction.mnemonic == unsigned(Mnemonic::call))
        instruction.mnemonic = unsigned(Mnemonic::lcall);
}

uint8_t scale_shift(int64_t scale, Location location) {
    if (scale < 1 || scale > 8 || !std::has_single_bit(uint64_t(scale)))
        fail(location, "the scale of an index must be 1, 2, 4 or 8, not {}", scale);
    return std::countr_zero(uint64_t(scale));
}

} // namespace tenon::x86
