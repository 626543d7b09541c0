#pragma once

#include "link/site.h"

#include <unordered_map>

namespace tenon::riscv {

/// Refuses objects whose conventions clash, and gives the output its flags and attributes.
void merge_link_attributes(linker::Link& link);

/// What becomes of an instruction, kept as the note of its relocation.
enum class Shape : uint32_t {
    undecided,
    as_written,
    removed,
    /// A low half that counts from `zero`, `gp` or `tp`.
    rebased,
    jump,
    short_jump,
    jump_from_zero,
    short_upper,
};

/// The short forms of instructions: when each may be chosen, and how it is written.
class ShortForms {
public:
    explicit ShortForms(linker::Link& link) : link_(link) {}

    /// Reads what the choices depend on, once the sections are laid out.
    void prepare();
    /// The shortest form that leaves room for alignment to move things apart again.
    Shape choose(const linker::Site& site) const;
    /// Whether the form that was chosen works at the final addresses.
    bool reaches(const linker::Site& site) const;
    /// Writes the form that was chosen. Says whether that is another than the one in the object.
    bool rewrite(linker::Site& site) const;
    /// The same for the low half of a PC-relative pair.
    bool rewrite_low_half(linker::Site& site, const linker::Site& high) const;

private:
    Shape choose_call(const linker::Site& site) const;
    bool is_near_base(const linker::Site& site) const;
    bool suits_short_upper(const linker::Site& site) const;
    std::optional<uint32_t> base_register(const linker::Site& site, int64_t& offset) const;
    uint64_t slack_between(const linker::InputSection* a, const linker::InputSection* b) const;

    linker::Link& link_;
    const linker::Symbol* global_pointer_ = nullptr;
    uint64_t largest_alignment_ = 1;
};

/// Code is assembled in its longest form, with the most padding that each alignment could need. The linker cuts out
/// what the addresses make unnecessary.
class LinkRelaxer {
public:
    explicit LinkRelaxer(linker::Link& link) : forms(link), link_(link) {}

    void prepare();
    /// Takes the next step from the present addresses. Says whether they have to be worked out again.
    bool relax(unsigned pass);
    void before_placing(linker::InputSection& section);

    ShortForms forms;

private:
    class Code;
    enum class Stage : uint8_t { shortening, shortening_unpadded, checking };

    template <typename Job>
    bool any_section(const Job& job);
    void follow_output(const linker::OutputSection& output);

    linker::Link& link_;
    std::vector<Code*> sections_;
    Stage stage_ = Stage::shortening;
    /// Where the output sections that this round has not come to yet were before it.
    std::unordered_map<const linker::OutputSection*, uint64_t> old_addresses_;
    const linker::OutputSection* current_output_ = nullptr;
};

/// The alignment that an R_RISCV_ALIGN asks for.
inline uint64_t alignment_of_padding(int64_t most_bytes) { return std::bit_ceil(uint64_t(most_bytes) + 1); }

} // namespace tenon::riscv
