// A program that compares the addresses of two things must find them different, so such things cannot be folded.
#include "link/passes.h"
#include "link/site.h"
#include "support/byte_reader.h"

#include <algorithm>

namespace tenon::linker {
namespace {

void keep_unique(const Symbol& symbol) {
    if (symbol.section)
        std::atomic_ref(symbol.section->marked).store(true, std::memory_order_relaxed);
}

void note_significant(const Link& link, const Symbol& symbol) {
    if (symbol.section &&
        (symbol.section->is_code() ? link.options.folding == LinkOptions::Folding::safe : !link.options.folds_data))
        keep_unique(symbol);
}

// Without a table from the compiler, whatever is not just called or unwound through may have its address compared.
void survey_relocations(Link& link, const InputSection& section) {
    if (!section.live || !section.has(SectionFlag::allocated) || section.header->link ||
        section.role != InputSection::Role::plain)
        return;
    bool lists_handlers = section.name().starts_with(".gcc_except_table");
    for (size_t i = 0; i < section.relocations().size(); ++i) {
        Site site(link, section, i);
        const Symbol& symbol = *site.symbol;
        bool is_call =
            section.is_code() && site.formula.referent == Referent::plt_entry && site.formula.origin != Origin::zero;
        bool is_inner_label =
            symbol.section == &section &&
            (lists_handlers || (section.is_code() && symbol.type == SymbolType::none && symbol.value));
        bool is_handler = lists_handlers && symbol.section && symbol.section->is_code();
        if (!is_call && !is_inner_label && !is_handler)
            note_significant(link, symbol);
    }
}

void survey_addresses(Link& link, const ObjectFile& file) {
    auto table = std::find_if(file.sections.begin(), file.sections.end(), [](const InputSection& section) {
        return section.header->type == SectionKind::significant_addresses;
    });
    if (table == file.sections.end()) {
        for (const InputSection& section : file.sections)
            survey_relocations(link, section);
        // Within its own section, the address of a local function can be taken with no relocation.
        for (const Symbol& symbol : file.locals)
            if (symbol.type == SymbolType::function)
                note_significant(link, symbol);
    } else {
        for (ByteReader numbers(table->bytes()); !numbers.at_end();) {
            uint64_t number = numbers.uleb();
            if (number >= file.symbols.size())
                fail_corrupt(*table, "an entry names a symbol that the file does not have");
            note_significant(link, *file.symbols[number]);
        }
    }
    for (const Symbol* symbol : file.symbols)
        if (symbol->file == &file && symbol->exported)
            note_significant(link, *symbol);
}

} // namespace

void mark_significant_addresses(Link& link) {
    link.workers.for_each(link.objects, [](ObjectFile* file) {
        for (InputSection& section : file->sections)
            section.marked = false;
    });
    link.workers.for_each(link.objects, [&](const ObjectFile* file) { survey_addresses(link, *file); });
    // A script may do anything with the addresses that it reads.
    for (const Symbol* symbol : link.roots)
        keep_unique(*symbol);
    for (const std::string& name : link.options.unique_symbols) {
        if (const Symbol* symbol = link.symbols.find(name); symbol && symbol->is_defined())
            keep_unique(*symbol);
        else
            link.diagnostics.warning({{}, fmt::format("`--keep-unique` names `{}`, which is no global symbol", name)});
    }
}

} // namespace tenon::linker
