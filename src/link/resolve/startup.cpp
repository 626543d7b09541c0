// Where a program starts, and what it takes to make a few lines of assembly into one that can call libc.
#include "link/input/inputs.h"
#include "link/layout/mapping_symbols.h"
#include "link/messages.h"
#include "link/passes.h"

#include <algorithm>
#include <cstdlib>

namespace tenon::linker {
namespace {

std::string_view named_entry(const Link& link) {
    return link.options.entry.empty() ? link.script.entry : link.options.entry;
}

std::optional<uint64_t> entry_number(const Link& link) {
    std::string text(named_entry(link));
    char* end = nullptr;
    uint64_t number = std::strtoull(text.c_str(), &end, 0);
    return !text.empty() && !*end ? std::optional(number) : std::nullopt;
}

// Without ceremony, a label need not be declared global to be the entry.
Symbol* find_label(const Link& link, std::string_view name) {
    if (Symbol* symbol = link.symbols.find(name); symbol && (symbol->is_defined() || symbol->set_by_script))
        return symbol;
    for (size_t i = 0; link.options.no_ceremony && i < link.objects.size(); ++i)
        for (Symbol& symbol : link.objects[i]->locals)
            if (symbol.name == name && symbol.section && link.objects[i]->archive.empty())
                return &symbol;
    return nullptr;
}

bool holds_instructions(const Link& link, const InputSection& section) {
    return section.live && section.is_code() && section.size && !link.target->is_literal_pool(section);
}

Symbol* first_global_code_label(const Link& link) {
    for (const ObjectFile* file : link.objects) {
        Symbol* first = nullptr;
        for (Symbol* symbol : std::span(file->symbols).subspan(file->object.first_global))
            if (symbol->file == file && symbol->section && holds_instructions(link, *symbol->section) &&
                symbol->type != SymbolType::data &&
                (!first || std::pair(symbol->section, symbol->value) < std::pair(first->section, first->value)))
                first = symbol;
        if (first)
            return first;
    }
    return nullptr;
}

Symbol* first_instruction(Link& link) {
    for (ObjectFile* file : link.objects)
        for (InputSection& section : file->sections)
            if (holds_instructions(link, section))
                return &link.make_local({}, section,
                                        link.traits().code_marker.empty() ? 0 : MappingSymbols::first_code(section));
    return nullptr;
}

// libc belongs to Linux programs, and not to firmware.
bool can_use_libc(const Link& link) {
    return link.options.no_ceremony && !link.is_flat() && !link.is_relocatable() && !link.script.replaces_default;
}

bool starts_at_main(const Link& link) {
    return !link.is_shared() && named_entry(link).empty() && !find_label(link, "_start") && find_label(link, "main");
}

std::vector<Symbol*> names_for_libraries(const Link& link) {
    std::vector<Symbol*> names = link.inputs->resolver.missing();
    std::erase_if(names, [](const Symbol* symbol) { return !symbol->file || is_linker_symbol(symbol->name); });
    return names;
}

// With no libc to look in, a misspelt name would pass for one of its functions. So only the source's word is taken.
std::vector<Symbol*> trusted_names(const Link& link) {
    std::vector<Symbol*> names = names_for_libraries(link);
    NameMap<bool> promised;
    for (const ObjectFile* file : link.objects)
        for (std::string_view name : file->promised_names)
            promised[name] = true;
    if (names.size() > 1 || !link.libraries.empty()) // A program that uses a library is made to end through this.
        promised["exit"] = true;
    std::erase_if(names, [&](const Symbol* symbol) { return !link.is_shared() && !promised.find(symbol->name); });
    return names;
}

Object read_startup_file(Link& link, std::string_view name) {
    std::optional<std::string> path = link.inputs->find_library(":" + std::string(name), true);
    if (!path)
        throw Error{{},
                    fmt::format("the C start-up file {} for {} is not installed", name, target_name(link.machine())),
                    "install the target's C library with its development files, or start at `_start` and link "
                    "dynamically"};
    link.result.files_read.push_back(*path);
    return read_elf_object(link.diagnostics.sources.load_binary(*path, nullptr), *path);
}

void add_compiler_file(Link& link, std::string_view name) {
    if (link.inputs->find_library(":" + std::string(name), true))
        link.inputs->add_object(read_startup_file(link, name));
}

// What the start-up code calls as `main`. A static libc works only after that code has run, so a program with an entry
// of its own is started through an adapter that undoes the call.
Symbol* stand_in_for_main(Link& link) {
    if (starts_at_main(link))
        return link.entry;
    const auto& adapter = link.traits().entry_adapter;
    Object object{"the entry adapter", link.machine(), link.objects[0]->object.flags};
    object.sections = {{},
                       {".text",
                        SectionKind::bytes,
                        0,
                        SectionFlag::allocated | SectionFlag::code,
                        4,
                        0,
                        adapter.code.size(),
                        adapter.code,
                        {&adapter.jump, 1}}};
    object.symbols = {{}, {}, {"__tenon_main", 0, adapter.code.size(), 1, Binding::local, SymbolType::function}};
    object.first_global = 3;
    ObjectFile& file = link.inputs->add_object(std::move(object));
    file.symbols[1] = link.entry;
    return file.symbols[2];
}

void add_startup_files(Link& link) {
    bool is_pie = link.is_position_independent(), is_static = link.options.is_static;
    Object start = read_startup_file(link, !is_pie ? "crt1.o" : is_static ? "rcrt1.o" : "Scrt1.o");
    if (!link.entry)
        fail({}, "a static program that uses libc must start at a label");
    Symbol* main = stand_in_for_main(link);
    size_t main_number = 0;
    for (size_t i = start.first_global; i < start.symbols.size(); ++i) {
        if (start.symbols[i].name == "main") {
            main_number = i;
            start.symbols[i].binding = Binding::weak;
        } else if (start.symbols[i].name == "_start" && find_label(link, "_start")) {
            start.symbols[i].name = "__libc_entry";
        }
    }
    size_t own_objects = link.objects.size();
    ObjectFile& file = link.inputs->add_object(std::move(start));
    if (main_number)
        file.symbols[main_number] = main;
    link.entry = find_label(link, link.symbols.find("__libc_entry") ? "__libc_entry" : "_start");
    link.inputs->add_object(read_startup_file(link, "crti.o"));
    add_compiler_file(link, is_pie ? "crtbeginS.o" : is_static ? "crtbeginT.o" : "crtbegin.o");
    std::rotate(link.objects.begin(), link.objects.begin() + own_objects, link.objects.end());
}

void add_libc(Link& link) {
    std::vector<LinkInput> group = {{LinkInput::Kind::start_group}};
    for (const char* name : {"c", "gcc", link.options.is_static ? "gcc_eh" : "gcc_s"})
        if (link.inputs->find_library(name, false))
            group.push_back(LinkInput::library(name));
    // Without the development files there is still the library itself.
    if (!link.inputs->find_library("c", false))
        group.push_back(LinkInput::library(link.options.is_static ? "c" : ":libc.so.6"));
    group.push_back({LinkInput::Kind::end_group});
    link.inputs->load(group);
}

} // namespace

// It is GNU ld's default script that names `_start`.
std::string_view default_entry(const Link& link) {
    return link.script.replaces_default && !link.options.no_ceremony ? "start" : "_start";
}

void choose_entry(Link& link) {
    std::string_view name = named_entry(link);
    if (!name.empty()) {
        link.entry = find_label(link, name);
        if (!link.entry && !entry_number(link) && !link.is_relocatable() && link.options.no_ceremony)
            link.diagnostics.error(undefined_symbol_error(link, link.symbols.intern(name), "the entry point"));
    } else if (!link.is_relocatable()) {
        link.entry = find_label(link, default_entry(link));
        if (!link.entry && link.options.no_ceremony && !link.is_shared()) {
            link.entry = can_use_libc(link) ? find_label(link, "main") : nullptr;
            link.entry = link.entry || link.is_flat() ? link.entry : first_global_code_label(link);
            link.entry = link.entry ? link.entry : first_instruction(link);
        }
    }
}

uint64_t entry_address(Link& link) {
    if (link.entry)
        return link.target->entry_address(*link.entry);
    if (std::optional<uint64_t> number = entry_number(link))
        return *number;
    OutputSection** text = link.outputs_by_name.find(".text");
    uint64_t address = text && !link.is_shared() && ((*text)->has_contents || !(*text)->inert) ? (*text)->address : 0;
    // A library needs no entry point, so only one from the command line is missed.
    std::string_view name = link.is_shared() ? std::string_view(link.options.entry) : named_entry(link);
    if (name.empty() && !link.is_shared() && !link.is_flat() && default_entry(link) == "_start")
        name = "_start";
    if (!name.empty())
        link.diagnostics.warning({{}, fmt::format("there is no `{}`, so the program starts at {:#x}", name, address)});
    return address;
}

bool needs_libc(Link& link) {
    auto is_imported = [](const Symbol* symbol) {
        return symbol->kind == Symbol::Kind::shared && symbol->used_strongly;
    };
    auto is_from_libc = [](const ObjectFile* file) { return file->archive.ends_with("/libc.a"); };
    return can_use_libc(link) && (starts_at_main(link) || !names_for_libraries(link).empty() ||
                                  std::any_of(link.symbols.all().begin(), link.symbols.all().end(), is_imported) ||
                                  std::any_of(link.objects.begin(), link.objects.end(), is_from_libc));
}

void add_startup_and_libc(Link& link, const std::vector<std::string_view>& absent) {
    bool wanted = needs_libc(link);
    bool has_startup = wanted && !link.is_shared() && (starts_at_main(link) || link.options.is_static);
    bool installed =
        wanted && (link.inputs->find_library("c", false) || link.inputs->find_library(":libc.so.6", false));
    if (wanted && !installed && !has_startup && !link.options.is_static) {
        link.lacks_libc = true;
        for (std::string_view name : absent)
            if (name != "libc.so.6")
                link.inputs->add_trusted_library(name, {});
        return link.inputs->add_trusted_library("libc.so.6", trusted_names(link));
    }
    // What no library was needed for is no fault.
    for (size_t i = 0; i < absent.size() && (wanted || !names_for_libraries(link).empty()); ++i)
        link.diagnostics.error({{}, fmt::format("cannot find the library {}", absent[i]), "add its folder with `-L`"});
    if (!wanted)
        return;
    if (has_startup)
        add_startup_files(link);
    add_libc(link);
    if (has_startup) {
        link.inputs->search_all_archives();
        add_compiler_file(link, link.is_position_independent() ? "crtendS.o" : "crtend.o");
        link.inputs->add_object(read_startup_file(link, "crtn.o"));
    }
}

} // namespace tenon::linker
