#include "arch/xtensa/outline.h"

#include "arch/xtensa/forms.h"
#include "arch/xtensa/literals.h"
#include "arch/xtensa/relocations.h"

#include <algorithm>

namespace tenon::xtensa {
namespace {

// A linker finds a section's tables by these names, in the same group.
struct TableKind {
    std::string_view name, once_name;
    bool has_flags;
};
constexpr TableKind literal_table{".xt.lit", "p.", false}, property_table{".xt.prop", "prop.", true};

std::string table_name(const TableKind& kind, const Section& section, bool is_separate) {
    constexpr std::string_view once = ".gnu.linkonce.";
    if (!section.group.empty()) {
        size_t dot = section.name.rfind('.');
        return fmt::format("{}{}", kind.name, dot && dot != section.name.npos ? section.name.substr(dot) : "");
    }
    if (section.name.starts_with(once))
        return fmt::format("{}{}{}", once, kind.once_name, section.name.substr(once.size()));
    return fmt::format("{}{}", kind.name, is_separate ? section.name : "");
}

// `j`, `jx`, and the returns from a call or an exception.
constexpr bool never_goes_on(uint32_t word) {
    return (word & 0x3f) == 0x06 || (word & 0xfff0cf) == 0x80 || (word & 0xffffef) == 0xf00d ||
           (word & 0xfff00f) == 0x3000;
}

} // namespace

// Divides one section into stretches.
class CodeOutline::Divider {
public:
    Divider(const AssemblerCore& assembler, std::span<const uint8_t> bytes, Notes& notes)
        : as_(assembler), bytes_(bytes), notes_(notes), next_kept_(notes.kept.begin()) {
        std::ranges::sort(notes.branch_targets);
    }

    std::vector<Stretch> run(const LiteralPools& literals) {
        for (const auto& [position, what, number] : notes_.marks) {
            add_up_to(as_.offset_of(position));
            auto item_end = [&, at = position] { return as_.offset_of(Position{at.stream, at.offset, at.items + 1}); };
            switch (what) {
            case Mark::instructions:
            case Mark::data: has_instructions_ = what == Mark::instructions; break;
            case Mark::verbatim:
            case Mark::transformed: is_verbatim_ = what == Mark::verbatim; break;
            case Mark::padding: add_padding(number, item_end()); break;
            case Mark::pool: add_pool(literals.outline_of(number), item_end());
            }
        }
        add_up_to(bytes_.size());
        return std::move(stretches_);
    }

private:
    // The flag for what lies from here to `end`, which must not go back.
    uint32_t restraint(uint32_t end) {
        bool is_kept = false;
        for (; next_kept_ != notes_.kept.end() && next_kept_->first < end; ++next_kept_) {
            is_kept |= next_kept_->first > at_ && open_ranges_;
            open_ranges_ += next_kept_->second;
        }
        return is_kept || open_ranges_ || is_verbatim_ ? Stretch::stays_as_it_is : 0u;
    }

    void add(uint32_t end, uint32_t flags) {
        flags |= restraint(end);
        Stretch* last = stretches_.empty() ? nullptr : &stretches_.back();
        if (last && last->end() == at_ && (last->flags & ~Stretch::branch_target) == flags)
            last->size += end - at_;
        else
            stretches_.push_back({at_, end - at_, flags});
        at_ = end;
    }

    void add_up_to(uint32_t end) {
        while (has_instructions_ && at_ < end && at_ + size_of_word(bytes_[at_]) <= end) {
            unsigned size = size_of_word(bytes_[at_]);
            uint32_t word = load_sized(&bytes_[at_], size);
            bool is_target = std::ranges::binary_search(notes_.branch_targets, at_);
            add(at_ + size, Stretch::instructions | (is_target ? Stretch::branch_target : 0u));
            if (never_goes_on(word) && !std::ranges::binary_search(notes_.skipped_jumps, at_))
                add(at_, Stretch::unreachable);
        }
        if (at_ < end)
            add(end, Stretch::data);
    }

    void add_padding(uint64_t alignment, uint32_t end) {
        if (stretches_.empty() || stretches_.back().end() != at_ || stretches_.back().has(Stretch::aligns))
            add(at_, Stretch::data);
        // Padding that has a limit may have been left out.
        if (align_up(at_, alignment) == end)
            stretches_.back().flags |= Stretch::aligns | std::countr_zero(alignment) << Stretch::exponent_shift;
        at_ = end;
    }

    void add_pool(LiteralPools::Outline pool, uint32_t end) {
        if (!pool.size)
            return;
        if (pool.has_jump) {
            add(at_ + 3, Stretch::instructions);
            add(at_, Stretch::unreachable);
        }
        add_padding(4, end - pool.size);
        add(end, Stretch::literals);
    }

    const AssemblerCore& as_;
    std::span<const uint8_t> bytes_;
    const Notes& notes_;
    std::vector<Stretch> stretches_;
    uint32_t at_ = 0;
    bool has_instructions_ = false, is_verbatim_ = false;
    std::map<int64_t, int>::const_iterator next_kept_;
    int open_ranges_ = 0;
};

void CodeOutline::mark(Mark what, uint64_t number) {
    if (as_.section_at(as_.current_section()).flags & SectionFlag::code && !as_.is_laid_out())
        sections_[as_.current_section()].marks.push_back({as_.position(), what, number});
}

void CodeOutline::keep_range(SectionId section, int64_t from, int64_t to) {
    ++sections_[section].kept[std::min(from, to)];
    --sections_[section].kept[std::max(from, to)];
}

void CodeOutline::write_tables(const LiteralPools& literals, bool may_move, bool are_separate) {
    for (Value difference : fixed_distances_) {
        Value to = as_.reduce(Value::of(difference.plus)), from = as_.reduce(Value::of(difference.minus));
        auto offset_of = [&](Value place) { return wrapping_add(as_.offset_of(as_[place.plus]), place.constant); };
        if (SectionId home = as_.section_of(as_[to.plus]); home && home == as_.section_of(as_[from.plus]))
            keep_range(home, offset_of(from), offset_of(to));
    }
    for (SectionId id = 1, count = as_.section_count(); id < count; ++id) {
        const Section& code = as_.section_at(id);
        std::span<const uint8_t> bytes = as_.contents(id);
        if (!(code.flags & SectionFlag::code) || bytes.empty() || code.discarded)
            continue;
        // The marks do not tell what a subsection goes on with.
        bool is_known = may_move && code.streams.size() == 1 && !code.origin;
        uint32_t whole =
            literals.holds_literals(id) ? Stretch::literals : Stretch::instructions | Stretch::stays_as_it_is;
        std::vector<Stretch> stretches = is_known && whole != Stretch::literals
                                             ? Divider(as_, bytes, sections_[id]).run(literals)
                                             : std::vector{Stretch{0, uint32_t(bytes.size()), whole}};
        for (const TableKind& kind : {literal_table, property_table}) {
            std::string name = table_name(kind, code, are_separate);
            for (const Stretch& stretch : stretches) {
                if (!kind.has_flags && !stretch.has(Stretch::literals))
                    continue;
                as_.switch_to(as_.section(
                    {name, SectionKind::bytes, code.flags & SectionFlag::grouped, 0, code.group, code.comdat}));
                as_.add_relocation(as_.code().size(), R_XTENSA_32, code.symbol, 0);
                as_.data(stretch.offset, 4, nullptr);
                as_.data(stretch.size, 4, nullptr);
                if (kind.has_flags)
                    as_.data(stretch.flags, 4, nullptr);
            }
        }
    }
}

} // namespace tenon::xtensa
