// Symbols that no input section defines: common ones, the script's, and the linker's own.
#include "link/input/inputs.h"
#include "link/passes.h"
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
    return symbol;
}

void refer_to_operands(Link& link, const Expression* expression) {
    if (!expression)
        return;
    if (expression->op == Expression::Op::symbol)
        link.inputs->resolver.refer_to(expression->name);
    for (const Expression* operand : expression->operands)
        refer_to_operands(link, operand);
}

void activate(Link& link, Command& command) {
    if (command.kind == Command::Kind::assign) {
        command.symbol = &link.symbols.intern(command.name);
        command.symbol->set_by_script = command.symbol->used = true;
    }
    refer_to_operands(link, command.value);
}

// Whether the value moves with the image. This must be known before there are addresses.
bool is_address(const Link& link, const Expression& expression) {
    using Op = Expression::Op;
    auto operand = [&](int index) {
        return expression.operands[index] && is_address(link, *expression.operands[index]);
    };
    switch (expression.op) {
    case Op::symbol: return link.symbols.find(expression.name)->section;
    case Op::dot:
    case Op::address_of:
    case Op::load_address_of:
    case Op::data_segment_align:
    case Op::data_segment_relro_end: return true;
    case Op::subtract: return operand(0) && !operand(1);
    case Op::choose: return operand(1) || operand(2);
    case Op::add:
    case Op::bit_and:
    case Op::bit_or:
    case Op::max:
    case Op::min:
    case Op::align:
    case Op::absolute:
    case Op::data_segment_end: return operand(0) || operand(1);
    default: return false;
    }
}

} // namespace

void activate_assignments(Link& link, std::vector<Command>& commands) {
    for_each_command(commands, [&](Command& command, OutputSection*) {
        if (!command.provide)
            activate(link, command);
        if (const OutputSection* section = command.section)
            for (const Expression* given : {section->address_given, section->load_address_given,
                                            section->alignment_given, section->input_alignment_given})
                refer_to_operands(link, given);
    });
}

bool activate_provisions(Link& link) {
    for (const MemoryRegion& region : link.script.regions)
        for (const Expression* given : {region.origin_given, region.length_given})
            refer_to_operands(link, given);
    bool changed = false;
    for_each_command(link.script.commands, [&](Command& command, OutputSection*) {
        if (command.provide && !command.symbol && is_open_to_definition(link.symbols.find(command.name))) {
            activate(link, command);
            changed = true;
        }
    });
    return changed;
}

bool is_linker_symbol(std::string_view name) {
    auto named = [&](const auto& row) { return row.name == name; };
    return name == got_symbol || name == tls_base_symbol || name.starts_with("__start_") ||
           name.starts_with("__stop_") || std::count(std::begin(header_symbols), std::end(header_symbols), name) ||
           std::any_of(std::begin(table_symbols), std::end(table_symbols), named) ||
           std::any_of(std::begin(boundary_symbols), std::end(boundary_symbols), named);
}

void allocate_commons(Link& link) {
    std::vector<Symbol*> commons;
    for (Symbol* symbol : link.symbols.all())
        if (symbol->kind == Symbol::Kind::common)
            commons.push_back(symbol);
    if (link.options.sort_common)
        std::stable_sort(commons.begin(), commons.end(), [](Symbol* a, Symbol* b) { return a->value > b->value; });
    for (Symbol* symbol : commons) {
        bool is_tls = symbol->type == SymbolType::per_thread;
        InputSection& section = link.make_section(
            is_tls ? ".tcommon" : "COMMON", SectionKind::zeros,
            SectionFlag::allocated | SectionFlag::writable | (is_tls ? SectionFlag::per_thread : 0), symbol->value);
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
        tables.uses_got = true;
    for (TableSymbol row : table_symbols)
        if (row.table == &Tables::frame_index ? link.options.eh_frame_header : link.is_dynamic)
            provide_hidden(link, row.name, tables.*row.table);
    for (std::string_view name : header_symbols)
        provide_hidden(link, name, &link.header);
    for (BoundarySymbol row : boundary_symbols)
        if (Symbol* symbol = provide_hidden(link, row.name, &link.header))
            link.boundaries.push_back({symbol, row.section, row.at_end});
    if (Symbol* symbol = provide_hidden(link, tls_base_symbol, &link.header)) {
        symbol->type = SymbolType::per_thread;
        link.tls_base = symbol;
    }

    // C can name the two ends of a section whose name is an identifier.
    for (const OutputSection* output : link.outputs) {
        if (output->inert || !std::all_of(output->name.begin(), output->name.end(), is_word_char))
            continue;
        for (bool at_end : {false, true}) {
            Symbol* symbol = link.symbols.find(fmt::format("__{}_{}", at_end ? "stop" : "start", output->name));
            if (is_open_to_definition(symbol)) {
                define_as_own(link, *symbol, &link.header, Visibility::non_preemptible);
                link.boundaries.push_back({symbol, output->name, at_end});
                decide_export(link, *symbol);
            }
        }
    }
}

void define_script_symbols(Link& link) {
    std::vector<std::pair<const Command*, bool>> assignments;
    for_each_command(link.script.commands, [&](Command& command, const OutputSection* inside) {
        if (command.provide && command.symbol && command.symbol->is_defined())
            command.symbol = nullptr; // An object that came later defines it after all.
        if (command.symbol)
            assignments.emplace_back(&command, inside && !link.script.sane_expressions);
    });
    for (auto [command, numbers_are_offsets] : assignments) {
        Symbol& symbol = *command->symbol;
        if (symbol.is_defined() && symbol.file) {
            link.overridden.emplace_back(&symbol, symbol);
            link.roots.push_back(&link.own_locals.emplace_back(symbol));
            link.own_locals.back().name = {};
        }
        define_as_own(link, symbol, nullptr, command->hidden ? Visibility::hidden : Visibility::normal);
        symbol.file = nullptr;
    }
    // Twice, for the symbols that are defined in terms of later ones.
    for (int round = 0; round < 2; ++round) {
        for (auto [command, numbers_are_offsets] : assignments) {
            bool is_offset = numbers_are_offsets && command->value->op != Expression::Op::absolute;
            command->symbol->section = is_offset || is_address(link, *command->value) ? &link.nowhere : nullptr;
            if (command->value->op == Expression::Op::symbol)
                command->symbol->type = link.symbols.find(command->value->name)->type;
        }
    }
}

} // namespace tenon::linker
