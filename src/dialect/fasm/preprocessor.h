// fasm's preprocessor goes through the source once, before any pass, and knows nothing of the assembler's values.
// It works on tokens. A line that it has changed becomes text again only if the parser wants it, or for a message.
#pragma once

#include "dialect/dialect.h"
#include "dialect/fasm/parser.h"

#include <deque>

namespace tenon::fasm {

class Preprocessor {
public:
    Preprocessor(Assembler& assembler, Names& names, Compiler& compiler, Parser& parser, Program& program,
                 const SourceOptions& options);

    void run(std::string_view text);

private:
    struct Line {
        std::span<Token> tokens;
        /// Where it was written.
        Location origin = nullptr;
        /// Whether its tokens are in one piece of text.
        bool is_text = false;

        Line from(const Token* first) const { return {tokens.subspan(first - tokens.data()), origin, is_text}; }
    };

    /// A value of `equ`, `define` or `fix`.
    struct Constant {
        Tokens value;
        uint32_t previous = 0;
    };

    struct Parameter {
        NameId name = 0;
        Tokens fallback;
        bool required = false;
        /// It takes the rest of the line.
        bool greedy = false;
    };
    struct Macro {
        std::string_view name;
        std::vector<Parameter> parameters;
        /// The parameters from here on are in square brackets.
        size_t group_start = 0;
        Tokens body;
        uint32_t previous = 0;
        /// While a macro is being expanded, its name means the previous one.
        bool active = false;
        /// A `struc` that has a lone `.` defines its label by itself.
        bool places_label = false;
    };

    /// A block whose `}` has not come yet.
    struct Definition {
        enum State : uint8_t { closed, before_brace, in_body } state = closed;
        Keyword kind = Keyword::none;
        /// The line from the directive up to `{`, and the lines of the body.
        std::vector<Token> header, body;
        Location origin = nullptr;
        bool header_is_text = false;
    };

    struct Argument {
        Tokens tokens;
        /// The tokens were in `<` and `>`, which lie just outside them.
        bool bracketed = false;
        /// Instead of tokens: the name that `local` made.
        NameId local = 0;
    };
    struct Binding {
        enum Kind : uint8_t { single, per_group, local_per_group, counter } kind = single;
        NameId name = 0;
        uint32_t previous = 0;
        /// The argument for group n is `first + n * stride`, and a counter's value is `first + n`.
        uint32_t stride = 0;
        int64_t first = 0;
    };

    /// One expansion in progress. Its bindings and arguments go away with it.
    class Frame {
    public:
        Frame(Preprocessor& owner, std::string_view macro, const Line& call_line);
        Frame(const Frame&) = delete;
        ~Frame();

        Frame* const parent;
        std::string_view name;
        Line call;
        const size_t first_binding, first_argument;
        /// The label of a `struc`.
        const Token* label = nullptr;
        uint64_t groups = 1;

    private:
        Preprocessor& owner_;
        NestingGuard guard_;
    };
    /// As a group's number: all of them, in a `common` block.
    static constexpr uint64_t all_groups = ~uint64_t{0};

    // preprocessor.cpp
    void read_file(std::string_view text, std::string path);
    void apply_fixes(Line& line, std::vector<Token>& buffer);
    void process(Line line);
    const Token* step(Line& line);
    const Token* directive(Line& line, Keyword word);
    const Token* label(Line& line);
    void emit(Line line);
    void make_text(Line& line, Frame* frame);
    void report(Error error, Line& line);
    void report(Error error, std::string_view statement);
    [[gnu::always_inline]] bool is_constant(const Token& token) const {
        const Name& name = names_[name_of(token)];
        return name.constant || name.keyword == Keyword::file_name || name.keyword == Keyword::line_number;
    }
    void substitute(Tokens tokens, std::vector<Token>& result);
    void define(uint32_t Name::*kind, const Token& name, Tokens value);
    void include(Line& line);
    void remove_definitions(Cursor tokens, Keyword word);
    Tokens keep(Tokens tokens);
    Token make_token(std::string_view text);
    void count_expansion(size_t bytes, Location at);
    /// Numbers are looked up only if the source has defined one.
    [[gnu::always_inline]] NameId name_of(const Token& token) const {
        return numbers_are_names_ && token.kind == Token::number ? names_.find(token.text()) : token.name;
    }
    NameId name_to_define(const Token& token);
    NameId read_name(Cursor& tokens);

    // blocks.cpp
    const Token* open_block(Line& line, Keyword kind);
    const Token* collect(Line& line);
    void close_block();
    void define_macro(Cursor header, Keyword kind, Tokens body);
    Parameter read_parameter(Cursor& tokens);
    Argument read_argument(Cursor& tokens, const Parameter& parameter);
    void invoke(uint32_t macro, Line& line, const Token* label);
    bool bind_rept(Cursor header, Frame& frame);
    bool bind_iteration(Cursor header, Keyword kind, Frame& frame);
    bool bind_match(Cursor header, std::vector<Token>& subject);
    Wide read_count(Cursor& tokens);
    void unfold(Tokens tokens, std::vector<Token>& result);
    /// The link that holds the latest definition which is not being expanded. It holds 0 if there is none.
    [[gnu::always_inline]] uint32_t* usable_macro(NameId name, uint32_t Name::*kind) {
        uint32_t* link = &(names_[name].*kind);
        while (*link && macros_[*link].active)
            link = &macros_[*link].previous;
        return link;
    }

    // expansion.cpp
    void bind(Binding::Kind kind, NameId name, int64_t first, uint32_t stride = 0);
    void expand(Tokens body, Frame& frame);
    void expand_line(Tokens tokens, Location origin, uint64_t group, std::vector<Token>& buffer);
    void declare_locals(Cursor tokens, uint64_t group);
    bool append_binding(uint32_t binding, uint64_t group, std::vector<Token>& line);
    void append_argument(const Argument& argument, bool with_brackets, std::vector<Token>& line);
    void apply_operators(std::vector<Token>& line);
    Token joined(const Token& left, const Token& right);

    Assembler& as_;
    Sources& sources_;
    Names& names_;
    Compiler& compiler_;
    Parser& parser_;
    Program& program_;
    const SourceOptions& options_;
    Lexer lexer_;

    std::vector<Constant> constants_{1};
    std::deque<Macro> macros_{1};
    struct Postponed {
        Token directive;
        Tokens body;
    };
    std::vector<Postponed> postponed_;
    Definition definition_;
    std::vector<Binding> bindings_{1};
    std::vector<Argument> arguments_;
    /// Null while lines come from a file.
    Frame* frame_ = nullptr;
    /// Vectors that have room already, for the next expansion.
    std::vector<std::vector<Token>> spare_;

    std::vector<Token> substituted_;
    std::string text_;
    uint32_t line_number_ = 0;
    uint32_t depth_ = 0;
    uint64_t locals_ = 0, expanded_ = 0, turns_ = 0;
    bool has_fixes_ = false;
    bool numbers_are_names_ = false;

    /// A vector from `spare_`, which goes back there.
    class Buffer : public std::vector<Token> {
    public:
        explicit Buffer(Preprocessor& owner) : spare_(owner.spare_) {
            if (!spare_.empty()) {
                swap(spare_.back());
                spare_.pop_back();
            }
        }
        ~Buffer() {
            clear();
            spare_.emplace_back().swap(*this);
        }

    private:
        std::vector<std::vector<Token>>& spare_;
    };
};

} // namespace tenon::fasm
