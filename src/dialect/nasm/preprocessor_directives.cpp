// The table of the preprocessor's directives, and those that are about files, contexts, messages and settings.
#include "dialect/nasm/preprocessor.h"

#include "support/name_table.h"

#include <algorithm>

namespace tenon::nasm {

struct DirectiveTable {
    struct Row {
        std::string_view name;
        Preprocessor::Handler handler;
        bool any_case;
    };

    using P = Preprocessor;
    static constexpr Row rows[] = {
        {"%define", &P::define},
        {"%idefine", &P::define, true},
        {"%xdefine", &P::define_expanded},
        {"%ixdefine", &P::define_expanded, true},
        {"%assign", &P::assign},
        {"%iassign", &P::assign, true},
        {"%defalias", &P::define_alias},
        {"%idefalias", &P::define_alias, true},
        {"%defstr", &P::define_string},
        {"%idefstr", &P::define_string, true},
        {"%deftok", &P::define_tokens},
        {"%ideftok", &P::define_tokens, true},
        {"%strcat", &P::define_concatenation},
        {"%istrcat", &P::define_concatenation, true},
        {"%strlen", &P::define_length},
        {"%istrlen", &P::define_length, true},
        {"%substr", &P::define_substring},
        {"%isubstr", &P::define_substring, true},
        {"%pathsearch", &P::define_path},
        {"%ipathsearch", &P::define_path, true},
        {"%undef", &P::undefine},
        {"%undefalias", &P::undefine_alias},
        {"%unmacro", &P::remove_macro},
        {"%unimacro", &P::remove_macro, true},
        {"%aliases", &P::set_aliases},
        {"%clear", &P::clear},
        {"%rotate", &P::rotate},
        {"%exitrep", &P::exit_loop},
        {"%exitmacro", &P::exit_macro},
        {"%include", &P::include},
        {"%require", &P::require},
        {"%depend", &P::depend},
        {"%use", &P::use_package},
        {"%push", &P::push_context},
        {"%pop", &P::pop_context},
        {"%repl", &P::rename_context},
        {"%stacksize", &P::set_stack_size},
        {"%arg", &P::declare_arguments},
        {"%local", &P::declare_locals},
        {"%error", &P::user_error},
        {"%warning", &P::user_warning},
        {"%fatal", &P::user_fatal},
        {"%line", &P::set_line},
        {"%pragma", &P::pragma},
    };
};

namespace {

constexpr NameTable preprocessor_directive_table(DirectiveTable::rows);

// A Word remembers its row in `number`: counted upwards for a conditional, and downwards for a directive.
const DirectiveTable::Row& directive_of(const Word* family) { return DirectiveTable::rows[-family->number - 1]; }

} // namespace

bool Preprocessor::is_directive(Word* word) {
    Word* family = word->family;
    if (const auto* row = family->number ? nullptr : preprocessor_directive_table.find(family->text()))
        family->number = DirectiveTable::rows - row - 1;
    if (family->number < 0)
        return !family->definitions || tokens_.size() < 2 || tokens_[1] != words_.open; // `%strlen` is also a function.
    if (family->definitions)
        return false;
    NearestName nearest(word->text());
    for (const auto& row : DirectiveTable::rows)
        nearest.consider(row.name);
    for (std::string_view name : {"%macro", "%endmacro", "%rep", "%endrep", "%if", "%elif", "%else", "%endif"})
        nearest.consider(name);
    throw Error{{}, fmt::format("there is no preprocessor directive `{}`", word->text()), nearest.note()};
}

void Preprocessor::run_directive(TokenSpan tokens) {
    const auto& row = directive_of(tokens[0]->family);
    directive_any_case_ = row.any_case;
    (this->*row.handler)(tokens.subspan(1));
}

void Preprocessor::include(TokenSpan operands) {
    std::string name = string_of(operands);
    std::optional<std::string> path = sources_.search(name, settings_.include_folders, here());
    if (!path && settings_.tolerate_missing_files)
        return dependencies.push_back(name);
    if (!path)
        throw FatalError{{here(), fmt::format("cannot find `{}`", name), "name its folder with -I"}};
    std::string_view text = sources_.load(*path, here());
    if (bool& seen = included_[sources_.arena.copy(*path)]; std::exchange(seen, true))
        spend(2 * text.size() + 256);
    push_text(text, false);
}

void Preprocessor::require(TokenSpan operands) {
    std::optional<std::string> path = sources_.search(string_of(operands), settings_.include_folders, here());
    if (!path || !included_.find(*path))
        include(operands);
}

void Preprocessor::depend(TokenSpan operands) { dependencies.push_back(string_of(operands)); }

std::string Preprocessor::package_name(TokenSpan operands) {
    if (operands.empty() || (operands[0]->kind != Kind::identifier && operands[0]->kind != Kind::string))
        fail_expected("the name of a package", operands);
    std::string_view text = operands[0]->text();
    return to_lower(is_quote(text[0]) ? unquote(text) : text);
}

// The macro that says that a package is in use.
Word* Preprocessor::package_mark(std::string_view name) {
    std::string text = "__?USE_";
    for (char letter : name)
        text += static_cast<char>(letter - 'a' + 'A');
    return words_.word(text + "?__");
}

void Preprocessor::use_package(TokenSpan operands) {
    std::string name = package_name(operands);
    std::string_view text = macro_package(name);
    if (text.empty())
        throw Error{
            {}, fmt::format("there is no package `{}`", name), "there are altreg, fp, ifunc, masm and smartalign"};
    Token mark = package_mark(name);
    if (has_definition({&mark, 1}, false))
        return;
    define_as(mark.word(), {});
    std::string older_mark = fmt::format("__{}__", mark->text().substr(3, mark->size - 6));
    set_body(new_definition(words_.word(older_mark), false, 0, true), {&mark, 1});
    push_text(sources_.add(fmt::format("<{}>", name), text), true);
}

void Preprocessor::push_context(TokenSpan operands) {
    spend(sizeof(Context));
    contexts_.push_back({operands.empty() ? nullptr : take_name(operands), unique_prefix(next_id_++)});
}

void Preprocessor::pop_context(TokenSpan operands) {
    if (contexts_.empty())
        fail({}, "there is no context to pop");
    const Word* top = contexts_.back().name;
    if (const Word* name = operands.empty() ? nullptr : take_name(operands);
        name && (!top || top->family != name->family))
        fail({}, "the context on top is `{}`, not `{}`", top ? top->text() : "", name->text());
    contexts_.pop_back();
}

void Preprocessor::rename_context(TokenSpan operands) {
    if (contexts_.empty())
        fail({}, "there is no context to rename");
    contexts_.back().name = operands.empty() ? nullptr : take_name(operands);
}

Error Preprocessor::user_message(TokenSpan operands) {
    Tokens tokens = expanded(operands);
    bool is_string = tokens.size() == 1 && tokens[0]->kind == Kind::string;
    return {here(), is_string ? unquote(tokens[0]->text()) : spell(tokens)};
}

// `%line 12+1 file` says that this line is line 12. A C preprocessor's `# 12 "file"` says that of the next one.
void Preprocessor::set_line(TokenSpan operands) {
    if (operands.empty() || !operands[0]->has_value)
        fail_expected("a line number", operands);
    int64_t number = operands[0]->number, step = line_->text[0] != '#';
    operands = operands.subspan(1);
    if (operands.size() >= 2 && (operands[0]->op == Op::add || operands[0]->op == Op::subtract)) {
        step = operands[0]->op == Op::add && operands[1]->number;
        operands = operands.subspan(2);
    }
    if (settings_.ignore_line_directives || frames_.back().kind != FrameKind::file)
        return;
    std::string_view file = sources_.position(line_->text).value_or(SourcePosition()).file;
    if (!operands.empty())
        file = sources_.arena.copy(operands[0]->kind == Kind::string ? unquote(operands[0]->text()) : spell(operands));
    if (const char* end = std::strchr(line_->text, '\n'))
        sources_.set_line(end + 1, file, number + step);
}

void Preprocessor::pragma(TokenSpan operands) {
    Tokens tokens = expanded(operands);
    if (tokens.size() >= 2 && tokens[0]->family->text() == "preproc") {
        if (tokens[1]->family->text() == "sane_empty_expansion")
            legacy_empty_arguments_ = !is_switched_on(TokenSpan(tokens).subspan(2));
    } else if (!tokens.empty()) {
        tokens[0].add_space(true);
        tokens.insert(tokens.begin(), {Token(words_.word("[")), Token(words_.word("pragma"))});
        tokens.emplace_back(words_.word("]"));
        directive_output_ = output(tokens);
    }
}

bool Preprocessor::is_switched_on(TokenSpan setting) {
    if (setting.empty())
        return true;
    std::string_view word = setting[0]->family->text();
    if (word == "no" || word == "off" || word == "false")
        return false;
    return word == "yes" || word == "on" || word == "true" || evaluate_expanding(setting);
}

void Preprocessor::set_aliases(TokenSpan operands) { aliases_enabled_ = is_switched_on(operands); }

void Preprocessor::clear(TokenSpan operands) {
    enum : unsigned { definitions = 1, aliases = 2, macros = 4, in_contexts = 8 };
    static constexpr std::pair<std::string_view, unsigned> kinds[] = {
        {"global", 0},
        {"context", in_contexts},
        {"ctx", in_contexts},
        {"define", definitions},
        {"def", definitions},
        {"smacro", definitions},
        {"defalias", aliases},
        {"alias", aliases},
        {"salias", aliases},
        {"alldefine", definitions | aliases},
        {"alldef", definitions | aliases},
        {"macro", macros},
        {"mmacro", macros},
        {"all", definitions | aliases | macros},
    };
    unsigned chosen = 0;
    for (Token token : operands) {
        auto kind = std::find_if(std::begin(kinds), std::end(kinds),
                                 [&](const auto& row) { return row.first == token->family->text(); });
        if (kind == std::end(kinds))
            fail_expected("`global`, `context`, `define`, `defalias`, `alldefine`, `macro` or `all`", {&token, 1});
        chosen |= kind->second;
    }
    if (!(chosen & ~in_contexts))
        chosen |= definitions | aliases | macros;

    spend(words_.words().size());
    for (Word* word : words_.words()) {
        if (word->kind != Kind::identifier || word->text().starts_with("..@") != bool(chosen & in_contexts))
            continue;
        if (chosen & macros)
            word->macros = nullptr;
        for (Definition** link = &word->definitions; Definition* definition = *link;) {
            if (chosen & (definition->is_alias ? aliases : definitions))
                *link = definition->next;
            else
                link = &definition->next;
        }
    }
}

void Preprocessor::set_stack_size(TokenSpan operands) {
    static constexpr std::pair<std::string_view, StackFrame> models[] = {{"flat", {"ebp", 4, 8, 0}},
                                                                         {"flat64", {"rbp", 8, 16, 0}},
                                                                         {"large", {"bp", 2, 4, 0}},
                                                                         {"small", {"bp", 2, 6, 0}}};
    for (const auto& [name, frame] : models) {
        if (!operands.empty() && operands[0]->family->text() == name) {
            stack_ = frame;
            return;
        }
    }
    fail_expected("`flat`, `flat64`, `large` or `small`", operands);
}

// `name:size, ...` makes each name stand for an address in the stack frame.
void Preprocessor::declare_on_stack(TokenSpan operands, bool locals) {
    int64_t &offset = locals ? stack_.local_offset : stack_.argument_offset, before = offset;
    for (;; operands = operands.subspan(3)) {
        Word* name = take_name(operands);
        if (operands.size() < 2 || operands[0] != words_.colon)
            fail_expected("`:` and a size", operands);
        Tokens type = expanded(operands.subspan(1, 1));
        int64_t size = align_up(type.size() == 1 ? size_named(type[0]->text()) : 0, stack_.slot_size);
        if (!size)
            fail_expected("a size such as `dword`", type);
        offset += size;
        Tokens address;
        words_.tokenize(fmt::format("({}{:+}) ", stack_.pointer, locals ? -offset : offset - size), address);
        define_as(name, address);
        if (operands.size() < 3 || operands[2] != words_.comma)
            break;
    }
    if (locals) {
        Token total = words_.word("%$localsize");
        Tokens sum;
        append_number(sum, wrapping_add(evaluate_expanding({&total, 1}), offset - before));
        define_as(resolve_context(total.word()), sum);
    }
}

} // namespace tenon::nasm
