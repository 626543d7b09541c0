#include "assembler/shortcut_check.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace tenon {
namespace {

std::string describe_symbol(const Object::Symbol& symbol) {
    return fmt::format("`{}` (section {}, value {:#x}, size {}, binding {}, type {}, visibility {}, marks {})",
                       symbol.name, symbol.section, symbol.value, symbol.size, int(symbol.binding), int(symbol.type),
                       int(symbol.visibility), symbol.marks);
}

} // namespace

// An observer may add statements of its own, and it turns the line cache off anyway.
bool ShortcutCheck::is_wanted(const Assembler& assembler) {
    const char* setting = std::getenv("TENON_CHECK_SHORTCUTS");
    return setting && *setting && !assembler.is_observed();
}

void ShortcutCheck::begin(Assembler& assembler, const std::function<void(Assembler&)>& read) {
    Diagnostics& diagnostics = assembler.diagnostics;
    auto check = std::make_unique<ShortcutCheck>();
    check->start_ = diagnostics.mark();
    size_t printed = diagnostics.output.size();

    AssemblerOptions options = assembler.options;
    options.shortcuts = false;
    Assembler general(options, assembler.encoder_factory(), diagnostics);
    Object object;
    diagnostics.attempt([&] {
        read(general);
        object = general.finish();
    });
    check->expected_ = check->describe(object, diagnostics);
    diagnostics.rewind(check->start_);
    diagnostics.output.resize(printed);
    assembler.check_ = std::move(check);
}

Object ShortcutCheck::finish(Assembler& assembler) const {
    Object object = assembler.lay_out_and_build();
    Description found = describe(object, assembler.diagnostics);
    auto [ours, theirs] = std::ranges::mismatch(found, expected_);
    if (ours == found.end() && theirs == expected_.end())
        return object;
    std::string message = fmt::format("tenon: a shortcut changed the result\n   with: {}\nwithout: {}\n",
                                      ours == found.end() ? "" : *ours, theirs == expected_.end() ? "" : *theirs);
    std::fputs(message.c_str(), stderr);
    std::abort();
}

ShortcutCheck::Description ShortcutCheck::describe(const Object& object, const Diagnostics& diagnostics) const {
    constexpr size_t bytes_in_row = 32;
    Description rows;
    std::vector<Diagnostic> messages = diagnostics.render();
    for (size_t i = start_.entries; i < messages.size(); ++i)
        rows.push_back(messages[i].text);
    if (diagnostics.error_count() != start_.errors)
        return rows;
    rows.push_back(fmt::format("flags {:#x}, {} groups", object.flags, object.groups.size()));
    for (const Object::Section& section : object.sections) {
        rows.push_back(fmt::format("section {}: size {}, alignment {}", section.name, section.size, section.alignment));
        for (size_t at = 0; at < section.bytes.size(); ++at) {
            if (at % bytes_in_row == 0)
                rows.push_back(fmt::format("{}+{:#x}: ", section.name, at));
            for (int digit : {section.bytes[at] >> 4, section.bytes[at] & 15})
                rows.back() += "0123456789abcdef"[digit];
        }
        for (const Object::Relocation& entry : section.relocations)
            rows.push_back(fmt::format("{}+{:#x}: relocation {} to {} {:+}", section.name, entry.offset, entry.type,
                                       describe_symbol(object.symbols[entry.symbol]), entry.addend));
    }
    for (const Object::Symbol& symbol : object.symbols)
        if (symbol.type != SymbolType::file) // A command may add one after the source.
            rows.push_back(describe_symbol(symbol));
    return rows;
}

} // namespace tenon
