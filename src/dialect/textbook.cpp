#include "dialect/textbook.h"

#include "support/parts.h"

namespace tenon {

size_t find_unquoted(std::string_view line, std::string_view marks) {
    bool is_quoted = false;
    for (size_t at = 0; at < line.size(); ++at) {
        if (!is_quoted && marks.find(line[at]) != marks.npos)
            return at;
        is_quoted ^= line[at] == '"';
        at += line[at] == '\\' || (line[at] == '\'' && !is_quoted && line.substr(at + 1, 1) != "\\");
    }
    return line.size();
}

Wording wording_of(std::string_view text, const Encoder& encoder) {
    Scanner words(text);
    std::string_view first = words.name();
    bool is_label = !first.empty() && words.accept(':');
    if (is_label) // Or a heading, as in "input: the count".
        first = words.name();
    if (first.empty())
        return words.done() || words.peek() == '%' || words.peek() == '{' ? Wording::doubtful : Wording::prose;
    if (first.size() > 1 && first[0] == '.' && is_letter(first[1]))
        return Wording::statement;

    bool is_known = encoder.is_mnemonic(first);
    if (words.done())
        return is_known ? Wording::statement : Wording::prose;
    bool has_mark = words.accept('%');
    std::string_view second = words.name();
    // An unknown word before a register is as likely to be a misspelt instruction.
    if ((encoder.find_register(second) || has_mark) && (words.done() || words.peek() == ','))
        return is_known ? Wording::statement : Wording::doubtful;
    if (!is_known)
        return second.starts_with('$') ? Wording::doubtful : Wording::prose;
    auto is_plain_word = [&](std::string_view word) { return !word.empty() && !encoder.is_reserved_word(word, true); };
    bool is_plain = (is_plain_word(second) && !encoder.is_mnemonic(second)) || encoder.find_register(second);
    return is_plain && is_letter(words.peek()) && is_plain_word(words.name()) ? Wording::prose : Wording::doubtful;
}

bool has_semicolon_comments(std::string_view text, const Encoder& encoder) {
    bool has_comment = false;
    size_t lines = 0;
    for (std::string_view line : Parts(text, '\n')) {
        lines += !trim(line).empty();
        size_t at = find_unquoted(line, ";");
        if (at == line.size() || trim(line).starts_with('#') || trim(line).starts_with("//"))
            continue;
        std::string_view before = line.substr(0, at), after = line.substr(at + 1);
        Wording wording = wording_of(after.substr(0, find_unquoted(after, ";#")), encoder);
        if (trim(before).empty() || (wording == Wording::prose && is_space(before.back())))
            has_comment = true;
        else if (wording != Wording::prose && !is_space(before.back()) && !trim(after).empty())
            return false;
    }
    return has_comment && lines > 1;
}

bool has_syntax_directive(std::string_view text) {
    return text.find(".intel_syntax") != text.npos || text.find(".att_syntax") != text.npos;
}

bool has_only_bare_registers(std::string_view text, const Encoder& encoder) {
    bool has_bare = false;
    for (std::string_view line : Parts(text, '\n')) {
        bool follows_mnemonic = false; // A macro's parameter or a label may have a register's name.
        for (Scanner words(line.substr(0, std::min(find_unquoted(line, ";#"), line.find('"')))); !words.done();) {
            bool has_mark = words.accept('%');
            std::string_view name = words.name();
            if (has_mark && encoder.find_register(name))
                return false;
            if (name.starts_with('.') && !follows_mnemonic && words.peek() != ':')
                break;
            has_bare |= follows_mnemonic && encoder.find_register(name);
            follows_mnemonic |= !name.empty() && encoder.is_mnemonic(name);
            words.at += name.empty() && !has_mark;
        }
    }
    return has_bare;
}

bool snippet_is_intel(std::string_view text, const Encoder& encoder) {
    return text.find_first_of("%$") == text.npos || has_only_bare_registers(text, encoder);
}

} // namespace tenon
