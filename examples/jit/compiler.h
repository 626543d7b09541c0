// Compiles a small language in one pass, for any back end.
//
//     steps = 0;
//     while 1 < n { if n & 1 { n = 3 * n + 1; } else { n = n >> 1; } steps = steps + 1; }
//     return steps;
//
// Every value is a 64-bit integer. The code takes a pointer to its variables, which start as 0 but for the first, `n`.
// An expression's values are kept in a stack of registers, and a back end names each by its depth.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace example {

using Program = int64_t(int64_t* variables);

inline constexpr unsigned most_variables = 256, register_count = 7;

enum class Operator : uint8_t { equal, less, bit_and, shift_right, add, subtract, multiply };

template <typename BackEnd>
class Compiler {
public:
    Compiler(std::string_view source, BackEnd& back_end) : source_(source), rest_(source), out_(back_end) {}

    void compile() {
        for (advance(); !token_.empty();)
            statement();
        out_.constant(0, 0);
        out_.leave();
    }

private:
    struct Spelling {
        std::string_view text;
        Operator meaning;
        unsigned precedence;
    };
    static constexpr Spelling operators[] = {{"==", Operator::equal, 1},  {"<", Operator::less, 1},
                                             {"&", Operator::bit_and, 2}, {">>", Operator::shift_right, 3},
                                             {"+", Operator::add, 4},     {"-", Operator::subtract, 4},
                                             {"*", Operator::multiply, 5}};
    static constexpr unsigned deepest_nesting = 200;

    static bool is_digit(char c) { return c >= '0' && c <= '9'; }
    static bool is_letter(char c) { return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_'; }

    [[noreturn]] void fail(const std::string& message) const {
        auto line = 1 + std::count(source_.data(), token_.data(), '\n');
        throw std::runtime_error("line " + std::to_string(line) + ": " + message);
    }

    void advance() {
        while (!rest_.empty() && static_cast<unsigned char>(rest_[0]) <= ' ')
            rest_.remove_prefix(1);
        size_t size = 0;
        while (size < rest_.size() && (is_letter(rest_[size]) || is_digit(rest_[size])))
            ++size;
        token_ = rest_.substr(0, size ? size : rest_.starts_with("==") || rest_.starts_with(">>") ? 2 : 1);
        rest_.remove_prefix(token_.size());
    }
    bool accept(std::string_view wanted) { return token_ == wanted && (advance(), true); }
    void expect(std::string_view wanted) {
        if (!accept(wanted))
            fail("expected `" + std::string(wanted) + "`");
    }
    void nest() {
        if (++nesting_ > deepest_nesting)
            fail("this is nested too deeply");
    }

    unsigned variable() {
        if (token_.empty() || !is_letter(token_[0]))
            fail("expected a name");
        auto slot = static_cast<unsigned>(std::find(names_.begin(), names_.end(), token_) - names_.begin());
        if (slot == most_variables)
            fail("there are too many variables");
        if (slot == names_.size())
            names_.push_back(token_);
        advance();
        return slot;
    }

    void operand(unsigned depth) {
        if (depth == register_count)
            fail("this expression needs too many registers");
        if (accept("(")) {
            nest();
            expression(depth);
            --nesting_;
            expect(")");
        } else if (!token_.empty() && is_digit(token_[0])) {
            int64_t number = 0;
            auto [end, error] = std::from_chars(token_.data(), token_.data() + token_.size(), number);
            if (error != std::errc() || end != token_.data() + token_.size())
                fail("`" + std::string(token_) + "` is not a number of 63 bits");
            out_.constant(depth, number);
            advance();
        } else {
            out_.load(depth, variable());
        }
    }

    void expression(unsigned depth = 0, unsigned above = 0) {
        operand(depth);
        for (;;) {
            const Spelling* found = std::ranges::find(operators, token_, &Spelling::text);
            if (found == std::end(operators) || found->precedence <= above)
                return;
            advance();
            expression(depth + 1, found->precedence);
            out_.operate(found->meaning, depth);
        }
    }

    void block() {
        nest();
        for (expect("{"); !accept("}");)
            statement();
        --nesting_;
    }

    /// Gives the label that it jumps to if the condition is 0.
    auto guarded_block() {
        auto otherwise = out_.label();
        expression();
        out_.jump_if_zero(otherwise);
        block();
        return otherwise;
    }

    void statement() {
        if (accept("while")) {
            auto again = out_.label();
            out_.bind(again);
            auto done = guarded_block();
            out_.jump(again);
            out_.bind(done);
        } else if (accept("if")) {
            auto otherwise = guarded_block();
            if (!accept("else"))
                return out_.bind(otherwise);
            auto done = out_.label();
            out_.jump(done);
            out_.bind(otherwise);
            block();
            out_.bind(done);
        } else if (accept("return")) {
            expression();
            out_.leave();
            expect(";");
        } else {
            unsigned slot = variable();
            expect("=");
            expression();
            out_.store(slot);
            expect(";");
        }
    }

    std::string_view source_, rest_, token_;
    BackEnd& out_;
    std::vector<std::string_view> names_ = {"n"};
    unsigned nesting_ = 0;
};

} // namespace example
