// Symbols that no input section defines: common ones, the script's, and the linker's own.
#include "link/input/inputs.h"
#include "link/layout/gnu_order.h"
#include "link/passes.h"
#include "link/script/evaluator.h"
#include "support/text.h"

#include <algorithm>

namespace tenon::linker {
namespace {

struct TableSymbol {
    std::string_view name;
    InputSection* Tables::*table;
};
constexpr TableSymbol table_symbols[] = {
    {"_DYNAMIC", &Tables::dynamic},
    {"_PROCEDURE_LINKAGE_TABLE_", &Tables::plt},
    {"__GNU_EH_FRAME_HDR", &Tables::frame_index},
};

struct BoundarySymbol {
    std::string_view name, section;
    bool at_end;
};
constexpr BoundarySymbol boundary_symbols[] = {
    {"__preinit_array_start", ".preinit_array", false}, {"__preinit_array_end", ".preinit_array", true},
    {"__init_array_start", ".init_array", false},       {"__init_array_end", ".init_array", true},
    {"__fini_array_start", ".fini_array", false},       {"__fini_array_end", ".fini_array", true},
    {"__rela_iplt_start", ".rela.iplt", false},         {"__rela_iplt_end", ".rela.iplt", true},
    {"__rel_iplt_start", ".rel.iplt", false},           {"__rel_iplt_end", ".rel.iplt", true},
};

constexpr std::string_view header_symbols[] = {"__ehdr_start", "__executable_start", "__dso_handle"};
constexpr std::string_view got_symbol = "_GLOBAL_OFFSET_TABLE_", tls_base_symbol = "_TLS_MODULE_BASE_";

// For GNU ld, the commons of a file are one section, which is aligned for the strictest of them.
void group_by_file(std::vector<Symbol*>& commons) {
    std::ranges::stable_sort(commons, {}, [](const Symbol* s) { return static_cast<ObjectFile*>(s->file)->order; });
    for (Symbol* first = nullptr; Symbol * symbol : commons) {
        first = first && first->file == symbol->file ? first : symbol;
        first->value = std::max(first->value, symbol->value);
    }
}

bool is_open_to_definition(const Symbol* symbol) {
    return symbol && !symbol->set_by_script && !symbol->is_defined() &&
           (symbol->used || (symbol->in_shared_library && symbol->is_undefined()));
}

void define_as_own(Link& link, Symbol& symbol, InputSection* section, Visibility visibility) {
    symbol.kind = Symbol::Kind::defined;
    symbol.file = &link.own;
    symbol.section = section;
    symbol.value = symbol.size = 0;
    symbol.binding = Binding::global;
    symbol.type = SymbolType::none;
    symbol.used = true;
    if (!symbol.is_hidden() && visibility != Visibility::normal)
        symbol.visibility = visibility, symbol.marks = 0;
}

Symbol* provide_hidden(Link& link, std::string_view name, InputSection* section) {
    Symbol* symbol = link.symbols.find(name);
    if (!is_open_to_definition(symbol) || !symbol->used)
        return nullptr;
    define_as_own(link, *symbol, section, Visibility::hidden);
    decide_export(link, *symbol);
    return symbol;
}

// Until the inputs are all read, it is too early to tell which way a choice goes. Says whether a name is new.
bool refer_to_operands(Link& link, const Expression* expression, bool follows_choices) {
    if (!expression)
        return false;
    if (expression->op == Expression::Op::symbol) {
        bool is_new = !std::exchange(link.script.mentioned[expression->name], true);
        if (is_new)
            link.inputs->resolver.refer_to(expression->name);
        return is_new;
    }
    if (expression->op == Expression::Op::choose) {
        const Expression* taken = follows_choices ? known_branch(link, *expression) : expression->operands[0];
        if (taken)
            return refer_to_operands(link, taken, follows_choices);
    }
    bool any = false;
    for (const Expression* operand : expression->operands)
        any |= refer_to_operands(link, operand, follows_choices);
    return any;
}

bool refer_to_operands(Link& link, const Command& command, bool follows_choices) {
    bool any = refer_to_operands(link, command.value, follows_choices);
    if (const OutputSection* section = command.section)
        for (const Expression* given : {section->address_given, section->load_address_given, section->alignment_given,
                                        section->input_alignment_given})
            any |= refer_to_operands(link, given, follows_choices);
    return any;
}

void activate(Link& link, Command& command) {
    command.symbol = &link.symbols.intern(command.name);
    command.symbol->set_by_script = command.symbol->used = true;
}

// The symbol that the expression is only another name for, or null.
const Symbol* aliased_symbol(Link& link, const Expression* expression) {
    while (expression && expression->op == Expression::Op::choose)
        expression = known_branch(link, *expression);
    return expression && expression->op == Expression::Op::symbol ? link.symbols.find(expression->name) : nullptr;
}

bool is_bound_name(std::string_view name) { return name.starts_with("__start_") || name.starts_with("__stop_"); }

// A PROVIDE of the bound of an input section is as visible as the linker's own definition would be.
void restrict_provided_bounds(Link& link, const std::vector<Symbol*>& bounds) {
    NameMap<bool> exists;
    auto section_of = [](const Symbol* bound) { return bound->name.substr(bound->name.find('_', 2) + 1); };
    for (const Symbol* bound : bounds)
        exists[section_of(bound)] = false;
    for (size_t i = 0; i < link.objects.size() && !bounds.empty(); ++i)
        for (const InputSection& section : link.objects[i]->sections)
            if (bool* wanted = section.live && !section.name().starts_with('.') ? exists.find(section.name()) : nullptr)
                *wanted = true;
    for (Symbol* bound : bounds)
        if (exists[section_of(bound)] && bound->visibility == Visibility::normal)
            bound->visibility = link.options.bounds_visibility;
}

// Whether the value moves with the image. This must be known before there are addresses.
bool is_address(Link& link, const Expression& expression) {
    using Op = Expression::Op;
    auto operand = [&](int index) {
        return expression.operands[index] && is_address(link, *expression.operands[index]);
    };
    switch (expression.op) {
    case Op::symbol: {
        const Symbol* symbol = link.symbols.find(expression.name);
        return symbol && symbol->section;
    }
    case Op::dot:
    case Op::align_dot:
    case Op::address_of:
    case Op::load_address_of:
    case Op::data_segment_align:
    case Op::data_segment_relro_end: return true;
    case Op::subtract: return operand(0) && !operand(1);
    case Op::choose: {
        const Expression* taken = known_branch(link, expression);
        return taken ? is_address(link, *taken) : operand(1) || operand(2);
    }
    case Op::add:
    case Op::bit_and:
    case Op::bit_or:
    case Op::max:
    case Op::min:
    case Op::align:
    case Op::absolute:
    case Op::segment_start:
    case Op::data_segment_end: return operand(0) || operand(1);
    default: return false;
    }
}

// The bounds of a section that was collected are null, and not those of another module's section.
void settle_collected_bounds(Link& link) {
    for (const ObjectFile* file : link.objects)
        for (const InputSection& section : file->sections)
            if (!section.live && section.has(SectionFlag::allocated) && !section.name().starts_with('.'))
                for (std::string_view prefix : {"__start_", "__stop_"})
                    if (Symbol* symbol = link.symbols.find(fmt::format("{}{}", prefix, section.name()));
                        symbol && symbol->is_absent())
                        symbol->preemptible = false;
}

} // namespace

void activate_assignments(Link& link, std::vector<Command>& commands) {
    for_each_command(commands, [&](Command& command, OutputSection*) {
        if (command.provide)
            return;
        if (command.kind == Command::Kind::assign)
            activate(link, command);
        refer_to_operands(link, command, false);
    });
}

bool activate_provisions(Link& link) {
    bool changed = false;
    for (const MemoryRegion& region : link.script.regions)
        for (const Expression* given : {region.origin_given, region.length_given})
            changed |= refer_to_operands(link, given, true);
    for_each_command(link.script.commands, [&](Command& command, OutputSection*) {
        if (command.provide && !command.symbol && is_open_to_definition(link.symbols.find(command.name))) {
            activate(link, command);
            changed = true;
        }
        if (!command.provide || command.symbol)
            changed |= refer_to_operands(link, command, true);
    });
    return changed;
}

bool is_linker_symbol(std::string_view name) {
    auto named = [&](const auto& row) { return row.name == name; };
    return name == got_symbol || name == tls_base_symbol || is_bound_name(name) ||
           std::count(std::begin(header_symbols), std::end(header_symbols), name) ||
           std::any_of(std::begin(table_symbols), std::end(table_symbols), named) ||
           std::any_of(std::begin(boundary_symbols), std::end(boundary_symbols), named);
}

void allocate_commons(Link& link) {
    std::vector<Symbol*> commons =
        symbols_where(link, [](const Symbol& symbol) { return symbol.kind == Symbol::Kind::common; });
    if (link.has_chosen_layout())
        sort_like_gnu(link, commons);
    if (LinkOptions::CommonOrder order = link.options.sort_common; order != LinkOptions::CommonOrder::input)
        std::ranges::stable_sort(commons, {}, [&](const Symbol* symbol) {
            return order == LinkOptions::CommonOrder::ascending ? symbol->value : -symbol->value;
        });
    if (link.has_chosen_layout())
        group_by_file(commons);
    for (Symbol* symbol : commons) {
        if (link.options.inhibit_common) {
            symbol->kind = Symbol::Kind::undefined;
            symbol->used_strongly = true;
            symbol->value = symbol->size = 0;
            continue;
        }
        bool is_tls = symbol->type == SymbolType::per_thread;
        bool is_large = static_cast<ObjectFile*>(symbol->file)->object.symbols[symbol->number].section ==
                        Object::Symbol::large_common;
        InputSection& section =
            link.make_section(is_tls     ? ".tcommon"
                              : is_large ? "LARGE_COMMON"
                                         : "COMMON",
                              SectionKind::zeros,
                              SectionFlag::allocated | SectionFlag::writable | (is_tls ? SectionFlag::per_thread : 0) |
                                  (is_large ? SectionFlag::large : 0),
                              symbol->value);
        section.file = static_cast<ObjectFile*>(symbol->file);
        section.size = symbol->size;
        section.marked = false;
        symbol->kind = Symbol::Kind::defined;
        symbol->section = &section;
        symbol->value = 0;
    }
}

void define_linker_symbols(Link& link) {
    Tables& tables = link.tables;
    if (provide_hidden(link, got_symbol, link.traits().got_header ? tables.got : tables.got_plt))
        tables.uses_got = link.traits().name_makes_got;
    for (TableSymbol row : table_symbols)
        if (row.table == &Tables::frame_index ? link.options.eh_frame_header : link.is_dynamic)
            provide_hidden(link, row.name, tables.*row.table);
    for (std::string_view name : header_symbols)
        provide_hidden(link, name, &link.header);
    for (BoundarySymbol row : boundary_symbols)
        if (Symbol* symbol = provide_hidden(link, row.name, &link.header))
            link.boundaries.push_back({symbol, row.section, row.at_end ? Boundary::Part::end : Boundary::Part::start});
    if (Symbol* symbol = provide_hidden(link, tls_base_symbol, &link.header)) {
        symbol->type = SymbolType::per_thread;
        link.tls_base = symbol;
    }
    define_section_bounds(link);
    if (link.is_dynamic && link.options.gc_sections && !link.options.gc_keeps_bounded)
        settle_collected_bounds(link);
}

void define_section_bounds(Link& link) {
    struct Row {
        std::string_view prefix;
        Boundary::Part part;
    };
    using enum Boundary::Part;
    static constexpr Row rows[] = {{"__start_", start}, {"__stop_", end}, {".startof.", start}, {".sizeof.", size}};
    for (const OutputSection* output : link.outputs) {
        // C can name the two ends of a section whose name is an identifier. The others are an assembler's operators.
        bool is_identifier = std::all_of(output->name.begin(), output->name.end(), is_word_char);
        for (auto [prefix, part] : rows) {
            bool is_operator = prefix[0] == '.';
            if ((is_operator ? link.is_relocatable() : !is_identifier) || (output->inert && !output->has_contents))
                continue;
            Symbol* symbol = link.symbols.find(fmt::format("{}{}", prefix, output->name));
            if (!is_open_to_definition(symbol))
                continue;
            define_as_own(link, *symbol, part == size ? nullptr : &link.header,
                          is_operator ? Visibility::hidden : link.options.bounds_visibility);
            if (is_operator)
                symbol->binding = Binding::local;
            link.boundaries.push_back({symbol, output->name, part});
            decide_export(link, *symbol);
        }
    }
}

void check_header_symbol(Link& link) {
    Symbol* symbol = link.symbols.find(header_symbols[0]);
    if (!symbol || symbol->section != &link.header || link.headers.size)
        return;
    if (symbol->used_strongly)
        throw Error{{},
                    fmt::format("`{}` is used, but the ELF header is not loaded", symbol->name),
                    "leave room for it before the first section, as with `. = 0x10000 + SIZEOF_HEADERS;`"};
    symbol->section = nullptr;
}

void define_script_symbols(Link& link) {
    std::vector<std::pair<const Command*, bool>> assignments;
    std::vector<Symbol*> provided_bounds;
    for_each_command(link.script.commands, [&](Command& command, const OutputSection* inside) {
        if (command.provide && command.symbol && command.symbol->is_defined())
            command.symbol = nullptr; // An object that came later defines it after all.
        if (command.symbol)
            assignments.emplace_back(&command, inside != nullptr);
        if (command.symbol && command.provide && is_bound_name(command.name))
            provided_bounds.push_back(command.symbol);
    });
    std::vector<const Symbol*> aliased;
    for (auto [command, is_inside] : assignments)
        aliased.push_back(aliased_symbol(link, command->value));
    for (auto [command, is_inside] : assignments) {
        Symbol& symbol = *command->symbol;
        SymbolType type = symbol.is_defined() ? symbol.type : SymbolType::none;
        // What the script replaces without reading, as with a function in ROM, can be collected.
        if (symbol.is_defined() && symbol.file)
            link.overridden[symbol.name] = symbol;
        if (symbol.is_defined() && symbol.file && link.script.mentioned.find(symbol.name)) {
            link.roots.push_back(&link.own_locals.emplace_back(symbol));
            link.own_locals.back().name = {};
        }
        define_as_own(link, symbol, nullptr, command->hidden ? Visibility::hidden : Visibility::normal);
        symbol.file = nullptr;
        symbol.type = type == SymbolType::function || type == SymbolType::data ? type : SymbolType::none;
    }
    restrict_provided_bounds(link, provided_bounds);
    // Twice, for the symbols that are defined in terms of later ones.
    for (int round = 0; round < 2; ++round) {
        for (size_t i = 0; i < assignments.size(); ++i) {
            auto [command, is_inside] = assignments[i];
            bool is_offset = is_inside && command->value->op != Expression::Op::absolute;
            command->symbol->section = is_offset || is_address(link, *command->value) ? &link.nowhere : nullptr;
            if (aliased[i]) {
                command->symbol->type = aliased[i]->type;
                command->symbol->marks = aliased[i]->marks;
            }
        }
    }
}

} // namespace tenon::linker
