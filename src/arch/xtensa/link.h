#pragma once

#include "arch/xtensa/properties.h"
#include "link/layout/cuts.h"
#include "link/site.h"

#include <set>

namespace tenon::xtensa {

constexpr uint32_t load_literal_opcode = 0x1, call_opcode = 0x5, no_op_word = 0x201110;

/// Bytes to take out of a section, or with a negative size to put in.
struct Edit {
    uint32_t offset;
    int32_t size;
    auto operator<=>(const Edit&) const = default;
};

/// What becomes of a relocation, kept as its note.
enum Fate : uint32_t {
    unchanged,
    dropped,
    /// Of an R_XTENSA_ASM_EXPAND: the `l32r` becomes a no-op or goes, and the `callx` becomes a `call`.
    call_after_no_op,
    call_alone,
    widened_branch,
    /// From here on: an `l32r` that loads an equal literal instead, by its number in `CodeSection::borrowed`.
    borrows_literal,
};

/// A word in a section, by its offset in the input.
struct LiteralPlace {
    linker::InputSection* section;
    uint32_t offset;

    uint64_t address() const { return section->address_at(offset); }
    auto operator<=>(const LiteralPlace&) const = default;
};

/// A section of code or literals that has properties, and so can be edited.
class CodeSection final : public linker::CutContents {
public:
    explicit CodeSection(linker::InputSection& section) : section(section) {}
    /// Null if the section is not one.
    static CodeSection* of(const linker::InputSection* section);

    /// Null if no stretch has the byte.
    const Stretch* stretch_at(uint64_t offset) const;
    /// The edit at the start of an unreachable stretch that keeps what follows aligned, once `removed` bytes before it
    /// have gone.
    Edit refill(const Stretch& gap, int32_t removed) const;
    void apply_edits();
    void undo_edits();

    linker::InputSection& section;
    /// Its literals are reached in some other way than by an `l32r` of its own object, perhaps as a table.
    std::atomic<bool> keeps_literals = false;
    /// By offset.
    std::vector<Stretch> stretches;
    std::vector<Edit> edits;
    /// Instructions that change their width: the offset in the input, and the new word.
    std::vector<std::pair<uint32_t, uint32_t>> twins;
    /// Labels at the literals that its loads use instead of their own.
    std::vector<linker::Symbol> borrowed;

private:
    void patch(const linker::InputSection& section, uint8_t* out) const override;
};

// link_tables.cpp
/// Makes a `CodeSection` of each section that the file's property tables describe, and has the tables follow them.
std::vector<CodeSection*> read_properties(linker::Link& link, linker::ObjectFile& file);

// link_blocks.cpp
/// Removes as many as it can of the no-ops that direct calls leave in the section.
void close_gaps(linker::Link& link, CodeSection& code);

// link_pools.cpp
bool holds_only_literals(const linker::InputSection& section);
/// Orders the sections so that each `l32r` has its literal before it.
void place_literal_sections(linker::Link& link);

/// Makes long calls direct where the goal is near, and removes the literals that are then unused or equal to another.
class LinkRelaxer {
public:
    explicit LinkRelaxer(linker::Link& link) : link_(link) {}

    /// Says whether the addresses have to be worked out again.
    bool relax(unsigned pass);

private:
    struct Literal;

    void plan();
    void make_calls_direct(CodeSection& code) const;
    std::vector<Literal> find_literals(linker::ObjectFile& file) const;
    void share_literals(std::vector<std::vector<Literal>>& by_file) const;
    bool find_misfits();

    linker::Link& link_;
    std::vector<std::vector<CodeSection*>> by_file_;
    /// The calls and literal loads that an earlier plan left out of reach, by section and offset.
    std::set<LiteralPlace> left_alone_;
    bool has_plan_ = false;
};

bool is_literal_load(const linker::Site& site);
/// The direct call that a long one stands for, or 0 if the site is not on `l32r` and `callx`.
uint32_t direct_call_of(const linker::Site& site);
/// Where the site's symbol and addend point, in the input.
inline uint64_t goal_offset(const linker::Site& site) { return site.symbol->value + site.addend; }

} // namespace tenon::xtensa
