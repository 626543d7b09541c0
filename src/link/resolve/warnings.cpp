// Warnings that inputs ask for. `.gnu.warning` speaks whenever its object is linked, and `.gnu.warning.NAME` when
// another object uses NAME. That is how libc objects to `gets`, and to `dlopen` in a static program.
#include "link/messages.h"
#include "link/passes.h"

#include <algorithm>
#include <unordered_map>

namespace tenon::linker {
namespace {

void warn_of_use(Link& link, const ObjectFile& file, uint32_t number, std::string_view text) {
    std::string message = fmt::format("`{}`: {}", display_name(link, *file.symbols[number]), text);
    for (const InputSection& section : file.sections)
        for (const Object::Relocation& relocation : section.relocations())
            if (relocation.symbol == number && section.live)
                return link.report({&section, relocation.offset, std::move(message), {}, nullptr, true});
    link.diagnostics.warning({{}, fmt::format("{}: {}", file.name, message)});
}

} // namespace

void give_requested_warnings(Link& link) {
    std::unordered_map<const Symbol*, std::string_view> texts;
    for (const ObjectFile* file : link.objects) {
        for (const LinkWarning& warning : file->warnings) {
            if (warning.symbol.empty())
                link.diagnostics.warning({{}, fmt::format("{}: {}", file->name, warning.text)});
            else if (const Symbol* symbol = link.symbols.find(warning.symbol); symbol && symbol->used_strongly)
                texts.emplace(symbol, warning.text);
        }
    }
    for (const SharedFile* file : link.libraries)
        for (const LinkWarning& warning : file->library.warnings)
            if (const Symbol* symbol = link.symbols.find(warning.symbol);
                symbol && symbol->used && symbol->file == file)
                texts.emplace(symbol, warning.text);
    // Each is given once, at the first use.
    for (const ObjectFile* file : link.objects) {
        for (uint32_t i = file->object.first_global; i < file->symbols.size() && !texts.empty(); ++i) {
            auto found = file->object.symbols[i].section ? texts.end() : texts.find(file->symbols[i]);
            if (found != texts.end())
                warn_of_use(link, *file, i, texts.extract(found).mapped());
        }
    }
}

} // namespace tenon::linker
