// Takes members from an archive. The order in which they are taken is the order of their code in the output, so it has
// to be GNU ld's: go through the index from start to end, take each member that defines a name that is missing at that
// moment, and start again until a sweep takes nothing.
//
// Sweeping would be quadratic. Instead each missing name is looked up once, and waits in a queue for the moment at
// which a sweep would come to it.
#include "link/input/inputs.h"

#include <algorithm>
#include <queue>

namespace tenon::linker {
namespace {

bool has_value_for_common(const ObjectFile& file, const Symbol& symbol) {
    std::span<const Object::Symbol> globals = std::span(file.object.symbols).subspan(file.object.first_global);
    return std::any_of(globals.begin(), globals.end(), [&](const Object::Symbol& given) {
        return given.name == symbol.name && given.binding == Binding::global && given.type != SymbolType::function &&
               given.section && (given.section < file.sections.size() || given.section == Object::Symbol::absolute);
    });
}

} // namespace

class Resolver::ArchiveSearch {
public:
    ArchiveSearch(Resolver& resolver, ArchiveFile& archive, Search search)
        : resolver_(resolver), link_(resolver.link_), archive_(archive), search_(search) {}

    void run() {
        for (queue_new_names(); !queue_.empty(); queue_new_names()) {
            Request request = queue_.top();
            queue_.pop();
            now_ = request.moment;
            ArchiveFile::Member& member = archive_.members[archive_.definitions[uint32_t(now_)].member];
            if (!member.linked && resolver_.is_sought(*request.symbol, search_))
                take(member, *request.symbol);
        }
    }

private:
    struct Request {
        /// The sweep in the high half, and the place in the index in the low one.
        uint64_t moment;
        const Symbol* symbol;

        bool operator<(const Request& other) const { return moment > other.moment; }
    };
    static constexpr uint64_t one_sweep = uint64_t{1} << 32;

    void request(const ArchiveFile::Definition& definition, const Symbol& symbol) {
        uint64_t moment = now_ - now_ % one_sweep + (&definition - archive_.definitions.data());
        queue_.push({moment < now_ ? moment + one_sweep : moment, &symbol});
        likely_.push_back(definition.member);
    }

    void queue_new_names() {
        std::span<const Wanted> names = std::span(resolver_.wanted_).subspan(archive_.searched);
        archive_.searched += names.size();
        // Going through the shorter list keeps a link with many archives linear.
        if (archive_.definitions.size() < names.size() / 8) {
            for (const ArchiveFile::Definition& definition : archive_.definitions)
                if (const Symbol* symbol = link_.symbols.find(definition.name);
                    symbol && symbol->wanted && resolver_.is_sought(*symbol, search_))
                    request(definition, *symbol);
            return;
        }
        for (Wanted wanted : names)
            if (resolver_.is_sought(*wanted.symbol, search_))
                for (const ArchiveFile::Definition* definition = archive_.find(wanted.symbol->name, wanted.hash);
                     definition; definition = archive_.next_of_name(*definition))
                    request(*definition, *wanted.symbol);
    }

    // The members that this one would bring in. Nothing is written meanwhile, so any thread may ask.
    std::vector<uint32_t> members_needed_by(const ObjectFile& file) const {
        std::vector<uint32_t> members;
        for (size_t i = 0; i < file.hashes.size(); ++i) {
            const Object::Symbol& given = file.object.symbols[file.object.first_global + i];
            if (given.section != Object::Symbol::undefined || given.binding == Binding::weak)
                continue;
            const ArchiveFile::Definition* definition = archive_.find(given.name, file.hashes[i]);
            if (!definition || archive_.members[definition->member].is_read_ahead)
                continue;
            if (const Symbol* symbol = link_.symbols.find(given.name, file.hashes[i]); !symbol || is_missing(*symbol))
                members.push_back(definition->member);
        }
        return members;
    }

    // Members are entered one at a time, but all that will probably be taken can be read in parallel first.
    void read_ahead() {
        std::vector<ObjectFile*> files;
        while (!likely_.empty()) {
            std::vector<uint32_t> batch = std::exchange(likely_, {});
            std::erase_if(batch, [&](uint32_t at) { return std::exchange(archive_.members[at].is_read_ahead, true); });
            std::vector<std::vector<uint32_t>> next(batch.size());
            link_.workers.run(batch.size(), [&](size_t i) {
                try {
                    archive_.read_member(link_, archive_.members[batch[i]]);
                    next[i] = members_needed_by(*archive_.members[batch[i]].file);
                } catch (const Error&) { // If it is taken after all, it is read again and reported.
                    return;
                }
            });
            for (const std::vector<uint32_t>& members : next)
                likely_.insert(likely_.end(), members.begin(), members.end());
            for (uint32_t at : batch)
                if (ObjectFile* file = archive_.members[at].file.get(); file && !archive_.members[at].linked)
                    files.push_back(file);
        }
        link_.symbols.find_ahead(link_.workers, files);
    }

    const File* first_user_of(const Symbol& symbol) const {
        if (resolver_.used_first_by_user_.find(symbol.name))
            return nullptr;
        if (symbol.used_strongly)
            return symbol.file;
        std::string_view name = VersionedName(symbol.name).name;
        auto user = std::find_if(link_.libraries.begin(), link_.libraries.end(), [&](SharedFile* file) {
            return file->find(name, [](const SharedObject::Symbol& given) { return !given.defined; });
        });
        return user == link_.libraries.end() ? nullptr : *user;
    }

    void take(ArchiveFile::Member& member, const Symbol& symbol) {
        if (!member.file && link_.workers.has_threads())
            read_ahead();
        archive_.read_member(link_, member);
        ObjectFile& file = *member.file;
        if (symbol.kind == Symbol::Kind::common && !has_value_for_common(file, symbol))
            return;
        member.linked = true;
        check_target(link_, file.object.target, file.name);
        file.fetched_for = &symbol;
        file.fetched_by = first_user_of(symbol);
        resolver_.add(file);
    }

    Resolver& resolver_;
    Link& link_;
    ArchiveFile& archive_;
    Search search_;
    std::priority_queue<Request> queue_;
    uint64_t now_ = 0;
    std::vector<uint32_t> likely_;
};

bool Resolver::search(ArchiveFile& archive, Search search) {
    size_t objects_before = link_.objects.size();
    archive.build_index(link_);
    if (archive.has_versions)
        want_versions_for_libraries(archive);
    ArchiveSearch(*this, archive, search).run();
    return link_.objects.size() != objects_before;
}

void Resolver::add_whole(ArchiveFile& archive) {
    if (std::exchange(archive.is_linked_whole, true))
        return;
    if (archive.is_indexed || archive.members.empty())
        archive.list_all_members();
    std::vector<ArchiveFile::Member*> members;
    for (ArchiveFile::Member& member : archive.members)
        if (!std::exchange(member.linked, true))
            members.push_back(&member);
    std::sort(members.begin(), members.end(), [](auto* a, auto* b) { return a->offset < b->offset; });
    if (std::ranges::any_of(members, [](const ArchiveFile::Member* member) { return !member->file; }))
        link_.workers.for_each(members, [&](ArchiveFile::Member* member) { archive.read_member(link_, *member); });
    for (ArchiveFile::Member* member : members) {
        check_target(link_, member->file->object.target, member->file->name);
        add(*member->file);
    }
}

} // namespace tenon::linker
