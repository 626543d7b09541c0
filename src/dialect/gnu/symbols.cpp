// Directives that define symbols, or say something about them.
#include "dialect/gnu/parser.h"

#include <algorithm>

namespace tenon::gnu {
namespace {

constexpr std::pair<std::string_view, SymbolType> symbol_types[] = {
    {"function", SymbolType::function},
    {"object", SymbolType::data},
    {"gnu_unique_object", SymbolType::data},
    {"notype", SymbolType::none},
    {"tls_object", SymbolType::per_thread},
    {"common", SymbolType::data},
    {"gnu_indirect_function", SymbolType::indirect_function},
    {"STT_FUNC", SymbolType::function},
    {"STT_OBJECT", SymbolType::data},
    {"STT_NOTYPE", SymbolType::none},
    {"STT_TLS", SymbolType::per_thread},
    {"STT_COMMON", SymbolType::data},
    {"STT_GNU_IFUNC", SymbolType::indirect_function},
    {"0", SymbolType::none},
    {"1", SymbolType::data},
    {"2", SymbolType::function},
    {"5", SymbolType::data},
    {"6", SymbolType::per_thread},
    {"10", SymbolType::indirect_function},
};

} // namespace

// A name for a register is the target's business. False if the name is to be a symbol.
bool Parser::assign_register(std::string_view name, Scanner& text) {
    const Encoder& encoder = as_.encoder();
    if (Scanner ahead = text; !encoder.read_register(ahead) || !ahead.done()) {
        if (Scanner old(name); encoder.words != Encoder::Words::symbols && encoder.read_register(old))
            as_.target_directive(".register_alias", name);
        return false;
    }
    if (SymbolId id = as_.find_symbol(name)) {
        if (as_[id].kind == SymbolKind::label)
            fail(name, "`{}` is already defined", name);
        if (!as_[id].is_defined() && as_[id].flags & Symbol::used)
            fail(name, "`{}` has been used as a symbol; make it a register before that", name);
    }
    return as_.target_directive(".register_alias", fmt::format("{}, {}", name, text.rest()));
}

void Parser::assign(std::string_view name, Scanner& text, Assignment assignment) {
    if (name == ".")
        return org(text, 0);
    if (assign_register(name, text))
        return;
    if (assignment == as_text)
        return expressions_.define_as_text(name, text);
    SymbolId id = as_.symbol(name);
    as_.assign(id, expression(text), assignment == again, name);
}

void Parser::set(Scanner& text, int assignment) {
    std::string_view name = expressions_.symbol_name(text);
    text.expect(',');
    assign(name, text, static_cast<Assignment>(assignment));
}

void Parser::binding(Scanner& text, int which) {
    auto binding = static_cast<Binding>(which);
    do {
        SymbolId id = read_symbol(text);
        // Nothing undoes `.weak`, and `.globl` does not undo a unique binding.
        if (as_[id].binding != Binding::weak && (binding != Binding::global || as_[id].binding == Binding::local))
            as_.set_binding(id, binding);
    } while (text.accept(',') && !text.done());
}

void Parser::visibility(Scanner& text, int visibility) {
    do {
        as_[read_symbol(text)].visibility = static_cast<Visibility>(visibility);
    } while (text.accept(',') && !text.done());
}

void Parser::type(Scanner& text, int) {
    SymbolId id = read_symbol(text);
    text.accept(',');
    bool quoted = text.accept('"');
    if (!quoted && !text.accept('@') && !text.accept('%'))
        text.accept('#');
    std::string_view name = text.word();
    if (name.empty())
        text.fail_expected("a type, such as `%function`");
    if (quoted)
        text.expect('"');
    auto known = std::find_if(std::begin(symbol_types), std::end(symbol_types),
                              [&](const auto& row) { return row.first == name; });
    if (known == std::end(symbol_types)) {
        NearestName nearest(name);
        for (const auto& row : symbol_types)
            nearest.consider(row.first);
        throw Error{name, fmt::format("there is no symbol type `{}`", name), nearest.note()};
    }
    // The special kinds of function and object are not undone by the plain ones.
    SymbolType& type = as_[id].type;
    if (!(type == SymbolType::indirect_function && known->second == SymbolType::function) &&
        !(type == SymbolType::per_thread && known->second == SymbolType::data))
        type = known->second;
    if (name == "gnu_unique_object")
        as_.set_binding(id, Binding::unique);
}

void Parser::size(Scanner& text, int) {
    SymbolId id = read_symbol(text);
    text.expect(',');
    Location start = text.location();
    as_.set_size(id, expression(text), start);
}

void Parser::common(Scanner& text, int kind) {
    std::string_view name = expressions_.symbol_name(text);
    text.accept(',');
    uint64_t size = constant_in(text, "the size", 0, as_.address_size() == 4 ? UINT32_MAX : INT64_MAX);
    Location alignment_start = text.accept(',') ? text.location() : nullptr;
    uint64_t alignment = alignment_start ? constant_in(text, "the alignment", 0, INT64_MAX) : 0;
    bool large = kind == large_common && as_.address_size() == 8;

    SymbolId id = as_.undefine(as_.symbol(name));
    if (kind == local_common && !alignment)
        alignment = std::bit_floor(std::min<uint64_t>(size, 8));
    if (kind == local_common || (as_[id].binding == Binding::local && (as_[id].flags & Symbol::binding_given))) {
        if (alignment && !std::has_single_bit(alignment))
            fail(alignment_start, "the alignment {} is not a power of two", alignment);
        return reserve_local(name, size, std::max<uint64_t>(alignment, 1), large);
    }
    as_.common(id, size, alignment ? alignment : std::bit_ceil(std::min<uint64_t>(size, 16)), name);
    if (kind == thread_common)
        as_[id].type = SymbolType::per_thread;
    if (large)
        as_[id].flags |= Symbol::large;
}

void Parser::reserve_local(std::string_view name, uint64_t size, uint64_t alignment, bool large) {
    SymbolId id = as_.symbol(name);
    if (as_[id].kind != SymbolKind::undefined)
        fail(name, "`{}` is already defined", name);
    // After whatever the source puts in `.bss` itself.
    in_section(standard_section(large ? ".lbss" : ".bss", as_.encoder().traits.standard_sections), 1, [&] {
        as_.align({alignment}, name.data());
        as_.label(id, name);
        as_.fill(static_cast<int64_t>(size), 1, 0, name.data());
    });
    as_[id].type = SymbolType::data;
    as_.set_size(id, static_cast<int64_t>(size), name.data());
}

void Parser::symver(Scanner& text, int) {
    SymbolId id = read_symbol(text);
    text.expect(',');
    Location start = text.location();
    std::string_view name = expressions_.symbol_name(text);
    if (*start != '"') {
        // Where `@` starts a comment, the statement was cut short there, but its line is still behind it.
        const char* stop = text.at;
        while (*stop == '@' || is_name_char(*stop))
            ++stop;
        name = {start, static_cast<size_t>(stop - start)};
        if (stop > text.end)
            for (text.end = stop; *text.end == ',' || is_word_char(*text.end) || is_space(*text.end);)
                ++text.end;
        text.at = stop;
    }
    if (name.find('@') == name.npos)
        fail(name, "expected a name with a version, as in `{}@VERSION`", name);
    Unversioned original = Unversioned::kept;
    if (text.accept(',')) {
        original = text.accept_name("hidden")  ? Unversioned::hidden
                   : text.accept_name("local") ? Unversioned::local
                                               : Unversioned::removed;
        if (original == Unversioned::removed && !text.accept_name("remove"))
            text.fail_expected("`local`, `hidden` or `remove`");
    }
    as_.symbol_version(id, name, original, start);
}

void Parser::weakref(Scanner& text, int) {
    std::string_view name = expressions_.symbol_name(text);
    text.expect(',');
    SymbolId alias = as_.undefine(as_.symbol(name)), target = read_symbol(text);
    if (as_[alias].kind == SymbolKind::undefined)
        as_[alias].flags |= Symbol::temporary | Symbol::transparent;
    as_.assign(alias, Value::of(target), false, name);
    as_[target].flags |= Symbol::weak_reference;
    expressions_.redirect(alias, target);
    weak_references_.emplace_back(alias, target);
}

// A name is weak only if all its uses were through `.weakref`.
void Parser::settle_weak_references() {
    for (auto [alias, target] : weak_references_)
        if (as_[target].flags & (Symbol::used | Symbol::binding_given))
            as_[target].flags &= ~Symbol::weak_reference;
    for (auto [alias, target] : weak_references_)
        as_[target].flags |= as_[alias].flags & Symbol::used;
}

} // namespace tenon::gnu
