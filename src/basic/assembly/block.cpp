#include "basic/assembly/block.h"

#include "basic/language/compiler.h"
#include "support/arena.h"
#include "support/name_table.h"

#include <algorithm>

namespace tenon::basic {
namespace {

using ItemKind = BlockItem::Kind;

struct BlockDirective {
    std::string_view name;
    ItemKind kind;
    uint8_t size = 0;
};

// clang-format off
constexpr BlockDirective block_directives[] = {
    {"EQUB", ItemKind::integer, 1}, {"EQUW", ItemKind::integer, 2}, {"EQUD", ItemKind::integer, 4}, {"EQUQ", ItemKind::integer, 8},
    {"DCB",  ItemKind::integer, 1}, {"DCW",  ItemKind::integer, 2}, {"DCD",  ItemKind::integer, 4}, {"DCQ",  ItemKind::integer, 8},
    {"EQUFS", ItemKind::real, 4},   {"EQUFD", ItemKind::real, 8},   {"EQUS", ItemKind::string},
    {"ALIGN", ItemKind::align},     {"OPT", ItemKind::option},      {"SAVE", ItemKind::save},
};
// clang-format on

constexpr NameTable block_directive_table(block_directives);
constexpr std::string_view segment_registers[] = {"cs", "ds", "es", "fs", "gs", "ss"};
constexpr NameTable segment_register_table(segment_registers);

// Whether the `:` at `colon` belongs to an operand, as in `#:lo12:name` and `fs:[0]`. Gives how much of it does.
size_t operand_colon(std::string_view text, size_t colon) {
    std::string_view before = trim(text.substr(0, colon)), after = text.substr(colon + 1);
    size_t name = std::find_if_not(after.begin(), after.end(), is_word_char) - after.begin();
    if ((before.ends_with(',') || before.ends_with('#')) && name > 0 && after.substr(name).starts_with(':'))
        return name + 2;
    bool after_segment =
        colon >= 3 && !is_name_char(text[colon - 3]) && segment_register_table.find(text.substr(colon - 2, 2));
    return after_segment && !after.empty() && (after[0] == '[' || after[0] == '&' || is_digit(after[0]));
}

// The length of the text before the first of `stops` that is outside all brackets and strings.
size_t length_before(std::string_view text, std::string_view stops) {
    size_t depth = 0;
    for (size_t i = 0; i < text.size(); ++i) {
        char c = text[i];
        if (c == '"')
            i = std::min(text.find('"', i + 1), text.size());
        else if (size_t size = c == ':' ? operand_colon(text, i) : 0)
            i += size - 1;
        else if (c == '\\' || c == ';' || (depth == 0 && stops.find(c) != stops.npos))
            return i;
        else if (c == '[' || c == '{' || c == '(')
            ++depth;
        else if (c == ']' || c == '}' || c == ')')
            depth -= depth > 0;
    }
    return text.size();
}

std::string masked_copy(std::string_view source) {
    std::string masked(source);
    bool in_string = false;
    for (size_t i = 0; i < source.size(); ++i) {
        char c = source[i];
        in_string ^= c == '"';
        if ((in_string && c != '"') || c == '`' || ((c == '%' || c == '$') && i > 0 && is_word_char(source[i - 1])))
            masked[i] = '_';
    }
    return masked;
}

class BlockReader {
public:
    BlockReader(Compiler& compiler, Block& block) : text_(compiler), block_(block), unit_(compiler.unit) {}

    void read() {
        block_.line = &text_.line();
        block_.text = text_.rest().substr(0, 1);
        char closer = *text_.at++ == '[' ? ']' : '}';
        block_.target = closer == ']' ? Target::aarch64 : Target::riscv64;
        while (!text_.accept(closer)) {
            if (text_.done() || text_.peek() == '\\' || text_.peek() == ';') {
                if (!text_.continue_on_next_line())
                    throw BasicError{
                        Fault::assembly, fmt::format("This block has no closing `{}`", closer), {}, {}, block_};
            } else if (text_.peek() == ']' || text_.peek() == '}') {
                text_.fail_expected(Fault::assembly, closer == ']' ? "`]`" : "`}`");
            } else if (text_.peek() == '.') {
                label();
            } else if (!text_.accept(':')) {
                statement();
            }
        }
        place_literals();
    }

private:
    BlockItem& add(ItemKind kind, Site site, std::string_view source = {}) {
        BlockItem& item = block_.items.emplace_back();
        static_cast<Site&>(item) = site;
        item.kind = kind;
        item.unit = &unit_;
        item.source = source;
        if (kind == ItemKind::instruction)
            item.masked = unit_.arena.copy(masked_copy(source));
        return item;
    }

    void add_label(Site site, Variable& variable) {
        add(ItemKind::label, site).variable = &variable;
        variable.is_label = true;
        // Outside blocks, a keyword stays one.
        if (!is_keyword(variable.name))
            text_.in.variables.declare(variable);
        block_.labels.insert(&variable);
        unit_.first_setters.try_emplace({block_.scope, &variable}, block_.index);
    }

    void label() {
        Location dot = text_.at++;
        std::string_view name = text_.peek_name();
        if (name.empty() || name.data() != dot + 1 || name.ends_with('$'))
            text_.fail_expected(Fault::assembly, "the name of a numeric variable");
        if (Location after = name.data() + name.size(); after < text_.end && *after == '(') {
            Assignable* element = text_.target().assignable;
            add(ItemKind::label, {&text_.line(), text_.since(dot)}).element = element;
            return;
        }
        text_.skip(name);
        add_label({&text_.line(), text_.since(dot)}, text_.in.variables[name]);
    }

