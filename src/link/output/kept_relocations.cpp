// `--emit-relocs`: lists the objects' relocations in the output, as they were applied, for tools that move its code or
// data.
#include "link/layout/eh_frame.h"
#include "link/output/output.h"
#include "link/site.h"

#include <unordered_map>

namespace tenon::linker {
namespace {

class RelocationKeeper {
public:
    RelocationKeeper(Link& link, std::span<const Symbol* const> symbols) : link_(link) {
        numbers_.reserve(symbols.size());
        for (uint32_t i = 0; i < symbols.size(); ++i) {
            numbers_[symbols[i]] = i + 1;
            if (symbols[i]->name.empty() && symbols[i]->section && symbols[i]->file == &link.own)
                section_numbers_[symbols[i]->section->output] = i + 1;
        }
    }

    // Only writing a site tells what the target makes of it, so each is written once more, to bytes that are thrown
    // away.
    void write(const InputSection& section, uint8_t* out) const {
        std::vector<uint8_t> scratch(section.size + 1);
        for_each_kept_range(section, [&](size_t first, size_t last) {
            for (bool is_skipped = false; first < last; ++first) {
                uint64_t offset = section.relocations()[first].offset;
                Site site(link_, section, first, scratch.data(), section.address_at(offset) - section.address - offset);
                if (site.adapted && !is_skipped)
                    link_.target->adapt(site);
                out = link_.records().store(out, is_skipped ? Object::Relocation{site.place()} : as_applied(site));
                is_skipped = site.skips_next;
            }
        });
    }

private:
    Object::Relocation as_applied(const Site& site) const {
        const Symbol& symbol = *site.symbol;
        bool was_dropped =
            site.formula.referent == Referent::nothing && site.kind->formula.referent != Referent::nothing;
        uint32_t type = site.kind->formula.referent == Referent::dynamic ? site.type() : site.kind->type;
        if (!type || was_dropped || symbol.is_discarded())
            return {site.place()};
        if (auto found = numbers_.find(&symbol); found != numbers_.end())
            return {site.place(), type, found->second, site.addend};
        uint64_t address = symbol.address(site.addend);
        auto home = section_numbers_.find(symbol.section ? symbol.section->output : nullptr);
        if (home == section_numbers_.end())
            return {site.place(), type, 0, int64_t(address)};
        return {site.place(), type, home->second, int64_t(address - home->first->address)};
    }

    Link& link_;
    std::unordered_map<const Symbol*, uint32_t> numbers_;
    std::unordered_map<const OutputSection*, uint32_t> section_numbers_;
};

} // namespace

void add_kept_relocations(Link& link, const OutputSection& symbol_table, std::span<const Symbol* const> symbols) {
    auto keeper = std::make_shared<const RelocationKeeper>(link, symbols);
    for (const OutputSection* output : std::vector(link.outputs)) {
        if (!output->has_bytes() || !output->size)
            continue;
        OutputSection* table = nullptr;
        for (const InputSection* member : output->members) {
            size_t count = 0;
            for_each_kept_range(*member, [&](size_t first, size_t last) { count += last - first; });
            if (!count)
                continue;
            if (!table) {
                bool rela = link.explicit_addends;
                std::string_view name = link.text.copy(fmt::format("{}{}", rela ? ".rela" : ".rel", output->name));
                table = &add_trailing_section(link, name, rela ? SectionKind{SHT_RELA} : SectionKind{SHT_REL},
                                              link.word_size);
                table->flags = SHF_INFO_LINK;
                table->entry_size = link.records().relocation_size();
                table->linked_to = &symbol_table.anchor;
                table->applies_to = output;
            }
            add_member(link, *table, count * table->entry_size,
                       [keeper, member](uint8_t* out) { keeper->write(*member, out); });
        }
    }
}

} // namespace tenon::linker
