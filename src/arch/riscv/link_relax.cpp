// Shortens code in rounds, and trims the padding once no more can be shortened. The sections that have no padding then
// go on.
//
// A choice is final, so the result depends on the addresses that each one sees. GNU ld chooses for a section just
// before it places that: all that comes earlier has moved, and the rest has not. To get its bytes, all sections choose
// in parallel, and then the few choices that such a move could change are made again as the layout comes to them.
#include "arch/riscv/link.h"
#include "arch/riscv/relocations.h"
#include "link/layout/cuts.h"

#include <algorithm>
#include <unordered_set>

namespace tenon::riscv {
namespace {

using linker::InputSection;
using linker::Link;
using linker::Site;

// Each round brings fewer goals into reach. Real programs need four or five.
constexpr unsigned most_rounds = 32;

bool is_call(uint32_t type) { return type == R_RISCV_CALL || type == R_RISCV_CALL_PLT; }
bool is_low_half(uint32_t type) { return type == R_RISCV_LO12_I || type == R_RISCV_LO12_S; }

// The bytes that a relocation's instructions take, or 0 if they have no other form.
uint32_t full_size_of(uint32_t type) {
    constexpr uint32_t single[] = {R_RISCV_HI20,       R_RISCV_LO12_I,    R_RISCV_LO12_S,       R_RISCV_PCREL_HI20,
                                   R_RISCV_TPREL_HI20, R_RISCV_TPREL_ADD, R_RISCV_TPREL_LO12_I, R_RISCV_TPREL_LO12_S};
    return is_call(type) ? 8 : std::ranges::count(single, type) ? 4 : 0;
}

uint32_t size_in(Shape shape, uint32_t full_size) {
    switch (shape) {
    case Shape::removed: return 0;
    case Shape::short_jump:
    case Shape::short_upper: return 2;
    case Shape::jump:
    case Shape::jump_from_zero: return 4;
    default: return full_size;
    }
}

// Whether it matters to a choice that what lies before the site's section moves first.
bool depends_on_order(const Site& site, Shape shape) {
    const InputSection* goal = site.symbol->section;
    bool has_place = goal && goal->output;
    if (!is_call(site.type()))
        return !has_place || goal->output->address <= site.section.output->address;
    return shape != Shape::undecided &&
           (!has_place || goal->output != site.section.output || site.link.is_called_through_table(*site.symbol) ||
            goal->address < site.section.address);
}

} // namespace

class LinkRelaxer::Code final : public linker::CutContents {
public:
    Code(Link& link, InputSection& section) : section(section), link_(link) {}

    void find_places() {
        std::span<const Object::Relocation> all = section.relocations();
        uint64_t free_from = 0, size = section.bytes().size();
        for (uint32_t i = 0; i < all.size(); ++i) {
            bool is_padding = all[i].type == R_RISCV_ALIGN;
            bool is_marked = link_.options.relax && i + 1 < all.size() && all[i + 1].type == R_RISCV_RELAX &&
                             all[i + 1].offset == all[i].offset;
            uint64_t full = is_padding                              ? all[i].addend
                            : is_marked || is_low_half(all[i].type) ? full_size_of(all[i].type)
                                                                    : 0;
            bool is_inside = all[i].offset >= free_from && all[i].offset <= size && full <= size - all[i].offset;
            if (is_padding && !is_inside)
                fail_corrupt(section, "an alignment has more padding than the section has bytes");
            if (is_padding) // Padding is then worked out from offsets alone.
                section.header->alignment = std::max(section.header->alignment, alignment_of_padding(full));
            if (full && is_inside) {
                places_.push_back({i, uint32_t(all[i].offset), uint32_t(full), uint32_t(full), is_padding});
                free_from = all[i].offset + full;
                if (!is_padding && !is_marked)
                    section.notes[i] = uint32_t(Shape::as_written);
            }
            if (all[i].type == R_RISCV_PCREL_LO12_I || all[i].type == R_RISCV_PCREL_LO12_S)
                keep_later_upper_half(Site(link_, section, i));
        }
    }

    // Says whether anything can be shortened.
    bool choose_in_parallel(const ShortForms& forms) {
        bool shrinks = false;
        if (is_trimmed_)
            return false;
        for (Place& place : places_) {
            if (place.is_padding || Shape(section.notes[place.index]) != Shape::undecided)
                continue;
            Site site(link_, section, place.index);
            Shape shape = forms.choose(site);
            shrinks |= size_in(shape, place.full) < place.full;
            if (shape != Shape::as_written && depends_on_order(site, shape))
                in_doubt_.push_back(&place);
            else
                give(place, shape);
        }
        return shrinks;
    }

    void choose_in_order(const ShortForms& forms) {
        for (Place* place : std::exchange(in_doubt_, {}))
            give(*place, forms.choose(Site(link_, section, place->index)));
    }

    // Says whether any form has to be given up. No margin is enough where a script pins one end.
    bool undo_misfits(const ShortForms& forms) {
        std::unordered_set<const linker::Symbol*> unserved;
        for (Place& place : places_) {
            Site site(link_, section, place.index);
            if (!place.is_padding && !forms.reaches(site))
                give(place, Shape::as_written);
            if (is_low_half(site.type()) && Shape(site.note()) != Shape::rebased)
                unserved.insert(site.symbol);
        }
        if (!unserved.empty())
            restore_upper_halves(unserved);
        return is_stale_;
    }

