// Turns the tokens of numerical and logical expressions into a Program's steps.
#pragma once

#include "assembler/assembler.h"
#include "dialect/fasm/program.h"
#include "dialect/fasm/tokens.h"
#include "dialect/fasm/variables.h"

namespace tenon::fasm {

/// Whether the next token is a string that is not part of a calculation, and so may have any length.
bool is_lone_string(Cursor tokens);

/// Whether a target for fasmarm could take this for a register, though in fasmarm it is an ordinary name.
bool is_foreign_register(std::string_view name);

class Compiler {
public:
    Compiler(Assembler& assembler, Names& names, Variables& variables, Program& program)
        : as_(assembler), names_(names), variables_(variables), program_(program), steps_(program.steps) {}

    /// Reads as many tokens as make an expression.
    Code expression(Cursor& tokens) { return compile(tokens, 0); }
    /// Reads one number, name or bracketed expression, with any operators before it.
    Code term(Cursor& tokens) { return compile(tokens, term_priority); }
    Code constant(Wide value);
    /// The value of the latest code, if it is a plain number. That code is then dropped.
    std::optional<Wide> take_constant(Code code);
    void drop(Code code) { steps_.resize(code); }

    struct Condition {
        Code code = 0;
        /// Without code: the result, which `eq`, `eqtype` and `in` were enough to decide.
        bool result = false;
    };
    /// Takes all the tokens that are left.
    Condition condition(Cursor& tokens);

    /// Whether one operand surely ends before the next token, with no comma. There must be a token before that.
    bool starts_operand(const Cursor& tokens) const;

    /// The variable that a name stands for here.
    VariableId variable(const Token& name);
    /// The same for a label that is being defined, which changes the scope.
    VariableId new_label(const Token& name);
    /// No register if the token does not name one.
    Register register_of(const Token& token) {
        Name& name = names_[token.name];
        if (!name.register_looked_up && token.name) {
            if (names_.family == Family::x86 || !is_foreign_register(name.text()))
                name.reg = as_.encoder().find_register(name.text());
            name.register_looked_up = true;
        }
        return name.reg;
    }

    Scope scope;

private:
    static constexpr unsigned term_priority = 6;

    /// A piece of what `eq` and `eqtype` compare.
    struct Element;

    Code compile(Cursor& tokens, unsigned priority);
    Code finish(Code start);
    void binary(Cursor& tokens, unsigned priority);
    void unary(Cursor& tokens);
    void primary(Cursor& tokens);
    void number(Cursor& tokens);
    void push(Op op, Location at, uint32_t index = 0, uint8_t detail = 0);
    void push_number(Wide value);
    void push_operator(Op op, Location at, Code operands);
    bool starts_expression(const Cursor& tokens) const;
    void skip_expression(Cursor& tokens) const;
    VariableId take_from_register(const Token& token);
    VariableId anonymous(uint32_t number, const Token& spelling);

    std::optional<bool> logical(Cursor tokens);
    std::optional<bool> logical_value(Cursor tokens);
    void comparison(Cursor tokens);
    void definedness(Cursor& tokens, Op op);
    bool is_in_list(Cursor value, Cursor list);
    bool are_alike(Cursor left, Cursor right, bool by_type);
    Element element(Cursor& tokens);
    bool same_code(Code a, Code b) const;

    Assembler& as_;
    Names& names_;
    Variables& variables_;
    Program& program_;
    std::vector<Step>& steps_;
    std::vector<VariableId> anonymous_;
    std::string text_;
    uint32_t depth_ = 0;
    /// Off while expressions are compared by their form.
    bool folding_ = true;
};

} // namespace tenon::fasm
