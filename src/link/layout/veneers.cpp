#include "link/layout/veneers.h"

#include <algorithm>
#include <unordered_map>

namespace tenon::linker {
namespace {

bool is_within(const Link& link, uint64_t from, uint64_t to, int64_t reach) {
    int64_t distance = link.word_size == 4 ? int32_t(to - from) : int64_t(to - from);
    return distance > -reach && distance < reach;
}

const InputRule* rule_holding(const Link& link, const InputSection& section) {
    return section.pattern ? link.patterns[section.pattern]->rule : section.output->commands.back().rule;
}

} // namespace

// The end of the caller's rule is best: all its callers can share it, and no code runs on into it, as the pieces of
// `.init` do into each other. Some of the reach is left for the veneers that are still to come.
InputSection* Veneers::add_code(const InputSection& caller, uint64_t offset, int64_t reach, uint64_t alignment) {
    const InputRule* rule = rule_holding(link_, caller);
    const InputSection* last = rule && !rule->sections.empty() ? rule->sections.back() : &caller;
    uint64_t place = caller.address + offset;
    Addition addition{last, false, nullptr};
    if (!is_within(link_, place, last->address + last->size, reach - reach / 8))
        addition = {&caller,
                    !is_within(link_, place, caller.address + caller.size, reach - reach / 8) &&
                        offset < caller.size / 2,
                    nullptr};
    uint64_t address = addition.neighbour->address + (addition.before ? 0 : addition.neighbour->size);
    if (!is_within(link_, place, address, reach - 64))
        return nullptr;
    addition.section =
        &link_.make_section(".text.veneer", SectionKind::bytes, SectionFlag::allocated | SectionFlag::code, alignment);
    addition.section->output = caller.output;
    addition.section->address = address;
    additions_.push_back(addition);
    return addition.section;
}

bool Veneers::commit() {
    if (additions_.empty())
        return false;
    std::unordered_map<const InputSection*, std::array<std::vector<InputSection*>, 2>> beside;
    for (const Addition& addition : std::exchange(additions_, {})) {
        beside[addition.neighbour][addition.before].push_back(addition.section);
        OutputSection& output = *addition.section->output;
        output.alignment = std::max(output.alignment, addition.section->header->alignment);
    }
    for (InputRule& rule : link_.script.rules) {
        if (!(rule.output->flags & SectionFlag::code))
            continue;
        for (InputSection* section : std::exchange(rule.sections, {})) {
            auto found = beside.find(section);
            if (found != beside.end())
                rule.sections.insert(rule.sections.end(), found->second[1].begin(), found->second[1].end());
            rule.sections.push_back(section);
            if (found != beside.end())
                rule.sections.insert(rule.sections.end(), found->second[0].begin(), found->second[0].end());
        }
    }
    return true;
}

uint32_t Veneers::find_or_add(const Site& site, const VeneerRequest& request) {
    std::vector<uint32_t>& known = by_goal_[{site.symbol, request.addend, request.form}];
    for (uint32_t number : known)
        if (is_within(link_, site.place(), veneers_[number - 1].section->address, request.reach - 8))
            return number;
    InputSection* section = add_code(site.section, site.offset, request.reach, request.form->alignment);
    if (!section)
        return 0;
    Link::fill(*section, request.form->size, [&link = link_, section, request, symbol = site.symbol](uint8_t* out) {
        request.form->write(link, out, section->address,
                            link.call_address(*symbol, request.addend) | request.goal_bits);
    });
    for (VeneerForm::Marker marker : request.form->markers)
        link_.make_local(marker.name, *section, marker.offset);
    if (!site.symbol->name.empty())
        link_
            .make_local(link_.text.copy(fmt::format("__{}_veneer", site.symbol->name)), *section,
                        request.form->markers[0].name == "$t", SymbolType::function)
            .size = request.form->size;
    veneers_.push_back({section, request.form});
    return known.emplace_back(veneers_.size());
}

bool Veneers::update(const std::function<std::optional<VeneerRequest>(const Site&)>& choose) {
    struct Pending {
        InputSection* section;
        size_t index;
        VeneerRequest request;
    };
    std::vector<std::vector<Pending>> pending(link_.objects.size());
    link_.workers.for_each(link_.objects, [&](ObjectFile* file) {
        for (InputSection& section : file->sections) {
            if (!section.live || !(section.output->flags & SectionFlag::code) || !section.output->is_allocated())
                continue;
            for (size_t i = 0; i < section.relocations().size(); ++i) {
                Site site(link_, section, i);
                std::optional<VeneerRequest> request = site.adapted ? choose(site) : std::nullopt;
                const Veneer* present = site.note() ? &veneers_[site.note() - 1] : nullptr;
                if (request && present && present->form == request->form &&
                    is_within(link_, site.place(), present->section->address, request->reach - 8))
                    continue;
                if (present)
                    section.notes[i] = 0;
                if (request)
                    pending[file->order].push_back({&section, i, *request});
            }
        }
    });
    for (const std::vector<Pending>& of_file : pending) {
        for (const Pending& wish : of_file) {
            if (!wish.section->notes)
                wish.section->notes = std::make_unique<uint32_t[]>(wish.section->relocations().size());
            wish.section->notes[wish.index] = find_or_add(Site(link_, *wish.section, wish.index), wish.request);
        }
    }
    return commit();
}

} // namespace tenon::linker
