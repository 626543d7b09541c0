// Names with a version, as `.symver` makes them. `name@@VERSION` defines two symbols, `name` and `name@VERSION`. Each
// is resolved like any other, and at the end the two become one.
#include "link/resolve/resolver.h"

#include <algorithm>
#include <unordered_map>

namespace tenon::linker {
namespace {

bool is_same_place(const Symbol& a, const Symbol& b) {
    return a.kind == b.kind && a.file == b.file && a.section == b.section && a.value == b.value;
}

// What was asked of either name now holds for the one that stays.
void inherit_uses(Symbol& kept, const Symbol& other) {
    kept.used |= other.used;
    kept.used_strongly |= other.used_strongly;
    if (other.visibility != Visibility::normal)
        restrict_visibility(kept, other.visibility);
}

void take_definition(Symbol& symbol, const Symbol& from) {
    Symbol before = std::exchange(symbol, from);
    symbol.name = before.name;
    symbol.in_shared_library = before.in_shared_library;
    inherit_uses(symbol, before);
}

} // namespace

VersionedName::VersionedName(std::string_view full) : name(full.substr(0, full.find('@'))) {
    version = full.substr(name.size());
    is_default = version.starts_with("@@");
    version.remove_prefix(is_default ? 2 : !version.empty());
}

const SharedObject::Symbol* find_version(SharedFile& file, const VersionedName& sought, bool defined) {
    return file.find(sought.name, [&](const SharedObject::Symbol& given) {
        return given.defined == defined && given.version == sought.version;
    });
}

void Resolver::bind_to_version(Symbol& reference, SharedFile& file) {
    if (!reference.is_undefined() || !file.needed)
        return;
    if (const SharedObject::Symbol* given = find_version(file, VersionedName(reference.name), true))
        define_in_library(reference, file, given - file.library.symbols.data());
}

void Resolver::add_versioned_names(ObjectFile& file) {
    for (uint32_t i = file.object.first_global; i < file.symbols.size(); ++i) {
        const Object::Symbol& given = file.object.symbols[i];
        VersionedName parts(given.name);
        Symbol* symbol = file.symbols[i];
        if (parts.name.size() == given.name.size())
            continue;
        if (given.section == Object::Symbol::undefined) {
            if (!parts.is_default && !std::exchange(versioned_references_[symbol->name], symbol))
                for (SharedFile* library : link_.libraries)
                    bind_to_version(*symbol, *library);
            continue;
        }
        if (given.section < file.sections.size() && !file.sections[given.section].live)
            continue;
        versioned_definitions_.push_back({symbol, given.name, &file});
        if (!parts.is_default)
            continue;
        Symbol& exact = link_.symbols.intern(link_.text.copy(fmt::format("{}@{}", parts.name, parts.version)));
        // A duplicate is reported under one name only.
        if (!exact.is_defined() || (symbol->file == &file && symbol->number == i)) {
            file.symbols[i] = &exact;
            add_global(file, i);
            file.symbols[i] = symbol;
        }
    }
}

// Most of the names that libraries need have versions, and few archives do. So such a name gets a symbol only here.
void Resolver::want_versions_for_libraries(const ArchiveFile& archive) {
    for (const ArchiveFile::Definition& definition : archive.definitions) {
        VersionedName parts(definition.name);
        auto defines = [&](SharedFile* file) { return find_version(*file, parts, true); };
        auto needs = [&](SharedFile* file) {
            const SharedObject::Symbol* given = find_version(*file, parts, false);
            return given && given->binding != Binding::weak;
        };
        if (!parts.version.empty() && std::any_of(link_.libraries.begin(), link_.libraries.end(), needs) &&
            std::none_of(link_.libraries.begin(), link_.libraries.end(), defines))
            want(link_.symbols.intern(definition.name), hash_name(definition.name));
    }
}

void Resolver::join_versioned_names() {
    std::unordered_map<const Symbol*, Symbol*> joined;
    for (const VersionedDefinition& definition : versioned_definitions_) {
        VersionedName parts(definition.full_name);
        Symbol& symbol = *definition.symbol;
        if (parts.is_default) {
            Symbol& exact = *link_.symbols.find(fmt::format("{}@{}", parts.name, parts.version));
            if (joined.contains(&exact))
                continue;
            if (symbol.binding == Binding::weak && exact.binding == Binding::global)
                take_definition(symbol, exact);
            inherit_uses(symbol, exact);
            joined[&exact] = &symbol;
            exact = Symbol{exact.name};
        } else if (Symbol* plain = link_.symbols.find(parts.name);
                   plain && symbol.is_defined() && plain->binding == symbol.binding && is_same_place(*plain, symbol) &&
                   VersionedName(definition.file->object.symbols[plain->number].name).version.empty()) {
            // The plain name that `.symver` was given is only how the source spelt it.
            inherit_uses(symbol, *plain);
            joined[plain] = &symbol;
            plain->version = VER_NDX_LOCAL;
        }
    }
    for (const auto& [name, reference] : versioned_references_) {
        Symbol* plain = link_.symbols.find(VersionedName(name).name);
        if (reference->kind != Symbol::Kind::shared || !plain || !is_same_place(*plain, *reference) ||
            plain->number != reference->number)
            continue;
        inherit_uses(*plain, *reference);
        static_cast<SharedFile*>(plain->file)->symbols[plain->number] = joined[reference] = plain;
        *reference = Symbol{name};
    }
    if (joined.empty())
        return;
    link_.workers.for_each(link_.objects, [&](ObjectFile* file) {
        for (Symbol*& symbol : std::span(file->symbols).subspan(file->object.first_global))
            if (auto found = joined.find(symbol); found != joined.end())
                symbol = found->second;
    });
}

} // namespace tenon::linker
