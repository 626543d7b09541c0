// The directives that compilers repeat. They are apart from the Parser so that they cannot reach its state, and the
// line cache can therefore repeat them: see assembler/recording.h.
#pragma once

#include "dialect/gnu/expressions.h"

namespace tenon::gnu {

class RecordedDirectives {
public:
    // data.cpp
    enum { word_sized = -1, address_sized = -2, extended_sized = -3 };
    void integers(Scanner& text, int size);
    void lebs(Scanner& text, int is_signed);
    enum { by_bytes = 0, by_exponent = 8, by_target = 16 };
    void align(Scanner& text, int how_and_fill_size);

    // debug.cpp
    void cfi(Scanner& text, int kind);

    int64_t constant(Scanner& text);

protected:
    RecordedDirectives(Assembler& assembler, Expressions& expressions)
        : line(assembler), as(line), expressions_(expressions) {}

    /// Most operands of directives are one number, with nothing after it that could continue an expression.
    [[gnu::always_inline]] Value expression(Scanner& text) {
        uint64_t number = 0;
        const char* end = is_digit(text.peek()) ? read_plain_number(text.at, number) : nullptr;
        if (!end ||
            (end != text.end && *end != ',' && !(*end == ' ' && is_word_char(end[1]) && !expressions_.is_intel())))
            return expressions_.Expressions::expression(text);
        text.at = end;
        return static_cast<int64_t>(number);
    }
    unsigned integer_size(int variant) const {
        return variant > 0 ? variant : variant == word_sized ? line.encoder().traits.word_size : line.address_size();
    }
    int64_t constant_in(Scanner& text, std::string_view what, int64_t low, int64_t high);
    SymbolId read_symbol(Scanner& text) { return as->symbol_in_source(expressions_.symbol_name(text)); }

    const Recorder line;
    const Unrecorded<Assembler&> as;
    Expressions& expressions_;

private:
    uint32_t dwarf_register(Scanner& text);
};

} // namespace tenon::gnu
