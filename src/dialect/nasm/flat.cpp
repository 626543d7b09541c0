// `-f bin`. Labels are relocatable while the source is assembled, as they are in NASM, whose choice of encodings
// depends on that. Here the sections get their addresses, and the relocations are applied.
#include "dialect/nasm/nasm.h"
#include "object/flat_image.h"

#include <algorithm>
#include <list>

namespace tenon::nasm {
namespace {

constexpr uint64_t default_flat_alignment = 4;

struct FlatSection : Placement {
    std::string_view name;
    uint64_t size = 0;
    bool has_bytes = false;
    std::list<FlatSection*>::iterator entry;
    /// For the first and the last of sections that follow each other in the file: the other of the two.
    FlatSection* other_end = nullptr;
    bool is_followed = false;
    /// The sections that follow this one in memory.
    std::vector<FlatSection*> virtual_followers;
    std::vector<uint8_t> bytes;
};

class FlatLayout {
public:
    FlatLayout(Assembler& assembler, const Object& object, const Outcome& outcome)
        : as_(assembler), object_(object), outcome_(outcome), by_id_(object.sections.size()) {
        sections_.reserve(outcome.placements.size());
        for (const Placement& placement : outcome.placements) {
            const Object::Section& contents = object.sections[placement.section];
            FlatSection& section = sections_.emplace_back(
                FlatSection{placement, contents.name, contents.size, contents.type != SectionKind::zeros});
            by_name_[section.name] = by_id_[placement.section] = &section;
        }
    }

    FlatImage build() {
        std::vector<FlatSection*> in_file = order_in_file();
        FlatImage image;
        image.origin = place_in_file(in_file);
        place_in_memory(in_file);
        std::vector<ImageChunk> chunks;
        for (FlatSection* section : in_file) {
            relocate(*section);
            chunks.push_back({*section->start, section->bytes, section->name});
        }
        std::erase_if(chunks, [](const ImageChunk& chunk) { return chunk.bytes.empty(); });
        // The file starts at the origin, even if the first section does not.
        static constexpr uint8_t zero[1] = {};
        if (!chunks.empty() && chunks[0].address > image.origin)
            chunks.push_back({image.origin, zero, "the origin"});
        image.bytes = flat_binary(chunks, as_.options.limits);
        image.places.resize(by_id_.size());
        for (const FlatSection& section : sections_)
            image.places[section.section] = {*section.virtual_start, *section.start - image.origin};
        if (!outcome_.map_destination.empty())
            image.map = map(image.origin);
        return image;
    }

private:
    FlatSection& named(std::string_view name) {
        FlatSection** found = by_name_.find(name);
        if (!found)
            fail(name, "there is no section `{}`", name);
        return **found;
    }

    // A section that follows another takes along those after it that have no place of their own.
    std::list<FlatSection*> order_by_followers() {
        std::list<FlatSection*> order;
        for (FlatSection& section : sections_)
            if (section.has_bytes)
                section.entry = order.insert(order.end(), section.other_end = &section);
        for (FlatSection& section : sections_) {
            if (!section.has_bytes || section.follows.empty())
                continue;
            FlatSection& leader = named(section.follows);
            if (!leader.has_bytes)
                fail(section.follows, "section `{}` has no bytes in the file to follow", leader.name);
            if (std::exchange(leader.is_followed, true) || section.other_end == &leader)
                fail(section.follows,
                     "section `{}` cannot come right after `{}`: another must too, or they follow each other in a "
                     "circle",
                     section.name, section.follows);
            FlatSection *first = leader.other_end, *last = section.other_end;
            if (std::next(leader.entry) != section.entry) {
                auto end = std::next(last->entry);
                while (end != order.end() && *end != first && !(*end)->start &&
                       ((*end)->follows.empty() || (*end)->follows == (*std::prev(end))->name))
                    end = std::next((*end)->other_end->entry);
                order.splice(std::next(leader.entry), order, section.entry, end);
            }
            first->other_end = last;
            last->other_end = first;
        }
        return order;
    }

