// `.loc`. Its grammar is written once, and compiled for two readers of its operands: one for any text, and a quick one
// for what compilers write.
#include "dialect/gnu/parser.h"

namespace tenon::gnu {
namespace {

[[gnu::always_inline]] inline void read_loc(auto& operands, SourceLine& line) {
    line.file = operands.number("a file's number", UINT32_MAX);
    line.line = operands.number("a line number", UINT32_MAX);
    if (is_digit(operands.peek()))
        line.column = operands.number("a column", UINT32_MAX);
    while (!operands.done()) {
        if (operands.accept("view")) {
            line.flags |= SourceLine::has_view;
            if (operands.peek() == '-')
                line.flags |= SourceLine::resets_view;
            if (operands.peek() == '-' || is_digit(operands.peek()))
                operands.number("a view's number", 0);
            else
                line.view = operands.symbol();
        } else if (operands.accept("is_stmt")) {
            line.flags = (line.flags & ~SourceLine::is_statement) | operands.number("`is_stmt`", 1);
        } else if (operands.accept("discriminator")) {
            line.discriminator = operands.number("a discriminator", UINT32_MAX);
        } else if (operands.accept("isa")) {
            line.isa = operands.number("an instruction set's number", UINT8_MAX);
        } else if (operands.accept("basic_block")) {
            line.flags |= SourceLine::basic_block;
        } else if (operands.accept("prologue_end")) {
            line.flags |= SourceLine::prologue_end;
        } else if (operands.accept("epilogue_begin")) {
            line.flags |= SourceLine::epilogue_begin;
        } else {
            operands.refuse("an option of `.loc`, such as `is_stmt`, `view` or `discriminator`");
        }
    }
}

/// Takes words and short decimal numbers with one blank between them, and a label such as `.LVU6` at the end. At
/// anything else it gives up, and from then on finds nothing.
class UsualLocOperands {
public:
    /// Each byte of the text, and the two after it, have a bit in `stops_`.
    static constexpr ptrdiff_t longest = 62;

    UsualLocOperands(Scanner text, Assembler& assembler)
        : first_(text.at), at_(text.at), end_(text.end), as_(assembler) {
        uint64_t digits = 0;
        for (int at = 0; at < 48; at += 16)
            digits |= uint64_t{bits_of(are_between(load<ByteVector>(first_ + at), '0', '9'))} << at;
        stops_ = ~digits | ~uint64_t{0} << (end_ - first_);
    }

    bool gave_up() const { return gave_up_; }
    bool done() const { return at_ >= end_; }
    char peek() const { return done() ? '\0' : *at_; }

    template <size_t size>
    bool accept(const char (&word)[size]) {
        if (!begins_with({at_, size}, word) || (at_[size - 1] != ' ' && at_ + size <= end_))
            return false;
        at_ += size;
        return true;
    }

    uint32_t number(std::string_view what, uint32_t most) {
        size_t count = std::countr_zero(stops_ >> (at_ - first_));
        const char* digits = std::exchange(at_, at_ + count + 1);
        if (count - 1 >= 7 || (digits[0] == '0' && count > 1) || (digits[count] != ' ' && at_ <= end_)) [[unlikely]]
            return refuse(what);
        uint32_t value = short_decimal(digits, count);
        return value <= most ? value : refuse(what);
    }

    SymbolId symbol() {
        std::string_view name(std::exchange(at_, end_), end_);
        SymbolId id = begins_with(name, ".L") ? as_.numbered_label(name) : 0;
        return id ? id : refuse({});
    }

    uint32_t refuse(std::string_view) {
        at_ = end_;
        gave_up_ = true;
        return 0;
    }

private:
    const char *first_, *at_, *end_;
    Assembler& as_;
    /// A bit for each byte that cannot go on a number.
    uint64_t stops_;
    bool gave_up_ = false;
};

} // namespace

class Parser::AnyLocOperands {
public:
    AnyLocOperands(Scanner& text, Parser& parser) : text_(text), parser_(parser) {}

    bool done() { return text_.done(); }
    char peek() { return text_.peek(); }
    bool accept(std::string_view word) {
        Scanner ahead = text_;
        if (ahead.word() != word)
            return false;
        text_ = ahead;
        return true;
    }
    uint32_t number(std::string_view what, uint32_t most) { return parser_.constant_in(text_, what, 0, most); }
    SymbolId symbol() { return parser_.read_symbol(text_); }
    [[noreturn]] void refuse(std::string_view expected) { text_.fail_expected(expected); }

private:
    Scanner& text_;
    Parser& parser_;
};

void Parser::loc(Scanner& text, int) {
    AnyLocOperands operands(text, *this);
    SourceLine line = line_;
    read_loc(operands, line);
    add_source_line(line);
}

// False, with no row added, if `loc` must read the text.
[[gnu::flatten]] bool Parser::usual_loc(Scanner text, Location statement) {
    if (text.end - text.at > UsualLocOperands::longest)
        return false;
    UsualLocOperands operands(text, as_);
    SourceLine line = line_;
    read_loc(operands, line);
    if (operands.gave_up())
        return false;
    as_.begin_statement(statement);
    add_source_line(line);
    return true;
}

// The file, line, column, instruction set and `is_stmt` carry over to the next `.loc`.
void Parser::add_source_line(const SourceLine& line) {
    line_ = {line.file, line.line, line.column, 0, 0, line.isa, uint8_t(line.flags & SourceLine::is_statement)};
    as_.source_line(line);
}

} // namespace tenon::gnu
