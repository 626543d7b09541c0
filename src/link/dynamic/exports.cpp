// Which symbols the loader sees, under which versions, and which of them another module may replace.
#include "link/input/inputs.h"
#include "link/messages.h"
#include "link/passes.h"

#include <algorithm>

namespace tenon::linker {
namespace {

constexpr uint16_t first_named_version = 2, not_default_version = 0x8000;
constexpr size_t symbols_per_job = 4096;

// Finds the most specific of many patterns: a whole name, then a wildcard, and last a lone `*`.
class NameMatcher {
public:
    void add(const VersionNode::Name& name, uint16_t value) {
        needs_demangling_ |= name.is_demangled;
        if (name.pattern.is_literal()) {
            std::optional<uint16_t>& slot = (name.is_demangled ? demangled_ : plain_)[name.pattern.text()];
            slot = slot && name.is_local ? slot : value;
        } else if (name.pattern.matches_all()) {
            fallback_ = fallback_ && name.is_local ? fallback_ : value;
        } else { // Those that export come first, and of those the later.
            wildcards_.insert(name.is_local ? wildcards_.end() : wildcards_.begin(), {&name, value});
        }
    }

    std::optional<uint16_t> find(std::string_view name) const {
        if (const std::optional<uint16_t>* found = plain_.find(name))
            return *found;
        std::string storage = needs_demangling_ ? demangled(name) : "";
        std::string_view readable = storage.empty() ? name : storage;
        if (const std::optional<uint16_t>* found = demangled_.find(readable))
            return *found;
        for (auto [wildcard, value] : wildcards_)
            if (wildcard->pattern.matches(wildcard->is_demangled ? readable : name))
                return value;
        return fallback_;
    }

private:
    NameMap<std::optional<uint16_t>> plain_, demangled_;
    std::deque<std::pair<const VersionNode::Name*, uint16_t>> wildcards_;
    std::optional<uint16_t> fallback_;
    bool needs_demangling_ = false;
};

NameMatcher version_matcher(Link& link) {
    NameMatcher matcher;
    for (size_t i = 0; i < link.script.versions.size(); ++i) {
        const VersionNode& node = link.script.versions[i];
        for (const VersionNode::Name& name : node.names) {
            matcher.add(name, name.is_local       ? VER_NDX_LOCAL
                              : node.name.empty() ? VER_NDX_GLOBAL
                                                  : first_named_version + i);
            if (link.options.allow_undefined_versions || name.is_local || name.is_demangled ||
                !name.pattern.is_literal())
                continue;
            if (const Symbol* symbol = link.symbols.find(name.pattern.text()); !symbol || !symbol->is_defined())
                link.diagnostics.error({name.pattern.text(), fmt::format("`{}` is not defined", name.pattern.text())});
        }
    }
    return matcher;
}

// `name@@VERSION` is what new programs get, and `name@VERSION` is kept for old ones.
void apply_versions_in_names(Link& link, const ObjectFile& file) {
    std::vector<VersionNode>& nodes = link.script.versions;
    for (size_t i = file.object.first_global; i < file.symbols.size(); ++i) {
        std::string_view name = file.object.symbols[i].name;
        Symbol& symbol = *file.symbols[i];
        size_t at = name.rfind('@');
        if (at == name.npos || symbol.file != &file || !symbol.is_defined() || !file.object.symbols[i].section)
            continue;
        std::string_view version = name.substr(at + 1);
        size_t index =
            std::find_if(nodes.begin(), nodes.end(), [&](const VersionNode& node) { return node.name == version; }) -
            nodes.begin();
        bool is_default = name.find("@@") != name.npos;
        if (version.empty())
            symbol.version = VER_NDX_GLOBAL;
        else if (index < nodes.size())
            symbol.version = (first_named_version + index) | (is_default ? 0 : not_default_version);
        else if (link.is_shared())
            link.diagnostics.error(
                {{},
                 fmt::format("{} defines `{}`, but there is no version {}", file.name, name, version),
                 "name it in a `--version-script`"});
        // The plain name that `.symver` was given is only how the source spelt it.
        Symbol* plain = is_default ? nullptr : link.symbols.find(name.substr(0, at));
        if (plain && plain->file == &file && plain->section == symbol.section && plain->value == symbol.value &&
            plain->version == (symbol.version & ~not_default_version))
            plain->version = VER_NDX_LOCAL;
    }
}

bool is_from_excluded_library(const Link& link, const Symbol& symbol) {
    if (link.options.excluded_libraries.empty() || !symbol.file)
        return false;
    std::string_view archive = static_cast<const ObjectFile*>(symbol.file)->archive;
    archive = archive.substr(archive.rfind('/') + 1);
    return !archive.empty() && std::any_of(link.options.excluded_libraries.begin(),
                                           link.options.excluded_libraries.end(), [&](const std::string& name) {
                                               return name == "ALL" || name == archive || name + ".a" == archive;
                                           });
}

bool has_loader(const Link& link) {
    return link.is_dynamic && (link.is_shared() || !link.libraries.empty() || link.tables.interpreter->size);
}

} // namespace

void decide_export(const Link& link, Symbol& symbol) {
    const LinkOptions& options = link.options;
    if (!symbol.is_defined()) {
        bool stays_zero = !options.dynamic_undefined_weak && symbol.is_undefined() && !symbol.used_strongly;
        symbol.preemptible = symbol.visibility == Visibility::normal && has_loader(link) && !stays_zero;
        return;
    }
    symbol.exported = link.is_dynamic && !symbol.is_hidden() && symbol.version != VER_NDX_LOCAL &&
                      (link.is_shared() || options.export_dynamic || symbol.in_shared_library);
    bool is_bound_here = options.symbolic == LinkOptions::Symbolic::all || !link.script.dynamic_list.empty() ||
                         (options.symbolic == LinkOptions::Symbolic::functions && symbol.type != SymbolType::data &&
                          symbol.type != SymbolType::per_thread && symbol.section && symbol.section->is_code());
    symbol.preemptible = symbol.exported && link.is_shared() && symbol.visibility == Visibility::normal &&
                         (!is_bound_here || symbol.binding == Binding::unique);
}

void decide_exports(Link& link) {
    if (!link.is_dynamic)
        return;
    const std::vector<Symbol*>& symbols = link.symbols.all();
    auto for_each_symbol = [&](const auto& job) {
        link.workers.run_in_ranges(symbols.size(), symbols_per_job, [&](size_t begin, size_t end) {
            for (size_t i = begin; i < end; ++i)
                job(*symbols[i]);
        });
    };
    if (!link.script.versions.empty() || !link.options.excluded_libraries.empty()) {
        NameMatcher versions = version_matcher(link);
        for_each_symbol([&](Symbol& symbol) {
            if (symbol.is_defined())
                symbol.version = is_from_excluded_library(link, symbol)
                                     ? VER_NDX_LOCAL
                                     : versions.find(symbol.name).value_or(VER_NDX_GLOBAL);
        });
    }
    for (const ObjectFile* file : link.objects)
        if (file->has_versions)
            apply_versions_in_names(link, *file);

    NameMatcher listed;
    for (const std::vector<VersionNode::Name>* list : {&link.script.export_list, &link.script.dynamic_list})
        for (const VersionNode::Name& name : *list)
            listed.add(name, 1);
    bool has_list = !link.script.export_list.empty() || !link.script.dynamic_list.empty();
    for_each_symbol([&](Symbol& symbol) {
        bool is_listed = has_list && symbol.is_defined() && listed.find(symbol.name);
        symbol.in_shared_library |= is_listed;
        decide_export(link, symbol);
        symbol.preemptible |=
            is_listed && symbol.exported && link.is_shared() && symbol.visibility == Visibility::normal;
    });
}

void check_library_references(Link& link) {
    using Report = LinkOptions::Report;
    Report how = link.options.unresolved_in_libraries.value_or(link.is_shared() ? Report::ignore : Report::error);
    if (how == Report::error && link.options.unresolved_are_warnings)
        how = Report::warning;
    auto is_linked = [&](std::string_view soname) {
        return std::any_of(link.libraries.begin(), link.libraries.end(),
                           [&](const SharedFile* file) { return file->soname == soname; });
    };
    for (const SharedFile* file : link.libraries) {
        // What a library needs may well be in one of its own libraries, which this link has not seen.
        if (how == Report::ignore || !file->needed ||
            !std::all_of(file->library.needed.begin(), file->library.needed.end(), is_linked))
            continue;
        for (size_t i = 0; i < file->symbols.size(); ++i) {
            const SharedObject::Symbol& given = file->library.symbols[i];
            if (given.defined || given.binding == Binding::weak || !given.version.empty())
                continue;
            const Symbol& symbol = *file->symbols[i];
            if (symbol.is_undefined() && symbol.file != &link.own)
                link.report(how, undefined_symbol_error(link, symbol, file->name));
            else if (symbol.is_defined() && symbol.is_hidden())
                link.report(how, {{},
                                  fmt::format("{} needs `{}`, which is hidden in {}", file->name,
                                              display_name(link, symbol), describe_definition(link, symbol))});
        }
    }
}

} // namespace tenon::linker
