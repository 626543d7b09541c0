// One relocation while it is worked on. A target's `adapt` turns it into another by changing these fields.
#pragma once

#include "link/context.h"

#include <initializer_list>

namespace tenon::linker {

struct Site {
    /// Reads relocation `index` of the section, and throws if it is corrupt. `shift` is how far the bytes around it
    /// have moved, and `out` is the section's place in the output, or null while scanning.
    Site(Link& link, const InputSection& section, size_t index, uint8_t* out = nullptr, int64_t shift = 0);

    Link& link;
    const InputSection& section;
    size_t index;
    uint8_t* out;
    /// In the input's bytes.
    uint64_t offset;
    int64_t shift;
    Symbol* symbol;
    int64_t addend;
    const RelocationKind* kind;
    Formula formula;
    /// The bytes that the field takes.
    uint8_t width;
    bool adapted;
    /// The next relocation belongs to code that was replaced.
    bool skips_next = false;
    /// The value is part of a difference, so it does not depend on where the output is loaded.
    bool is_difference = false;
    /// The GOT entry holds its value negated.
    bool negates_entry = false;
    /// The part of `addend` that belongs to what the GOT entry holds.
    int64_t entry_addend = 0;
    /// Takes the place of what the formula gives.
    std::optional<int64_t> result;

    uint32_t type() const { return section.relocations()[index].type; }
    uint32_t note() const { return section.notes ? section.notes[index] : 0; }
    uint64_t place() const { return section.address + offset + shift; }
    /// In an executable, a thread-local symbol is either at a known offset or in a library that is loaded at the start.
    bool can_relax_tls() const { return !link.is_shared(); }
    bool has_known_tls_offset() const { return can_relax_tls() && !symbol->preemptible; }
    /// The GOT entry that the formula is about.
    AlteredEntry entry() const {
        return {symbol, formula.referent, link.traits().addend_is_in_entry ? addend : entry_addend, negates_entry};
    }
    /// A call to a weak symbol that nothing defines does nothing.
    bool calls_nothing() const { return symbol->is_undefined() && !link.is_called_through_table(*symbol); }

    /// What the formula gives.
    int64_t compute() const;

    void become(uint32_t type, int64_t distance = 0) {
        kind = &link.kind(type);
        formula = kind->formula;
        width = kind->field->size;
        offset += distance;
    }
    /// All of the addend but `kept` goes into the GOT entry.
    void move_addend_to_entry(int64_t kept = 0) { entry_addend = addend - kept; }
    void drop() {
        formula = {};
        width = 0;
    }

    /// The `size` bytes of input at `distance` from the place, or 0 if they are not all in the section.
    uint64_t code(int64_t distance, unsigned size) const {
        uint64_t at = offset + distance, end = section.bytes().size();
        return at <= end && size <= end - at ? load_sized(section.bytes().data() + at, size) : 0;
    }
    /// Changes the output, if it is being written.
    void patch(int64_t distance, std::initializer_list<uint8_t> bytes) const;
    void patch(int64_t distance, uint64_t word, unsigned size) const;
    /// Puts an instruction that needs no relocation in the place of this one.
    void replace(uint64_t word, unsigned size) {
        patch(0, word, size);
        drop();
    }

    /// Records an error at this place, and drops the relocation.
    void refuse(std::string message, std::string note = {});
    /// Such as "R_X86_64_PC32 to `f`".
    std::string describe() const;
};

/// Applies relocations `first` to `last`, which have all moved by `shift`.
void relocate(Link& link, const InputSection& section, uint8_t* out, size_t first, size_t last, int64_t shift = 0);
/// Copies and relocates a section as it is in the input.
void write_unedited(Link& link, const InputSection& section, uint8_t* out);
void write_section(Link& link, const InputSection& section, uint8_t* out);

/// For a section of a group that was dropped, the same section of the group that was kept, if it is not loaded.
const InputSection* kept_twin(const Link& link, const InputSection& dropped);
/// What debug information gets for the address of something that is not in the output.
int64_t value_for_discarded(const Site& site);
/// Reports that a loaded section refers to a discarded one, unless that does no harm.
void refuse_discarded(Site& site);

/// For a site whose symbol is preemptible, the type of the relocation by which the loader fills it in, or 0.
uint32_t type_for_loader(const Site& site);
/// For `--no-apply-dynamic-relocs`: clears the words of a written section that the loader replaces without reading.
void clear_loaded_words(const Link& link, const InputSection& section, uint8_t* out);

/// Puts a value into code that the linker makes. Throws if it does not fit.
void insert(const Link& link, uint32_t type, uint8_t* place, int64_t value);
void put_words(uint8_t* out, std::initializer_list<uint32_t> words);

/// Makes a section's relocations rise by offset. Those of one place keep their order.
void sort_relocations(InputSection& section);
/// In a sorted section, the index of the first relocation at or after `offset`.
size_t first_relocation_at(const InputSection& section, uint64_t offset);

[[noreturn]] void fail_corrupt(const InputSection& section, std::string_view what);
[[noreturn]] void fail_relocation(const Link& link, const InputSection& section, size_t index);

[[gnu::always_inline]] inline Site::Site(Link& link, const InputSection& section, size_t index, uint8_t* out,
                                         int64_t shift)
    : link(link), section(section), index(index), out(out), shift(shift) {
    const Object::Relocation& relocation = section.relocations()[index];
    if (relocation.type >= link.plans.size() || !link.plans[relocation.type].kind ||
        relocation.symbol >= section.file->symbols.size() || relocation.offset > section.bytes().size()) [[unlikely]]
        fail_relocation(link, section, index);
    const RelocationPlan& plan = link.plans[relocation.type];
    offset = relocation.offset;
    symbol = section.file->symbols[relocation.symbol];
    addend = relocation.addend;
    kind = plan.kind;
    formula = kind->formula;
    width = kind->field->size;
    adapted = plan.adapted;
    if (!link.explicit_addends) {
        if (width > section.bytes().size() - offset) [[unlikely]]
            fail_relocation(link, section, index);
        const uint8_t* field = section.bytes().data() + offset;
        addend = plan.word_size == 4 ? load<int32_t>(field) : kind->read(field);
    }
}

} // namespace tenon::linker
