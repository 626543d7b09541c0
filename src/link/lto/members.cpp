#include "link/lto/members.h"

#include "link/input/inputs.h"

#include <algorithm>
#include <set>

namespace tenon::linker {

void MemberChoice::restart(bool is_final) {
    if (!is_final)
        *this = {};
    is_final_ = is_final;
    has_read_inputs_ = false;
}

void MemberChoice::record(const Link& link) {
    std::set<const ArchiveFile*> seen;
    for (const ArchiveFile* archive : link.inputs->archives()) {
        std::vector<uint32_t>& rivals = rivals_.emplace_back();
        if (!seen.insert(archive).second)
            continue;
        for (size_t i = 0; i < archive->members.size(); ++i)
            if (const ObjectFile* file = archive->members[i].file.get(); file && file->fetched_for)
                taken_.push_back({file->order, rivals_.size() - 1, i, std::string(file->fetched_for->name),
                                  file->fetched_by ? std::optional(*file->fetched_by) : std::nullopt});
        for (const ArchiveFile::Definition& definition : archive->definitions)
            if (const Symbol* symbol = link.symbols.find(definition.name);
                symbol && symbol->used && !symbol->is_undefined() && !archive->members[definition.member].linked)
                rivals.push_back(definition.member);
    }
    std::ranges::sort(taken_, {}, &Taken::order);
}

void MemberChoice::take_up_to(Link& link, size_t order) {
    std::span<ArchiveFile* const> archives = link.inputs->archives();
    size_t first = next_taken_;
    while (next_taken_ < taken_.size() && taken_[next_taken_].order < order &&
           taken_[next_taken_].archive < archives.size())
        ++next_taken_;
    std::span<const Taken> batch = std::span(taken_).subspan(first, next_taken_ - first);
    auto member_of = [&](const Taken& taken) -> ArchiveFile::Member& {
        if (taken.member >= archives[taken.archive]->members.size())
            fail({}, "{} changed while it was being read", archives[taken.archive]->path);
        return archives[taken.archive]->members[taken.member];
    };
    link.workers.for_each(batch,
                          [&](const Taken& taken) { archives[taken.archive]->read_member(link, member_of(taken)); });
    for (const Taken& taken : batch) {
        ArchiveFile::Member& member = member_of(taken);
        if (std::exchange(member.linked, true))
            continue;
        member.file->fetched_for = &link.symbols.intern(taken.name);
        member.file->fetched_by = taken.user ? &*taken.user : nullptr;
        check_target(link, member.file->object.target, member.file->name);
        link.inputs->resolver.add(*member.file);
    }
}

// The usual search follows, and finds what only the compiled code needs. It passes over the rivals, as if linked.
void MemberChoice::before_search(Link& link) {
    if (has_read_inputs_)
        return;
    if (!is_final_)
        return searches_.push_back(link.objects.size());
    std::span<ArchiveFile* const> archives = link.inputs->archives();
    for (; next_archive_ < std::min(archives.size(), rivals_.size()); ++next_archive_)
        for (uint32_t member : rivals_[next_archive_])
            archives[next_archive_]->members.at(member).linked = true;
    if (++next_search_ < searches_.size())
        take_up_to(link, searches_[next_search_]);
}

void MemberChoice::note_compiled_code(const Link& link, const ObjectFile& stand_in) {
    first_archive_after_code_ = link.inputs->archives().size() - !stand_in.archive.empty();
}

// A rival may also define a name that nothing else does.
void MemberChoice::after_inputs(Link& link) {
    has_read_inputs_ = true;
    if (!is_final_)
        return searches_.push_back(link.objects.size());
    take_up_to(link, SIZE_MAX);
    std::span<ArchiveFile* const> archives = link.inputs->archives();
    for (size_t i = 0; i < next_archive_; ++i) {
        archives[i]->searched = 0;
        for (uint32_t member : rivals_[i])
            archives[i]->members[member].linked = false;
    }
    link.inputs->search_after(first_archive_after_code_);
}

} // namespace tenon::linker
