// An archive is searched where it stands on the command line, as by every Unix linker. The members that it is asked
// for are read together, in parallel, and then entered one by one, so the outcome is that of a single thread.
#include "link/resolve/resolver.h"
#include "link/lto/lto.h"
#include "link/messages.h"

#include <algorithm>

namespace tenon::linker {
namespace {

constexpr size_t most_duplicates_described = 50;

// The lower one wins.
enum class Strength : uint8_t { strong, common, weak, shared, none };

Strength strength_of(const Symbol& symbol) {
    switch (symbol.kind) {
    case Symbol::Kind::undefined: return Strength::none;
    case Symbol::Kind::shared: return Strength::shared;
    case Symbol::Kind::common: return Strength::common;
    case Symbol::Kind::defined: break;
    }
    return symbol.binding == Binding::global ? Strength::strong : Strength::weak;
}

void make_undefined(Symbol& symbol, File* user) {
    symbol.kind = Symbol::Kind::undefined;
    symbol.file = user;
    symbol.size = 0;
}

void restrict_visibility(Symbol& symbol, Visibility visibility) {
    if (symbol.visibility == Visibility::normal || visibility < symbol.visibility)
        symbol.visibility = visibility;
}

void define_in_object(Symbol& symbol, ObjectFile& file, uint32_t number, Symbol::Kind kind) {
    const Object::Symbol& given = file.object.symbols[number];
    symbol.file = &file;
    symbol.number = number;
    symbol.kind = kind;
    symbol.section = given.section < file.sections.size() ? &file.sections[given.section] : nullptr;
    symbol.value = given.value;
    symbol.size = given.size;
    symbol.binding = given.binding == Binding::local ? Binding::global : given.binding;
    symbol.type = given.type == SymbolType::common || given.type == SymbolType::section ? SymbolType::data : given.type;
    symbol.marks = given.marks;
}

void define_in_library(Symbol& symbol, SharedFile& file, uint32_t number) {
    const SharedObject::Symbol& given = file.library.symbols[number];
    symbol.file = &file;
    symbol.number = number;
    symbol.kind = Symbol::Kind::shared;
    symbol.size = given.size;
    symbol.type = given.type == SymbolType::indirect_function ? SymbolType::function : given.type;
    symbol.visibility = Visibility::normal;
    symbol.marks = given.marks;
    file.symbols[number] = &symbol;
}

bool is_missing(const Symbol& symbol) { return symbol.is_undefined() && !symbol.set_by_script; }

bool has_value_for_common(const ObjectFile& file, const Symbol& symbol) {
    std::span<const Object::Symbol> globals = std::span(file.object.symbols).subspan(file.object.first_global);
    return symbol.kind == Symbol::Kind::common &&
           std::any_of(globals.begin(), globals.end(), [&](const Object::Symbol& given) {
               return given.name == symbol.name && given.binding == Binding::global &&
                      given.type != SymbolType::function && given.section && given.section < file.sections.size();
           });
}

} // namespace

void Resolver::want(Symbol& symbol, uint32_t hash) {
    if (!symbol.wanted && (symbol.is_undefined() || symbol.kind == Symbol::Kind::common)) {
        symbol.wanted = true;
        wanted_.push_back({&symbol, hash});
    }
}

Symbol& Resolver::refer_to(std::string_view name) {
    Symbol& symbol = link_.symbols.intern(name);
    symbol.used = symbol.used_strongly = true;
    want(symbol, hash_name(name));
    link_.roots.push_back(&symbol);
    return symbol;
}

std::vector<Symbol*> Resolver::missing() const {
    std::vector<Symbol*> symbols;
    for (Wanted wanted : wanted_)
        if (is_missing(*wanted.symbol) && wanted.symbol->used_strongly)
            symbols.push_back(wanted.symbol);
    return symbols;
}

void Resolver::trace(const File& file, std::string_view name, bool defines) {
    const std::vector<std::string>& traced = link_.options.traced_symbols;
    if (std::find(traced.begin(), traced.end(), name) != traced.end())
        append(link_.result.report, "{}: {} {}\n", file.name, defines ? "definition of" : "reference to", name);
}

void Resolver::drop_group(ObjectFile& file, const Object::Group& group, std::string_view signature) {
    for (uint32_t index : group.sections) {
        InputSection& section = file.sections[index];
        section.live = false;
        // A table of macros refers to those of its headers, which are shared through groups.
        const KeptGroup* kept = section.has(SectionFlag::allocated) ? nullptr : debug_groups_.find(signature);
        for (size_t i = 0; kept && i < kept->group->sections.size(); ++i)
            if (InputSection& twin = kept->file->sections[kept->group->sections[i]];
                twin.name() == section.name() && twin.size == section.size)
                link_.replacements.emplace_back(&section, &twin);
    }
}

void Resolver::keep_first_groups(ObjectFile& file) {
    auto is_first = [](Symbol& signature) {
        bool first = !signature.names_group;
        signature.names_group = true;
        return first;
    };
    for (const Object::Group& group : file.object.groups) {
        if (!group.comdat || group.sections.empty())
            continue;
        Symbol* signature = file.symbols[group.signature];
        if (group.signature < file.object.first_global)
            signature = &link_.symbols.intern(signature->type == SymbolType::section && signature->section
                                                  ? signature->section->name()
                                                  : signature->name);
        if (!is_first(*signature))
            drop_group(file, group, signature->name);
        else if (!file.sections[group.sections[0]].has(SectionFlag::allocated))
            debug_groups_[signature->name] = {&file, &group};
    }
    if (!file.has_link_once)
        return;
    // Before there were groups, the name did their job. Newer compilers put the same code in a group named for it.
    constexpr std::string_view code_prefix = ".gnu.linkonce.t.";
    for (InputSection& section : file.sections) {
        std::string_view name = section.name();
        if (section.live && name.starts_with(".gnu.linkonce.") && !section.has(SectionFlag::grouped))
            section.live =
                is_first(link_.symbols.intern(name.substr(name.starts_with(code_prefix) * code_prefix.size())));
    }
}

void Resolver::note_duplicate(const Symbol& symbol, ObjectFile& file, uint32_t number) {
    Symbol second = symbol;
    define_in_object(second, file, number, Symbol::Kind::defined);
    // `.symver` leaves the plain name beside the default version, and two files may agree on a constant.
    if ((second.section == symbol.section && second.value == symbol.value) ||
        link_.options.allow_multiple_definitions || file.has_only_addresses ||
        static_cast<const ObjectFile*>(symbol.file)->has_only_addresses)
        return;
    duplicates_.emplace_back(symbol, second);
}

void Resolver::report_duplicates() {
    size_t described = std::min(duplicates_.size(), most_duplicates_described);
    for (const auto& [first, second] : std::span(duplicates_).first(described))
        link_.complain({static_cast<const ObjectFile*>(second.file)->object.symbols[second.number].name,
                        fmt::format("`{}` is defined twice: in {}, and in {}", display_name(link_, first),
                                    describe_definition(link_, first), describe_definition(link_, second))});
    if (duplicates_.size() > described)
        link_.complain({{}, fmt::format("and {} more are defined twice", duplicates_.size() - described)});
}

void Resolver::add_common(Symbol& symbol, ObjectFile& file, uint32_t number) {
    const Object::Symbol& given = file.object.symbols[number];
    if (!std::has_single_bit(given.value + !given.value) || given.value > UINT32_MAX)
        fail({}, "{} is corrupt: `{}` has an alignment of {}", file.name, given.name, given.value);
    if (link_.options.warn_common && strength_of(symbol) <= Strength::common)
        link_.diagnostics.warning({{},
                                   fmt::format("the common symbol `{}` of {} is joined with that of {}", symbol.name,
                                               file.name, symbol.file->name)});
    if (strength_of(symbol) == Strength::strong)
        return;
    bool joins = symbol.kind == Symbol::Kind::common;
    uint64_t alignment = std::max<uint64_t>(joins ? symbol.value : 1, given.value);
    if (!joins || given.size > symbol.size)
        define_in_object(symbol, file, number, Symbol::Kind::common);
    symbol.value = alignment;
    want(symbol, file.hashes[number - file.object.first_global]);
}

void Resolver::add_global(ObjectFile& file, uint32_t number) {
    const Object::Symbol& given = file.object.symbols[number];
    Symbol& symbol = *file.symbols[number];
    symbol.used = true;
    if (given.visibility != Visibility::normal) {
        restrict_visibility(symbol, given.visibility);
        if (symbol.kind == Symbol::Kind::shared) {
            make_undefined(symbol, &file);
            symbol.wanted = false;
        }
    }
    bool undefined = given.section == Object::Symbol::undefined;
    if (!link_.options.traced_symbols.empty())
        trace(file, given.name, !undefined);

    if (undefined || (given.section < file.sections.size() && !file.sections[given.section].live)) {
        symbol.marks |= given.marks;
        if (symbol.is_undefined() && !symbol.file) {
            symbol.file = &file;
            symbol.type = given.type == SymbolType::per_thread ? SymbolType::per_thread : SymbolType::none;
            symbol.number = number;
        }
        if (given.binding != Binding::weak || !undefined) {
            symbol.used_strongly = true;
            want(symbol, file.hashes[number - file.object.first_global]);
        }
    } else if (given.section == Object::Symbol::common || given.section == Object::Symbol::large_common) {
        add_common(symbol, file, number);
    } else if (Strength offered = given.binding == Binding::global ? Strength::strong : Strength::weak;
               offered < strength_of(symbol)) {
        define_in_object(symbol, file, number, Symbol::Kind::defined);
    } else if (offered == Strength::strong) {
        note_duplicate(symbol, file, number);
    }
}

void Resolver::add(ObjectFile& file) {
    if (file.bytecode && link_.lto->replaces(link_, file))
        return;
    file.order = link_.objects.size();
    link_.objects.push_back(&file);
    if (link_.options.trace_files)
        append(link_.result.report, "{}\n", file.name);
    uint32_t first = file.object.first_global;
    for (uint32_t i = first; i < file.symbols.size(); ++i) {
        std::string_view name = file.object.symbols[i].name;
        if (file.has_versions && !link_.is_relocatable()) {
            name = name.substr(0, name.find("@@"));
            file.hashes[i - first] = hash_name(name);
        }
        file.symbols[i] = &link_.symbols.intern(name, file.hashes[i - first]);
    }
    keep_first_groups(file);
    for (uint32_t i = first; i < file.symbols.size(); ++i)
        add_global(file, i);
}

void Resolver::add(SharedFile& file) {
    link_.libraries.push_back(&file);
    file.symbols.resize(file.library.symbols.size());
    for (uint32_t i = 0; i < file.symbols.size(); ++i) {
        const SharedObject::Symbol& given = file.library.symbols[i];
        if (given.defined && given.hidden_version)
            continue;
        Symbol& symbol = link_.symbols.intern(given.name, file.hashes[i]);
        file.symbols[i] = &symbol;
        symbol.in_shared_library = true;
        if (!link_.options.traced_symbols.empty())
            trace(file, given.name, given.defined);
        if (given.defined && symbol.is_undefined() && symbol.visibility == Visibility::normal)
            define_in_library(symbol, file, i);
        else if (!given.defined && given.binding != Binding::weak && given.version.empty())
            want(symbol, file.hashes[i]);
    }
}

void Resolver::add_whole(ArchiveFile& archive) {
    if (std::exchange(archive.is_linked_whole, true))
        return;
    // The index leaves out members that define nothing.
    std::vector<ArchiveFile::Member> unlisted;
    size_t listed = 0;
    for (uint64_t offset : archive.reader.member_offsets()) {
        while (listed < archive.members.size() && archive.members[listed].offset < offset)
            ++listed;
        if (listed == archive.members.size() || archive.members[listed].offset != offset)
            unlisted.push_back({offset});
    }
    std::move(unlisted.begin(), unlisted.end(), std::back_inserter(archive.members));
    std::vector<ArchiveFile::Member*> members;
    for (ArchiveFile::Member& member : archive.members)
        if (!std::exchange(member.linked, true))
            members.push_back(&member);
    std::sort(members.begin(), members.end(), [](auto* a, auto* b) { return a->offset < b->offset; });
    link_.workers.for_each(members, [&](ArchiveFile::Member* member) { archive.read_member(link_, *member); });
    for (ArchiveFile::Member* member : members) {
        check_target(link_, member->file->object.target, member->file->name);
        add(*member->file);
    }
}

bool Resolver::search(ArchiveFile& archive, bool for_commons) {
    struct Request {
        uint32_t member;
        const Symbol* symbol;
    };
    auto is_sought = [&](const Symbol& symbol) {
        return is_missing(symbol) || (for_commons && symbol.kind == Symbol::Kind::common);
    };
    std::vector<Request> requests;
    std::vector<uint32_t> members;
    size_t objects_before = link_.objects.size();
    while (archive.searched < wanted_.size()) {
        requests.clear();
        // Going through the shorter list keeps a link with many archives linear.
        if (archive.definitions.size() < (wanted_.size() - archive.searched) / 8) {
            for (const ArchiveFile::Definition& definition : archive.definitions)
                if (const Symbol* symbol = link_.symbols.find(definition.name); symbol && symbol->wanted)
                    requests.push_back({definition.member, symbol});
        } else {
            for (Wanted wanted : std::span(wanted_).subspan(archive.searched))
                if (const ArchiveFile::Definition* definition =
                        is_sought(*wanted.symbol) ? archive.find(wanted.symbol->name, wanted.hash) : nullptr)
                    requests.push_back({definition->member, wanted.symbol});
        }
        archive.searched = wanted_.size();
        std::erase_if(requests, [&](Request request) { return !is_sought(*request.symbol); });
        std::sort(requests.begin(), requests.end(), [](Request a, Request b) { return a.member < b.member; });

        members.clear();
        for (Request request : requests)
            if (members.empty() || members.back() != request.member)
                members.push_back(request.member);
        link_.workers.for_each(members, [&](uint32_t member) { archive.read_member(link_, archive.members[member]); });
        for (Request request : requests) {
            ArchiveFile::Member& member = archive.members[request.member];
            if ((is_missing(*request.symbol) || (for_commons && has_value_for_common(*member.file, *request.symbol))) &&
                !std::exchange(member.linked, true)) {
                check_target(link_, member.file->object.target, member.file->name);
                member.file->fetched_for = request.symbol;
                member.file->fetched_by = request.symbol->file;
                add(*member.file);
            }
        }
    }
    return link_.objects.size() != objects_before;
}

void Resolver::bind_versioned_references() {
    NameMap<Symbol*> references;
    for (const ObjectFile* file : link_.objects)
        if (file->has_versions)
            for (Symbol* symbol : std::span(file->symbols).subspan(file->object.first_global))
                if (symbol->is_undefined() && symbol->name.find('@') != symbol->name.npos)
                    references[symbol->name] = symbol;
    if (references.empty())
        return;
    auto unbound = [&](std::string_view name, std::string_view version) -> Symbol* {
        Symbol** found = references.find(fmt::format("{}@{}", name, version));
        return found && (*found)->is_undefined() ? *found : nullptr;
    };
    for (ObjectFile* file : link_.objects) {
        for (uint32_t i = file->object.first_global; file->has_versions && i < file->symbols.size(); ++i) {
            std::string_view name = file->object.symbols[i].name;
            size_t at = file->object.symbols[i].section ? name.find("@@") : name.npos;
            if (Symbol* symbol = at == name.npos ? nullptr : unbound(name.substr(0, at), name.substr(at + 2))) {
                define_in_object(*symbol, *file, i, Symbol::Kind::defined);
                restrict_visibility(*symbol, Visibility::hidden);
            }
        }
    }
    for (SharedFile* file : link_.libraries)
        for (uint32_t i = 0; i < file->symbols.size(); ++i)
            if (const SharedObject::Symbol& given = file->library.symbols[i]; given.defined)
                if (Symbol* symbol = unbound(given.name, given.version))
                    define_in_library(*symbol, *file, i);
}

void Resolver::find_needed_libraries() {
    for (const Symbol* symbol : link_.symbols.all())
        if (symbol->kind == Symbol::Kind::shared && symbol->used_strongly && !symbol->set_by_script)
            static_cast<SharedFile*>(symbol->file)->needed = true;

    // A library that uses another without naming it leaves that to the program.
    std::vector<SharedFile*> needed;
    std::copy_if(link_.libraries.begin(), link_.libraries.end(), std::back_inserter(needed),
                 [](const SharedFile* file) { return file->needed; });
    for (size_t next = 0; next < needed.size() && needed.size() < link_.libraries.size(); ++next) {
        const SharedFile& user = *needed[next];
        for (size_t i = 0; i < user.symbols.size(); ++i) {
            const SharedObject::Symbol& given = user.library.symbols[i];
            if (given.defined || given.binding == Binding::weak || user.symbols[i]->kind != Symbol::Kind::shared)
                continue;
            auto* owner = static_cast<SharedFile*>(user.symbols[i]->file);
            const std::vector<std::string_view>& named = user.library.needed;
            if (!owner->needed && std::find(named.begin(), named.end(), owner->soname) == named.end()) {
                owner->needed = true;
                needed.push_back(owner);
            }
        }
    }
    for (const SharedFile* file : link_.libraries)
        if (!file->needed)
            for (Symbol* symbol : file->symbols)
                if (symbol && symbol->file == file && symbol->used)
                    make_undefined(*symbol, &link_.own);
}

void Resolver::finish() {
    report_duplicates();
    std::sort(link_.replacements.begin(), link_.replacements.end());
    if (link_.is_relocatable())
        return;
    bind_versioned_references();
    if (!link_.libraries.empty())
        find_needed_libraries();
}

} // namespace tenon::linker
