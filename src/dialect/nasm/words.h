// Each distinct token text becomes one Word, which knows its kind, its value and its macros. A token is a pointer to a
// Word, so comparing tokens, finding a macro or reading a number never looks at text again.
#pragma once

#include "dialect/nasm/lexer.h"
#include "support/arena.h"
#include "support/name_map.h"

#include <span>
#include <vector>

namespace tenon::nasm {

struct Definition;
struct Overloads;

enum class Kind : uint8_t {
    // These can be pasted onto a name.
    identifier,
    real,
    number,
    context_local, ///< `%$name`
    environment,   ///< `%!name`
    percent_name,  ///< A directive or function.

    string,
    punctuation,
    paste, ///< `%+`

    // These mean something in the body of a single-line macro.
    argument,          ///< Stands for the argument `number`. It has no spelling.
    conditional_comma, ///< `%,`
    own_name,          ///< `%*?`, or `%*??` with `number` 1.

    // These are replaced before anything else happens to a line.
    macro_name,      ///< `%?`, or `%??` with `number` 1.
    parameter,       ///< `%1`, and `%0` for the count.
    call_label,      ///< `%00`
    parameter_range, ///< `%{1:3}`
    condition_code,  ///< `%+1` and `%-1`
    macro_local,     ///< `%%name`
    indirection,     ///< `%[...]`
};

struct Word {
    const char* spelling = nullptr;
    /// The Word that holds the macros of this name in all its letter cases.
    Word* family = nullptr;
    Definition* definitions = nullptr;
    Overloads* macros = nullptr;
    union {
        int64_t number = 0;
        /// Of `%%name` and `%$name`.
        Word* name;
    };
    uint32_t size = 0;
    Kind kind = Kind::punctuation;
    /// Whether `number` is the token's value in an expression.
    bool has_value = false;
    Op op = Op::none;
    uint8_t precedence = 0;

    std::string_view text() const { return {spelling, size}; }
};

/// A Word, and whether a blank comes before it.
class Token {
public:
    Token() = default;
    Token(Word* word, bool spaced = false) : bits_(reinterpret_cast<uintptr_t>(word) | spaced) {}

    Word* word() const { return reinterpret_cast<Word*>(bits_ & ~uintptr_t{1}); }
    Word* operator->() const { return word(); }
    bool spaced() const { return bits_ & 1; }
    void add_space(bool spaced) { bits_ |= spaced; }
    bool operator==(const Word* other) const { return word() == other; }

private:
    uintptr_t bits_;
};

using Tokens = std::vector<Token>;
using TokenSpan = std::span<const Token>;

std::string spell(TokenSpan tokens);

class Dictionary {
public:
    Dictionary();
    Dictionary(const Dictionary&) = delete;

    /// Appends the tokens of `text`, up to any comment. Gives the text that they span.
    std::string_view tokenize(std::string_view text, Tokens& out);
    /// `text` is one whole token.
    Word* word(std::string_view text);
    Word* number(uint64_t value);
    Word* string(std::string_view contents) { return word(quote(contents)); }
    Word* argument(size_t index);

    /// The token that the two spell together, or null if that is not one token.
    Word* join(Word* left, Word* right) {
        Join& known =
            joins_[hash_mix(reinterpret_cast<uintptr_t>(left), reinterpret_cast<uintptr_t>(right)) % joins_.size()];
        if (known.left != left || known.right != right) [[unlikely]]
            known = {left, right, join_text(left, right)};
        return known.result;
    }
    /// Replaces the last of `out` with the tokens that it spells together with `right`.
    void paste(Tokens& out, Word* right) {
        if (Word* joined = join(out.back().word(), right)) [[likely]]
            out.back() = Token(joined, out.back().spaced());
        else
            paste_text(out, right);
    }

    /// Room for `count` objects that live as long as the dictionary.
    template <typename T>
    T* allocate(size_t count = 1) {
        memory_used_ += count * sizeof(T);
        return reinterpret_cast<T*>(arena_.allocate(count * sizeof(T)));
    }
    std::span<Token> keep(TokenSpan tokens);
    size_t memory_used() const { return memory_used_; }
    std::span<Word* const> words() const { return words_; }

private:
    struct Join {
        Word *left, *right, *result;
    };

    Word* intern(std::string_view text, Kind kind);
    void describe(Word& word);
    Word* join_text(Word* left, Word* right);
    void paste_text(Tokens& out, Word* right);

    Arena arena_;
    size_t memory_used_ = 0;
    HashIndex index_;
    std::vector<Word*> words_, arguments_;
    std::array<Word*, 256> characters_ = {};
    std::array<Word*, 512> small_numbers_ = {};
    std::array<Join, 2048> joins_ = {};
    std::string joined_;

public: // These need the members above.
    /// The family of the tokens that expansion must stop at although they name no macro: `%+` and `%$name`.
    Word special;
    Word *comma, *colon, *open, *close, *open_brace, *close_brace, *minus;
};

} // namespace tenon::nasm
