// Reads an object that holds bytecode: as a stand-in if a plugin takes it, and otherwise as it is.
#include "link/input/input_files.h"
#include "link/lto/lto.h"

#include <algorithm>

namespace tenon::linker {
namespace {

bool is_slim(const ObjectFile& file) {
    return std::ranges::any_of(file.object.symbols,
                               [](const Object::Symbol& symbol) { return symbol.name == slim_object_mark; });
}

[[noreturn]] void refuse_bytecode(const Link& link, std::string_view file) {
    throw Error{{},
                fmt::format("{} holds only bytecode for link-time optimisation, and no machine code", file),
                link.lto ? "the plugin did not take it: link it as a plain file, with the compiler that made it"
                         : "link it through its compiler, as in `gcc -flto -B\"$(tenon prefix)\"`, or compile it "
                           "without `-flto`"};
}

Object::Symbol stand_in_symbol(const BytecodeSymbol& given, uint32_t section) {
    using Kind = BytecodeSymbol::Kind;
    using Type = BytecodeSymbol::Type;
    constexpr Visibility visibilities[] = {Visibility::normal, Visibility::non_preemptible, Visibility::internal,
                                           Visibility::hidden};
    bool is_common = given.kind == Kind::common;
    return {given.name,
            is_common,
            given.size,
            given.is_reference() ? Object::Symbol::undefined
            : is_common          ? Object::Symbol::common
                                 : section,
            given.kind == Kind::weak_definition || given.kind == Kind::weak_reference ? Binding::weak : Binding::global,
            given.is_reference()                    ? SymbolType::none
            : is_common || given.type == Type::data ? SymbolType::data
            : given.type == Type::function          ? SymbolType::function
                                                    : SymbolType::none,
            visibilities[size_t(given.visibility) % std::size(visibilities)]};
}

// Its globals are the bytecode's symbols, in order. Each group has an empty section, and one more serves the rest.
void fill_stand_in(Object& object, const Bytecode& bytecode) {
    constexpr Object::Section plain{"bytecode", SectionKind::bytes, 0, SectionFlag::allocated};
    object.sections = {{}, plain};
    object.symbols = {{}};
    NameMap<uint32_t> sections;
    sections[""] = 1;
    for (const BytecodeSymbol& symbol : bytecode.symbols) {
        if (symbol.is_reference() || sections.find(symbol.group))
            continue;
        uint32_t section = sections[symbol.group] = object.sections.size();
        object.sections.push_back(plain);
        object.sections.back().flags |= SectionFlag::grouped;
        object.groups.push_back({uint32_t(object.symbols.size()), true, {section}});
        object.symbols.push_back({symbol.group, 0, 0, section});
    }
    object.first_global = object.symbols.size();
    for (const BytecodeSymbol& symbol : bytecode.symbols) {
        Object::Symbol& added = object.symbols.emplace_back(stand_in_symbol(symbol, sections[symbol.group]));
        if (!added.value) // Two names at one place would pass for aliases.
            added.value = symbol.is_reference() ? 0 : object.symbols.size();
    }
}

// Not, for instance, the debug information that gcc puts beside the bytecode of a partial link.
bool is_plain_code(const ObjectFile* file) {
    auto is_loaded = [](const InputSection& section) {
        return section.live && section.size && section.has(SectionFlag::allocated);
    };
    auto needs_no_section = [&](const Object::Symbol& symbol) {
        return symbol.binding != Binding::local && symbol.section >= file->sections.size();
    };
    return !file->has_bytecode && (std::ranges::any_of(file->sections, is_loaded) ||
                                   std::ranges::any_of(file->object.symbols, needs_no_section));
}

} // namespace

std::unique_ptr<ObjectFile> read_bytecode(const Link& link, std::unique_ptr<ObjectFile> file, const std::string& name,
                                          const FilePart& part) {
    bool has_machine_code = file && !is_slim(*file);
    const Bytecode* bytecode = link.lto ? link.lto->claim(part, has_machine_code) : nullptr;
    if (!bytecode) {
        if (!has_machine_code && !(file && link.is_relocatable()))
            refuse_bytecode(link, name);
        return file;
    }
    Object object{name, file ? file->object.target : link.options.target.value_or(link.options.default_target)};
    fill_stand_in(object, *bytecode);
    file = prepare_object(link, std::move(object));
    file->bytecode = bytecode;
    return file;
}

// A later link would compile the bytecode, and forget whatever else the file holds.
void settle_kept_bytecode(Link& link) {
    if (std::ranges::none_of(link.objects, &ObjectFile::has_bytecode) ||
        std::ranges::none_of(link.objects, is_plain_code))
        return;
    for (ObjectFile* file : link.objects) {
        if (file->has_bytecode && is_slim(*file))
            refuse_bytecode(link, file->name);
        for (InputSection& section : file->sections)
            section.live &= !is_bytecode_section(section.name());
    }
}

} // namespace tenon::linker