    void statement() {
        std::string_view rest = text_.rest(), source = trim(rest.substr(0, length_before(rest, ":]}")));
        text_.skip(source);
        Site site{&text_.line(), source};
        size_t letters = std::find_if_not(source.begin(), source.end(), is_letter) - source.begin();
        std::string_view word = source.substr(0, letters), operands = trim(source.substr(letters));
        const BlockDirective* directive = block_directive_table.find(word);
        bool is_option = directive && directive->kind == ItemKind::option;
        if (is_macro_call(is_option ? operands : source, is_option)) {
            block_.has_macros = true;
            add(ItemKind::macro, site, is_option ? operands : source);
        } else if (equal_ignoring_case(word, "TARGET")) {
            choose_target(operands);
        } else if (equal_ignoring_case(source, "LTORG")) {
            place_literals();
        } else if (!directive) {
            instruction(site);
        } else if (directive->size || directive->kind == ItemKind::string) {
            for (size_t start = 0, size; start <= operands.size(); start += size + 1) {
                size = length_before(operands.substr(start), ",");
                std::string_view value = operands.substr(start, size);
                add(directive->kind, start ? Site{site.line, trim(value)} : site, value).size = directive->size;
            }
        } else {
            add(directive->kind, site, operands);
        }
    }

    // Upper-case mnemonics such as FNEG and FNMADD start with FN too, so without OPT a call needs its brackets.
    static bool is_macro_call(std::string_view source, bool after_opt) {
        Lexer lexer(source);
        lexer.takes_dots = false;
        if (!lexer.accept_keyword("FN") || !is_word_char(lexer.peek()))
            return false;
        lexer.routine_name();
        if (lexer.done())
            return after_opt || std::any_of(source.begin(), source.end(), [](char c) { return c >= 'a'; });
        return *lexer.at == '(' && length_before(lexer.rest().substr(1), ")") + 2 == lexer.rest().size();
    }

    void choose_target(std::string_view name) {
        std::optional<Target> target = find_target(to_lower(name));
        if (!target)
            throw BasicError{Fault::assembly, fmt::format("There is no target `{}`", name),
                             "the targets are aarch64, arm, i386, riscv32, riscv64, x86_64 and xtensa", name};
        if (block_.has_instructions || block_.has_macros)
            fault_at(name, Fault::assembly, "TARGET must come before the block's instructions");
        block_.target = *target;
        block_.names_target = true;
    }

    // `LDR X0,=value` becomes a load from a hidden label. So a literal is data like any other, and can wait for a
    // label in a later block.
    void instruction(Site site) {
        block_.has_instructions = true;
        std::string mnemonic = mnemonic_of(site.text);
        size_t comma = length_before(site.text, ",");
        Lexer operand(site.text.substr(std::min(comma + 1, site.text.size())));
        if (mnemonic.find("ldr") > 1 || !operand.accept('=')) {
            add(ItemKind::instruction, site, site.text);
            return;
        }
        char bank = to_lower(Lexer(site.text.substr(mnemonic.size())).peek());
        if (bank == 'q' || bank == 'b' || bank == 'h')
            fault_at(site.text, Fault::assembly,
                     "A literal has 4 or 8 bytes; use EQUB or EQUQ and a label for this one");
        Variable& label = hidden_label();
        add(ItemKind::instruction, site,
            unit_.arena.copy(fmt::format("{},{}", site.text.substr(0, comma), label.name)));
        bool is_float = bank == 'd' || (bank == 's' && mnemonic != "ldr") || (bank == 's' && !block_.names_target);
        literals_.push_back({{site.line, operand.rest()},
                             &label,
                             is_float ? ItemKind::literal : ItemKind::integer,
                             uint8_t((bank == 'x' && mnemonic != "ldrsw") || bank == 'd' ? 8 : 4)});
    }

    Variable& hidden_label() { return text_.in.variables[fmt::format("`{}_{}", block_.index, hidden_labels_++)]; }

    void place_literals() {
        if (literals_.empty())
            return;
        Site site = literals_.back().site;
        // The next block continues after the pool, so code that can reach it must jump over it.
        const BlockItem& last = block_.items.back();
        std::string ending = last.kind == ItemKind::instruction ? mnemonic_of(last.source) : "";
        Variable* past =
            ending == "ret" || ending == "b" || ending == "br" || ending == "bx" ? nullptr : &hidden_label();
        Site unlisted{site.line, site.text.substr(0, 0)};
        if (past)
            add(ItemKind::instruction, unlisted, unit_.arena.copy(fmt::format("B {}", past->name)));
        for (const Literal& literal : std::exchange(literals_, {})) {
            add(ItemKind::align, unlisted, literal.size == 8 ? "8" : "4");
            add_label(unlisted, *literal.label);
            add(literal.kind, literal.site, literal.site.text).size = literal.size;
        }
        if (past)
            add_label(unlisted, *past);
    }

    struct Literal {
        Site site;
        Variable* label;
        ItemKind kind;
        uint8_t size;
    };

    Compiler& text_;
    Block& block_;
    Unit& unit_;
    std::vector<Literal> literals_;
    size_t hidden_labels_ = 0;
};

} // namespace

std::string mnemonic_of(std::string_view instruction) {
    auto end = std::find_if_not(instruction.begin(), instruction.end(), is_name_char);
    return to_lower(instruction.substr(0, end - instruction.begin()));
}

void read_block(Compiler& compiler, Block& block) {
    block.unit = &compiler.unit;
    block.index = block.unit->blocks.size();
    block.unit->blocks.push_back(&block);
    BlockReader(compiler, block).read();
}

} // namespace tenon::basic