    // Says whether the size changed.
    bool make_cuts(bool trims_padding) {
        if (!std::exchange(is_stale_, false) && !trims_padding)
            return false;
        undo_to(0);
        for (Place& place : places_) {
            if (place.is_padding && trims_padding) {
                section.notes[place.index] = -(place.offset - removed()) % alignment_of_padding(place.full);
                is_trimmed_ = true;
                place.kept = std::min(section.notes[place.index], place.full);
            }
            cut(place.offset + place.kept, place.full - place.kept);
        }
        return std::exchange(section.size, section.bytes().size() - removed()) != section.bytes().size() - removed();
    }

    InputSection& section;

private:
    /// Padding, or instructions that have another form.
    struct Place {
        uint32_t index, offset, full, kept;
        bool is_padding;
    };

    void give(Place& place, Shape shape) {
        section.notes[place.index] = uint32_t(shape);
        is_stale_ |= std::exchange(place.kept, size_in(shape, place.full)) != size_in(shape, place.full);
    }

    // GNU ld keeps an `auipc` that comes after one of its low halves.
    void keep_later_upper_half(const Site& low) {
        uint64_t label = low.symbol->value;
        if (low.symbol->section != &section || label <= low.offset)
            return;
        std::span<const Object::Relocation> all = section.relocations();
        for (size_t i = first_relocation_at(section, label); i < all.size() && all[i].offset == label; ++i)
            if (all[i].type == R_RISCV_PCREL_HI20)
                section.notes[i] = uint32_t(Shape::as_written);
    }

    // The halves of an address decide apart, so a low one that still reads its register may have lost every `lui`.
    void restore_upper_halves(std::unordered_set<const linker::Symbol*>& unserved) {
        for (bool restores : {false, true}) {
            for (Place& place : places_) {
                Site site(link_, section, place.index);
                if (site.type() == R_RISCV_HI20 && place.kept && !restores)
                    unserved.erase(site.symbol);
                else if (site.type() == R_RISCV_HI20 && restores && unserved.contains(site.symbol))
                    give(place, Shape::as_written);
            }
        }
    }

    Link& link_;
    std::vector<Place> places_;
    std::vector<Place*> in_doubt_;
    bool is_stale_ = false, is_trimmed_ = false;
};

void LinkRelaxer::prepare() {
    std::vector<std::vector<Code*>> found(link_.objects.size());
    auto may_shrink = [&](const Object::Relocation& relocation) {
        return relocation.type == R_RISCV_ALIGN || (relocation.type == R_RISCV_RELAX && link_.options.relax);
    };
    link_.workers.for_each(link_.objects, [&](linker::ObjectFile* file) {
        for (InputSection& section : file->sections) {
            if (!section.live || section.role != InputSection::Role::plain || !section.has(SectionFlag::allocated))
                continue;
            bool shrinks = !section.bytes().empty() && section.size <= INT32_MAX &&
                           std::ranges::any_of(section.relocations(), may_shrink);
            if (shrinks || section.is_code())
                sort_relocations(section);
            if (!shrinks)
                continue;
            auto code = std::make_unique<Code>(link_, section);
            section.notes = std::make_unique<uint32_t[]>(section.relocations().size());
            code->find_places();
            found[file->order].push_back(code.get());
            section.contents = std::move(code);
        }
    });
    for (const std::vector<Code*>& of_file : found)
        sections_.insert(sections_.end(), of_file.begin(), of_file.end());
}

template <typename Job>
bool LinkRelaxer::any_section(const Job& job) {
    std::atomic<bool> any = false;
    link_.workers.run_in_ranges(sections_.size(), 16, [&](size_t begin, size_t end) {
        bool here = false;
        for (size_t i = begin; i < end; ++i)
            here |= job(*sections_[i]);
        if (here)
            any = true;
    });
    return any;
}

bool LinkRelaxer::relax(unsigned pass) {
    if (pass == 0) {
        std::erase_if(sections_,
                      [](Code* code) { return !code->section.live || !code->section.output->is_allocated(); });
        forms.prepare();
    }
    auto trim = [](Code& code) { return code.make_cuts(true); };
    if (stage_ != Stage::checking) {
        link_.target->watches_placing =
            pass < most_rounds && any_section([&](Code& code) { return code.choose_in_parallel(forms); });
        if (link_.target->watches_placing) {
            current_output_ = nullptr;
            for (const linker::OutputSection* output : link_.outputs)
                old_addresses_[output] = output->address;
            return true;
        }
        any_section([&](Code& code) { return code.choose_in_order(forms), false; });
        bool is_first = std::exchange(stage_, Stage::checking) == Stage::shortening;
        if (is_first && any_section(trim)) {
            stage_ = Stage::shortening_unpadded;
            return true;
        }
    }
    if (!any_section([&](Code& code) { return code.undo_misfits(forms); }))
        return false;
    any_section(trim);
    return true;
}

// The sections in an output section keep their offsets until they are placed.
void LinkRelaxer::follow_output(const linker::OutputSection& output) {
    auto old = old_addresses_.extract(&output);
    for (const linker::Command& command : output.commands)
        if (command.rule && old && old.mapped() != output.address)
            for (InputSection* member : command.rule->sections)
                member->address += output.address - old.mapped();
}

void LinkRelaxer::before_placing(InputSection& section) {
    if (std::exchange(current_output_, section.output) != section.output)
        follow_output(*section.output);
    // Only the sections that can shrink have notes.
    if (!section.notes)
        return;
    auto& code = static_cast<Code&>(*section.contents);
    code.choose_in_order(forms);
    code.make_cuts(false);
}

} // namespace tenon::riscv