    // A section with a `start` leads a run of those that come after it, and the runs go by address.
    std::vector<FlatSection*> order_in_file() {
        std::vector<std::pair<uint64_t, FlatSection*>> runs;
        uint64_t run_start = outcome_.origin.value_or(0);
        for (FlatSection* section : order_by_followers())
            runs.emplace_back(run_start = section->start.value_or(run_start), section);
        std::stable_sort(runs.begin(), runs.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
        std::vector<FlatSection*> order;
        for (const auto& run : runs)
            order.push_back(run.second);
        return order;
    }

    // Gives the origin.
    uint64_t place_in_file(const std::vector<FlatSection*>& order) {
        uint64_t origin = outcome_.origin.value_or(order.empty() ? 0 : order[0]->start.value_or(0)), end = origin;
        const FlatSection* previous = nullptr;
        for (FlatSection* section : order) {
            uint64_t alignment = section->alignment    ? section->alignment
                                 : section == order[0] ? 1
                                                       : default_flat_alignment;
            if (!section->start)
                section->start = align_up(end, alignment);
            if (section->virtual_alignment && !section->virtual_start && section->virtually_follows.empty())
                section->virtual_start =
                    align_up(section == order[0] ? *section->start : end, section->virtual_alignment);
            if (*section->start < origin)
                fail(section->declared_at, "section `{}` starts at {:#x}, before the origin {:#x}", section->name,
                     *section->start, origin);
            if (*section->start < end && section->size && previous)
                fail(section->declared_at, "section `{}` starts at {:#x}, but `{}` goes on to {:#x}", section->name,
                     *section->start, previous->name, end);
            if (section->size || *section->start > end)
                end = *section->start + section->size;
            previous = section->size ? section : previous;
        }
        return origin;
    }

    // The section that this one follows in memory, if the source gives it no address.
    FlatSection* virtual_leader(FlatSection& section, const std::vector<FlatSection*>& in_file) {
        if (!section.virtually_follows.empty())
            return &named(section.virtually_follows);
        if (section.virtual_start || section.has_bytes)
            return nullptr;
        if (!section.follows.empty())
            return &named(section.follows);
        if (section.name != ".bss" && &section != sections_.data())
            return &section - 1;
        return in_file.empty() ? nullptr : in_file.back();
    }

    void place_in_memory(const std::vector<FlatSection*>& in_file) {
        std::vector<FlatSection*> placed;
        for (FlatSection& section : sections_) {
            if (!section.has_bytes && !section.virtual_start)
                section.virtual_start = section.start;
            if (FlatSection* leader = virtual_leader(section, in_file)) {
                leader->virtual_followers.push_back(&section);
                continue;
            }
            if (!section.virtual_start)
                section.virtual_start =
                    section.has_bytes ? *section.start : after(outcome_.origin.value_or(0), section);
            placed.push_back(&section);
        }
        for (size_t i = 0; i < placed.size(); ++i) {
            const FlatSection& leader = *placed[i];
            for (FlatSection* follower : leader.virtual_followers) {
                follower->virtual_start = after(*leader.virtual_start + leader.size, *follower);
                placed.push_back(follower);
            }
        }
        for (FlatSection& section : sections_) {
            if (!section.virtual_start)
                fail(section.declared_at, "sections follow each other in a circle");
            section.start = section.has_bytes ? section.start : section.virtual_start;
        }
    }

    static uint64_t after(uint64_t end, const FlatSection& section) {
        uint64_t alignment =
            section.virtual_alignment || section.has_bytes ? section.virtual_alignment : section.alignment;
        return align_up(end, alignment ? alignment : default_flat_alignment);
    }

    uint64_t address_of(const Object::Symbol& symbol) {
        if (symbol.section != Object::Symbol::undefined || symbol.name.empty())
            return symbol.value +
                   (symbol.section && symbol.section < by_id_.size() ? *by_id_[symbol.section]->virtual_start : 0);
        // `section.NAME.start`, as the source spells it.
        std::string_view name = as_[as_.find_symbol(symbol.name)].name();
        size_t begin = name.find('.') + 1;
        const FlatSection& section = named(name.substr(begin, name.rfind('.') - begin));
        return name.ends_with(".vstart") ? *section.virtual_start : *section.start;
    }

    void relocate(FlatSection& section) {
        const Object::Section& contents = object_.sections[section.section];
        section.bytes.assign(contents.bytes.begin(), contents.bytes.end());
        for (const Object::Relocation& relocation : contents.relocations) {
            const RelocationKind& kind = (*as_.encoder().traits.relocations)[relocation.type];
            uint8_t* field = section.bytes.data() + relocation.offset;
            uint64_t place = *section.virtual_start + relocation.offset;
            auto where = [&] {
                return fmt::format("at offset {:#x} of section `{}`", relocation.offset, section.name);
            };
            Formula formula = kind.formula;
            if ((formula.referent != Referent::symbol && formula.referent != Referent::plt_entry) ||
                formula.origin > Origin::place)
                fail({}, "{}: a flat binary cannot have a relocation of type {}", where(), kind.name);
            uint64_t target = address_of(object_.symbols[relocation.symbol]) + relocation.addend;
            int64_t result = from_origin(formula.origin, target, place);
            // In 16-bit code an address is an offset into its segment, and 32-bit addresses wrap around.
            unsigned size = kind.field->size;
            bool wraps = size == 2 || (size == 4 && fits_signed(result, 33) && formula.origin == Origin::place) ||
                         (size == 1 && formula.origin == Origin::zero);
            if (!(wraps ? kind.write(field, result) : kind.apply(field, result)))
                fail({}, "{}: {}", where(), kind.explain_misfit(result));
        }
    }

    std::string map(uint64_t origin) {
        std::string text = fmt::format("Origin {:#x}\n\n{:>16} {:>16} {:>16}  Kind      Name\n", origin,
                                       "Virtual start", "Start", "Length");
        for (const FlatSection& section : sections_)
            append(text, "{:16X} {:16X} {:16X}  {:9} {}\n", *section.virtual_start, *section.start, section.size,
                   section.has_bytes ? "progbits" : "nobits", section.name);
        if (!outcome_.map_has_symbols)
            return text;
        append(text, "\n{:>16}  Name\n", "Value");
        for (const Object::Symbol& symbol : object_.symbols)
            if (symbol.section != Object::Symbol::undefined && symbol.type != SymbolType::section &&
                symbol.type != SymbolType::file)
                append(text, "{:16X}  {}\n", address_of(symbol), symbol.name);
        return text;
    }

    Assembler& as_;
    const Object& object_;
    const Outcome& outcome_;
    std::vector<FlatSection> sections_;
    std::vector<FlatSection*> by_id_;
    NameMap<FlatSection*> by_name_;
};

} // namespace

FlatImage flat_image(Assembler& assembler, const Object& object, const Outcome& outcome) {
    return FlatLayout(assembler, object, outcome).build();
}

} // namespace tenon::nasm
