// A target reads an instruction from text, and not from fasm's tokens. Where the two would differ, it gets a copy.
#include "dialect/fasm/parser.h"

#include <algorithm>

namespace tenon::fasm {
namespace {

// The work for each operand grows with the length of its statement.
constexpr ptrdiff_t tokens_in_one_push = 64;

} // namespace

void Parser::instruction(Cursor& tokens) {
    const Token& mnemonic = tokens.take();
    while (tokens.end - tokens.at > tokens_in_one_push && names_.family == Family::x86 &&
           (equal_ignoring_case(mnemonic.text(), "push") || equal_ignoring_case(mnemonic.text(), "pop"))) {
        Cursor next = tokens;
        for (next.at += tokens_in_one_push; !next.done() && !compiler_.starts_operand(next);)
            next.take();
        add_instruction(mnemonic, {std::exchange(tokens.at, next.at), next.at});
        if (tokens.done())
            return;
    }
    add_instruction(mnemonic, {std::exchange(tokens.at, tokens.end), tokens.end});
}

// How a word in an operand must be written for the target, if that is not as it stands.
std::optional<std::string> Parser::respelling(const Token& token, bool in_brackets) {
    const Name& name = names_[token.name];
    if (names_.family == Family::arm) {
        // The mnemonic says how much is moved, so a size only overrides that of a label.
        if (name.keyword == Keyword::size)
            return "";
        // NEON's alignment, as in `[r1@64]` and `[r1 @64]`.
        std::string_view text = token.text(), base = text.substr(0, text.find('@'));
        std::string_view bits = text.substr(std::min(base.size() + 1, text.size()));
        if (in_brackets && base != text && std::all_of(bits.begin(), bits.end(), is_digit) &&
            (base.empty() ? compiler_.register_of((&token)[-1]) : as_.encoder().find_register(base)))
            return fmt::format("{}:{}", base, bits);
        // Outside an address, AArch64 itself takes a bare `z0` for a name wherever a number can stand.
        bool is_left_to_target = !in_brackets && to_lower(text[0]) == 'z' && as_.options.target == Target::aarch64;
        if (!is_left_to_target && is_foreign_register(text))
            return fmt::format("({})", text);
    }
    // A target ends a name at `?` or `@`, and would take the start of `ds?1`, as `local ds` makes it, for a register.
    size_t size = Scanner::end_of_name(token.at) - token.at;
    if (size && size < token.size && name.keyword == Keyword::none)
        return fmt::format("({})", token.text());
    return std::nullopt;
}

void Parser::add_instruction(const Token& mnemonic, Tokens operands) {
    bool is_copy = !operands.empty() && operands.data() != &mnemonic + 1, in_brackets = false;
    const char* copied = is_copy ? operands.front().at : mnemonic.at;
    string_.clear();
    if (is_copy)
        append(string_, "{} ", mnemonic.text());
    for (const Token& token : operands) {
        in_brackets = token.kind == '[' || (in_brackets && token.kind != ']');
        if (token.kind != Token::word || names_[token.name].reg)
            continue;
        if (std::optional<std::string> spelling = respelling(token, in_brackets)) {
            string_.append(std::exchange(copied, token.at + token.size), token.at) += *spelling;
            is_copy = true;
        }
    }
    const Token& last = operands.empty() ? mnemonic : operands.back();
    text_ = {copied, last.at + last.size};
    if (is_copy) {
        Sources& sources = as_.diagnostics.sources;
        sources.add_expansion(text_ = sources.arena.copy(string_ += text_), mnemonic.at);
    }
    add_with_scope(Statement::instruction);
}

} // namespace tenon::fasm
