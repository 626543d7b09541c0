#include "link/layout/veneer_pools.h"

#include <algorithm>

namespace tenon::linker {
namespace {

constexpr uint64_t pool_alignment = 8, erratum_page = 0x1000;

class PatchedCode final : public Contents {
public:
    void write(Link& link, const InputSection& section, uint8_t* out) const override {
        write_unedited(link, section, out);
        for (const auto& [offset, change] : changes)
            change(out);
    }

    std::map<uint64_t, Link::Writer> changes;
};

uint64_t end_of(const InputSection& section) { return section.address + section.size; }

// Execution runs from each piece of `.init` into the next.
bool runs_on(const InputSection& from, const InputSection& into) {
    return from.name() == into.name() && (from.name() == ".init" || from.name() == ".fini");
}

int64_t value_of_piece(const Link& link, const VeneerPiece& piece, uint64_t address, uint64_t goal) {
    return from_origin(link.kind(piece.relocation).formula.origin, goal + piece.addend, address);
}

const VeneerForm* form_to_write(const Link& link, const Veneer& veneer) {
    const VeneerForm* nearer = veneer.form->nearer;
    if (!nearer)
        return veneer.form;
    Range range = link.kind(nearer->pieces[0].relocation).range;
    int64_t value = value_of_piece(link, nearer->pieces[0], veneer.address(), veneer.goal());
    return value >= range.low && value <= range.high ? nearer : veneer.form;
}

} // namespace

uint64_t VeneerForm::size() const {
    uint64_t sum = 0;
    for (const VeneerPiece& piece : pieces)
        sum += piece.size;
    return sum;
}

void VeneerForm::write(const Link& link, uint8_t* out, uint64_t address, uint64_t goal) const {
    for (const VeneerPiece& piece : pieces) {
        if (!piece.size)
            return;
        store_sized(out, piece.bits, piece.size);
        if (piece.relocation)
            insert(link, piece.relocation, out, value_of_piece(link, piece, address, goal));
        out += piece.size;
        address += piece.size;
    }
}

void VeneerPools::set_rules(PoolRules rules) {
    rules_ = rules;
    int64_t given = link_.options.stub_group_size;
    rules_.only_after_branches |= given < 0;
    if (std::abs(given) != 1)
        rules_.group_size = std::abs(given);
}

const GnuNumbers& VeneerPools::numbers() {
    return numbers_ ? *numbers_ : numbers_.emplace(link_, rules_.first_section_number);
}

// A pool never starts an output section, which may have to start with a vector table.
std::vector<VeneerPools::Group> VeneerPools::make_groups(const OutputSection& output) const {
    std::vector<const InputSection*> code;
    for_each_rule(output, [&](const InputRule& rule) {
        for (const InputSection* section : rule.sections)
            if (section->live && section->has(SectionFlag::code) && (section->size || section->file != &link_.own))
                code.push_back(section);
    });
    std::vector<Group> groups;
    for (size_t next = 0; next < code.size();) {
        auto fits = [&](uint64_t start) { return end_of(*code[next]) - start < rules_.group_size; };
        uint64_t start = code[next++]->address;
        while (next < code.size() && (fits(start) || runs_on(*code[next - 1], *code[next])))
            ++next;
        const InputSection* before_pool = code[next - 1];
        while (!rules_.only_after_branches && next < code.size() && fits(end_of(*before_pool)))
            ++next;
        groups.push_back({code[next - 1], before_pool});
    }
    return groups;
}

const std::vector<VeneerPools::Group>& VeneerPools::groups_of(const OutputSection& output) {
    auto [entry, is_new] = groups_.try_emplace(&output);
    if (is_new)
        entry->second = make_groups(output);
    return entry->second;
}

std::array<VeneerPools::Place, 3> VeneerPools::places_for(const InputSection& section) {
    const std::vector<Group>& groups = groups_of(*section.output);
    auto group =
        std::ranges::partition_point(groups, [&](const Group& g) { return end_of(*g.last) <= section.address; });
    return {Place{group == groups.end() ? &section : group->before_pool}, {&section}, {&section, true}};
}

uint64_t VeneerPools::next_address(Place place) const {
    auto found = pools_.find(place);
    if (found != pools_.end())
        return found->second.section->address + found->second.room;
    return place.before ? place.neighbour->address : end_of(*place.neighbour);
}

bool VeneerPools::reaches(uint64_t from, uint64_t to, int64_t reach) const {
    int64_t distance = link_.word_size == 4 ? int32_t(to - from) : int64_t(to - from);
    return distance > 8 - reach && distance < reach - 8;
}

std::optional<VeneerPools::Place> VeneerPools::place_in_reach(const InputSection& section, uint64_t offset,
                                                              int64_t reach) {
    for (Place place : places_for(section))
        if (reaches(section.address + offset, next_address(place), reach - reach / 256))
            return place;
    return std::nullopt;
}

void VeneerPools::make_pool(Place place, Pool& pool) {
    InputSection& section =
        link_.make_section(link_.text.copy(fmt::format("{}.__stub", place.neighbour->name())), SectionKind::bytes,
                           SectionFlag::allocated | SectionFlag::code, pool_alignment);
    section.output = place.neighbour->output;
    section.output->alignment = std::max(section.output->alignment, pool_alignment);
    section.address = place.before ? place.neighbour->address : end_of(*place.neighbour);
    pool.section = &section;
    pool.room = rules_.opening ? rules_.opening->size() : 0;
    pool_list_.push_back(&pool);
    Link::fill(section, 0, [this, &pool, &section](uint8_t* out) {
        std::memset(out, 0, section.size);
        if (rules_.opening)
            rules_.opening->write(link_, out, section.address, end_of(section));
        for (const Veneer* veneer : pool.veneers) {
            veneer->written_form->write(link_, out + veneer->offset, veneer->address(), veneer->goal());
            if (veneer->complete)
                veneer->complete(out + veneer->offset, veneer->address());
        }
    });
}

Veneer& VeneerPools::add(Place place, Veneer veneer) {
    groups_of(*place.neighbour->output);
    Pool& pool = pools_[place];
    if (!pool.section)
        make_pool(place, pool);
    veneer.pool = pool.section;
    veneer.offset = pool.room;
    veneer.written_form = veneer.form;
    pool.room += align_up(veneer.form->size(), veneer.form->rounding);
    return *pool.veneers.emplace_back(&veneers_.emplace_back(std::move(veneer)));
}

// The veneers are packed, and the room that is left over comes last. Those that need the least alignment follow the
// others.
void VeneerPools::arrange(const Pool& pool) {
    std::vector<Veneer*> order(pool.veneers.rbegin(), pool.veneers.rend());
    std::ranges::stable_sort(order, {}, [](const Veneer* v) { return std::pair(v->form->alignment < 4, v->rank); });
    uint64_t offset = rules_.opening ? rules_.opening->size() : 0;
    for (Veneer* veneer : order) {
        veneer->offset = align_up(offset, veneer->form->alignment);
        veneer->written_form = form_to_write(link_, *veneer);
        offset = veneer->offset + veneer->written_form->size();
    }
}

void VeneerPools::insert_new_pools() {
    auto insert_at = [&](Place place, InputRule& rule) {
        if (auto found = pools_.find(place); found != pools_.end() && !std::exchange(found->second.is_laid_out, true))
            rule.sections.push_back(found->second.section);
    };
    for (InputRule& rule : link_.script.rules) {
        if (!groups_.contains(rule.output))
            continue;
        for (InputSection* section : std::exchange(rule.sections, {})) {
            insert_at({section, true}, rule);
            rule.sections.push_back(section);
            insert_at({section}, rule);
        }
    }
}

bool VeneerPools::commit() {
    for (auto& [place, pool] : pools_) {
        const std::vector<Group>& groups = groups_of(*place.neighbour->output);
        bool is_last = groups.empty() || place.neighbour == groups.back().last;
        bool is_pages = is_last ? rules_.last_pool_is_pages : rules_.inner_pools_are_pages;
        pool.section->size = align_up(pool.room, is_pages ? erratum_page : 1);
        arrange(pool);
    }
    if (std::exchange(committed_, veneers_.size()) == veneers_.size())
        return false;
    insert_new_pools();
    return true;
}

void VeneerPools::add_markers(InputSection& section, const VeneerForm& form, uint64_t offset) {
    char letter = 0;
    for (const VeneerPiece& piece : form.pieces) {
        if (piece.size && std::exchange(letter, piece.letter) != piece.letter)
            link_.make_local(link_.text.copy(std::string{'$', letter}), section, offset);
        offset += piece.size;
    }
}

void VeneerPools::finish() {
    for (const Pool* pool : pool_list_) {
        if (rules_.opening)
            add_markers(*pool->section, *rules_.opening, 0);
        for (const Veneer* veneer : pool->veneers) {
            const VeneerForm& form = *veneer->written_form;
            if (!veneer->name.empty())
                link_.make_local(veneer->name, *pool->section, veneer->offset + form.is_thumb(), SymbolType::function)
                    .size = form.size();
            add_markers(*pool->section, form, veneer->offset);
        }
    }
}

void patch_code(InputSection& section, uint64_t offset, std::function<void(uint8_t* out)> change) {
    if (!section.contents)
        section.contents = std::make_unique<PatchedCode>();
    dynamic_cast<PatchedCode&>(*section.contents).changes[offset] = std::move(change);
}

bool is_patched(const InputSection& section, uint64_t offset) {
    const auto* patched = dynamic_cast<const PatchedCode*>(section.contents.get());
    return patched && patched->changes.contains(offset);
}

} // namespace tenon::linker
