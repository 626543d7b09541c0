// Gives each definition its version: from its own name, or else from the version script.
#include "link/input/inputs.h"
#include "link/messages.h"
#include "link/passes.h"
#include "link/script/name_matcher.h"

#include <algorithm>

namespace tenon::linker {
namespace {

constexpr uint16_t first_named_version = 2, not_default_version = 0x8000;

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

class VersionAssigner {
public:
    explicit VersionAssigner(Link& link) : link_(link) {
        if (link.options.default_version)
            unlisted_ = define_version({base_version_name(link)});
        for (const VersionNode& node : link.script.versions) {
            uint16_t index =
                node.name.empty() ? unlisted_ : define_version({node.name, node.parents, node.names.empty()});
            matcher_.add(node.names, index);
            nodes_[node.name].matcher.add(node.names, index);
        }
    }

    void run() {
        check_agreement();
        if (!matcher_.empty() || !link_.options.excluded_libraries.empty() || link_.options.default_version)
            for_each_symbol(link_, [&](Symbol& symbol) {
                // The linker defines `__start_NAME` and its kind only later.
                if ((symbol.is_defined() || (symbol.used && is_linker_symbol(symbol.name))) &&
                    symbol.version != VER_NDX_LOCAL)
                    symbol.version = version_from_script(symbol);
            });
        for (const Resolver::VersionedDefinition& definition : link_.inputs->resolver.versioned_definitions())
            apply_name(*definition.symbol, definition.full_name, definition.file->name);
        for_each_command(link_.script.commands, [&](const Command& command, OutputSection*) {
            if (command.symbol && command.name.find('@') != command.name.npos)
                apply_name(*command.symbol, command.name, "the script");
        });
        if (!link_.options.allow_undefined_versions)
            check_listed_names();
        for (size_t i = 0; i < link_.versions.size(); ++i)
            add_version_symbol(link_.versions[i].name, first_named_version + i);
    }

private:
    struct Node {
        uint16_t index = 0;
        NameMatcher matcher;
    };

    uint16_t define_version(DefinedVersion version) {
        if (first_named_version + link_.versions.size() == not_default_version)
            fail({}, "ELF has no room for the version {}", version.name);
        link_.versions.push_back(std::move(version));
        return nodes_[link_.versions.back().name].index = first_named_version + link_.versions.size() - 1;
    }

    uint16_t version_from_script(const Symbol& symbol) const {
        NameMatcher::Match match = matcher_.find(symbol.name);
        if (is_from_excluded_library(link_, symbol) || (match.name && match.name->is_local))
            return VER_NDX_LOCAL;
        return match.name ? match.value : unlisted_;
    }

    bool is_exported_by_program(Symbol& symbol, const VersionedName& parts) const {
        symbol.in_shared_library |= std::any_of(link_.libraries.begin(), link_.libraries.end(), [&](SharedFile* file) {
            return find_version(*file, parts, true) || find_version(*file, parts, false);
        });
        return !symbol.is_hidden() && (link_.options.export_dynamic || symbol.in_shared_library);
    }

    // `name@@VERSION` is what new programs get, and `name@VERSION` is kept for old ones.
    void apply_name(Symbol& symbol, std::string_view full_name, std::string_view source) {
        VersionedName parts(full_name);
        if (!symbol.is_defined() || is_from_excluded_library(link_, symbol))
            return;
        if (parts.version.empty()) {
            symbol.version = VER_NDX_GLOBAL;
            return;
        }
        bool is_exported = link_.is_shared() || is_exported_by_program(symbol, parts);
        if (!nodes_.find(parts.version)) {
            if (link_.is_shared())
                link_.diagnostics.error(
                    {{},
                     fmt::format("{} defines `{}`, but there is no version {}", source, full_name, parts.version),
                     "name it in a `--version-script`"});
            if (link_.is_shared() || !is_exported)
                return;
            define_version({parts.version}); // A program needs no script to stand in for a library's symbol.
        }
        const Node& node = *nodes_.find(parts.version);
        NameMatcher::Match own = node.matcher.find(parts.name);
        bool is_local = own.name && own.name->is_local && (link_.is_shared() || !link_.options.export_dynamic);
        symbol.version = is_local ? VER_NDX_LOCAL : node.index | (parts.is_default ? 0 : not_default_version);
        // The script's entry for the name is meant for this symbol, and not for a plain one beside it.
        if (Symbol* plain = parts.is_default ? nullptr : link_.symbols.find(parts.name);
            plain && plain->version == node.index && own.name && own.name->pattern.is_literal())
            plain->version = VER_NDX_LOCAL;
    }

    // One version cannot export what another hides.
    void check_agreement() const {
        if (link_.script.versions.size() < 2)
            return;
        NameMap<const VersionNode*> hidden[2];
        for (const VersionNode& node : link_.script.versions)
            for (const VersionNode::Name& name : node.names)
                if (name.is_local)
                    hidden[name.is_demangled][name.pattern.text()] = &node;
        for (const VersionNode& node : link_.script.versions)
            for (const VersionNode::Name& name : node.names)
                if (const auto* other = hidden[name.is_demangled].find(name.pattern.text());
                    other && *other != &node && !name.is_local)
                    link_.diagnostics.error({name.pattern.text(), fmt::format("`{}` is global here, but local in {}",
                                                                              name.pattern.text(), (*other)->name)});
    }

    void check_listed_names() const {
        auto is_defined = [&](std::string_view name) {
            const Symbol* symbol = link_.symbols.find(name);
            return symbol && symbol->is_defined();
        };
        for (const VersionNode& node : link_.script.versions)
            for (const VersionNode::Name& name : node.names)
                if (std::string_view text = name.pattern.text(); !name.is_local && !name.is_demangled &&
                                                                 name.pattern.is_literal() && !is_defined(text) &&
                                                                 !is_defined(fmt::format("{}@{}", text, node.name)))
                    link_.diagnostics.error({text, fmt::format("`{}` is not defined", text)});
    }

    // Each version is also an absolute symbol. Packaging tools list these, and `dlsym` can test for them.
    void add_version_symbol(std::string_view name, uint16_t index) {
        Symbol& symbol = link_.symbols.intern(name);
        if (symbol.is_defined() || (symbol.kind == Symbol::Kind::shared && symbol.used))
            return;
        symbol = Symbol{.name = name,
                        .file = &link_.own,
                        .version = index,
                        .kind = Symbol::Kind::defined,
                        .type = SymbolType::data,
                        .used = true,
                        .in_shared_library = true};
    }

    Link& link_;
    NameMatcher matcher_;
    NameMap<Node> nodes_;
    uint16_t unlisted_ = VER_NDX_GLOBAL;
};

} // namespace

std::string_view base_version_name(const Link& link) {
    std::string_view path = link.options.output;
    return link.options.soname.empty() ? path.substr(path.rfind('/') + 1) : link.options.soname;
}

void assign_versions(Link& link) { VersionAssigner(link).run(); }

} // namespace tenon::linker
