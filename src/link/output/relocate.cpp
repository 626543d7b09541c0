// Copies input sections to the output, and applies their relocations by the rows of the target's table.
#include "link/messages.h"
#include "link/site.h"

#include <algorithm>

namespace tenon::linker {
namespace {

bool has_room(const Site& site, int64_t distance, uint64_t size) {
    uint64_t at = site.offset + site.shift + distance;
    return at <= site.section.size && size <= site.section.size - at;
}

// A mode bit that both the function and the addend have counts once.
int64_t addend_for_sum(const Site& site) {
    bool is_doubled = site.addend & site.symbol->value & 1 && site.symbol->type == SymbolType::function &&
                      site.link.traits().functions_have_mode_bit;
    return site.addend - is_doubled;
}

[[gnu::always_inline]] inline uint64_t referent_of(const Site& site) {
    const Link& link = site.link;
    const Symbol& symbol = *site.symbol;
    switch (site.formula.referent) {
    case Referent::symbol:
    case Referent::plt_entry:
        return site.formula.referent == Referent::symbol ? symbol.address(addend_for_sum(site))
                                                         : link.call_address(symbol, addend_for_sum(site));
    case Referent::got: return link.got_address() + site.addend;
    case Referent::size: return symbol.size + site.addend;
    case Referent::tp_offset: {
        // In a library, the loader adds the offset of the module's block.
        uint64_t origin = link.is_shared() ? link.tls_start : link.thread_pointer;
        return symbol.address(site.addend) - (symbol.section ? origin : 0);
    }
    case Referent::dtp_offset: return symbol.address(site.addend) - link.tls_start - link.traits().dtp_bias;
    case Referent::tls_ld_entry: return link.got_word(link.tables.tls_module_slot) + site.addend;
    case Referent::got_entry:
    case Referent::tls_ie_entry:
    case Referent::tls_gd_entry:
    case Referent::tls_desc_entry: {
        AlteredEntry entry = site.entry();
        return link.got_entry(entry) + site.addend - entry.addend;
    }
    default: return 0;
    }
}

[[gnu::always_inline]] inline int64_t value_of(const Site& site) {
    const Link& link = site.link;
    // The loader adds to what is there. A size that has an addend of its own would not fit.
    if (site.symbol->preemptible && type_for_loader(site)) [[unlikely]]
        return link.explicit_addends && site.formula.referent == Referent::size ? 0 : site.addend;
    uint64_t target = referent_of(site);
    uint64_t got = site.formula.origin >= Origin::got ? link.got_address() : 0;
    int64_t value = from_origin(site.formula.origin, target, site.place(), got);
    return link.word_size == 4 ? int32_t(value) : value;
}

[[gnu::cold, gnu::noinline]] void report_misfit(Site& site, int64_t result) {
    bool is_distance = site.formula.origin != Origin::zero;
    site.refuse(fmt::format("{} does not fit: the {} {}", site.describe(), is_distance ? "distance" : "value",
                            site.kind->explain_misfit(result)));
}

inline void apply_site(Site& site) {
    if (site.formula.referent == Referent::nothing)
        return;
    if (!has_room(site, 0, site.width)) [[unlikely]]
        fail_relocation(site.link, site.section, site.index);
    int64_t result = site.result ? *site.result : value_of(site);
    if (!site.kind->apply(site.out + site.offset + site.shift, result)) [[unlikely]]
        report_misfit(site, result);
}

// Debug information describes code that was dropped too.
[[gnu::noinline]] void refer_to_discarded(Site& site) {
    const InputSection* twin = kept_twin(site.link, *site.symbol->section);
    site.result = twin ? twin->address_at(site.symbol->value + site.addend) : value_for_discarded(site);
}

// Gives the index of the next relocation.
inline size_t relocate_one(Link& link, const InputSection& section, uint8_t* out, size_t index, int64_t shift) {
    Site site(link, section, index, out, shift);
    if (site.adapted)
        link.target->adapt(site);
    if (site.symbol->is_discarded()) [[unlikely]]
        refer_to_discarded(site);
    apply_site(site);
    return index + 1 + site.skips_next;
}

// Nearly all the relocations of a program with debug information are plain words in its debug sections.
[[gnu::flatten]] void relocate_unloaded(Link& link, const InputSection& section, uint8_t* out) {
    std::span<const Object::Relocation> relocations = section.relocations();
    std::span<Symbol* const> symbols = section.file->symbols;
    std::span<const RelocationPlan> plans = link.plans;
    const uint64_t size = section.size;
    const bool explicit_addends = link.explicit_addends;
    for (size_t i = 0; i < relocations.size();) {
        const Object::Relocation& relocation = relocations[i];
        unsigned width = relocation.type < plans.size() ? plans[relocation.type].address_size : 0;
        if (width && relocation.symbol < symbols.size() && relocation.offset < size &&
            size - relocation.offset >= width && !symbols[relocation.symbol]->is_discarded() &&
            symbols[relocation.symbol]->type != SymbolType::function) [[likely]] {
            uint8_t* place = out + relocation.offset;
            uint64_t value =
                symbols[relocation.symbol]->address(explicit_addends ? relocation.addend : load<int32_t>(place));
            if (width == 8 || value <= INT32_MAX) [[likely]] {
                store_sized(place, value, width);
                ++i;
                continue;
            }
        }
        i = relocate_one(link, section, out, i, 0);
    }
}

} // namespace

int64_t Site::compute() const { return value_of(*this); }

void Site::patch(int64_t distance, std::initializer_list<uint8_t> bytes) const {
    if (!out)
        return;
    if (!has_room(*this, distance, bytes.size()))
        fail_relocation(link, section, index);
    std::copy(bytes.begin(), bytes.end(), out + (offset + shift + distance));
}

void Site::patch(int64_t distance, uint64_t word, unsigned size) const {
    if (!out)
        return;
    if (!has_room(*this, distance, size))
        fail_relocation(link, section, index);
    store_sized(out + (offset + shift + distance), word, size);
}

void Site::refuse(std::string message, std::string note) {
    link.report({&section, section.relocations()[index].offset, std::move(message), std::move(note)});
    drop();
}

std::string Site::describe() const {
    return fmt::format("{} to `{}`", link.kind(type()).name, display_name(link, *symbol));
}

void fail_corrupt(const InputSection& section, std::string_view what) {
    fail({}, "{} is corrupt: in `{}`, {}", section.file->name, section.name(), what);
}

[[gnu::noinline]] void fail_relocation(const Link& link, const InputSection& section, size_t index) {
    const Object::Relocation& relocation = section.relocations()[index];
    if (relocation.type >= link.plans.size() || !link.plans[relocation.type].kind)
        fail({}, "{} has a relocation of type {} in `{}`, which tenon does not know for {}", section.file->name,
             relocation.type, section.name(), target_name(link.machine()));
    fail_corrupt(section, relocation.symbol >= section.file->symbols.size()
                              ? "a relocation names a symbol that the file does not have"
                              : "a relocation lies past the end");
}

[[gnu::flatten]] void relocate(Link& link, const InputSection& section, uint8_t* out, size_t first, size_t last,
                               int64_t shift) {
    while (first < last)
        first = relocate_one(link, section, out, first, shift);
}

void write_unedited(Link& link, const InputSection& section, uint8_t* out) {
    if (section.bytes().empty())
        return void(std::memset(out, 0, section.size));
    std::memcpy(out, section.bytes().data(), section.size);
    if (section.output->is_allocated())
        relocate(link, section, out, 0, section.relocations().size());
    else
        relocate_unloaded(link, section, out);
}

void write_section(Link& link, const InputSection& section, uint8_t* out) {
    if (!section.size)
        return;
    section.contents ? section.contents->write(link, section, out) : write_unedited(link, section, out);
    if (!link.options.apply_dynamic_relocations) [[unlikely]]
        clear_loaded_words(link, section, out);
}

void insert(const Link& link, uint32_t type, uint8_t* place, int64_t value) {
    value = link.word_size == 4 ? int32_t(value) : value;
    if (!link.kind(type).apply(place, value))
        fail({}, "code that the linker adds cannot reach its goal: the distance {}",
             link.kind(type).explain_misfit(value));
}

void put_words(uint8_t* out, std::initializer_list<uint32_t> words) {
    std::memcpy(out, words.begin(), 4 * words.size());
}

void sort_relocations(InputSection& section) {
    auto by_offset = [](const Object::Relocation& a, const Object::Relocation& b) { return a.offset < b.offset; };
    if (std::is_sorted(section.relocations().begin(), section.relocations().end(), by_offset))
        return;
    std::vector<Object::Relocation> sorted(section.relocations().begin(), section.relocations().end());
    std::stable_sort(sorted.begin(), sorted.end(), by_offset);
    section.header->relocations = section.file->keep(std::move(sorted));
}

size_t first_relocation_at(const InputSection& section, uint64_t offset) {
    std::span<const Object::Relocation> all = section.relocations();
    return std::partition_point(all.begin(), all.end(),
                                [&](const Object::Relocation& r) { return r.offset < offset; }) -
           all.begin();
}

} // namespace tenon::linker
