// Decides which definition each name gets.
#pragma once

#include "link/input/input_files.h"

namespace tenon::linker {

/// Enters files into the symbol table, one at a time and in the order of the command line. resolver.cpp has the rules
/// for objects; archive_search.cpp, libraries.cpp and versioned_names.cpp have the rest.
class Resolver {
public:
    /// `backwards` is the second look that a name gets if it would otherwise be an error.
    enum class Search : uint8_t { in_order, backwards };

    explicit Resolver(Link& link) : link_(link) {}

    void add(ObjectFile& file);
    /// A library that is not `needed` is one that only another library names. The objects cannot rely on it.
    void add(SharedFile& file);
    /// Adds a library under `--as-needed` if it defines a name that is missing. Says whether it did so.
    bool add_if_needed(SharedFile& file, Search search);
    void add_whole(ArchiveFile& archive);
    /// Links the members that define a wanted name, and then those that they need. Says whether there were any.
    bool search(ArchiveFile& archive, Search search);
    /// A use of a name by the script or the command line.
    Symbol& refer_to(std::string_view name);
    /// The names that are wanted and still undefined.
    std::vector<Symbol*> missing() const;
    /// Reports duplicates, and joins the symbols that are one thing under two names.
    void finish();

    /// A definition whose name in its object is `name@VERSION` or `name@@VERSION`.
    struct VersionedDefinition {
        Symbol* symbol;
        std::string_view full_name;
        const ObjectFile* file;
    };
    const std::vector<VersionedDefinition>& versioned_definitions() const { return versioned_definitions_; }

private:
    class ArchiveSearch;
    struct Wanted {
        Symbol* symbol;
        uint32_t hash;
    };
    struct KeptGroup {
        ObjectFile* file;
        const Object::Group* group;
    };

    void want(Symbol& symbol, uint32_t hash);
    bool is_sought(const Symbol& symbol, Search search) const;
    void keep_first_groups(ObjectFile& file);
    void drop_group(ObjectFile& file, const Object::Group& group, std::string_view signature);
    void add_global(ObjectFile& file, uint32_t number);
    void add_reference(Symbol& symbol, ObjectFile& file, uint32_t number);
    void add_common(Symbol& symbol, ObjectFile& file, uint32_t number);
    void replace_common(Symbol& symbol, ObjectFile& file, uint32_t number);
    void check_replaced_common(const Symbol& common, const Symbol& definition);
    void note_duplicate(const Symbol& symbol, ObjectFile& file, uint32_t number);
    void report_duplicates();
    void trace(const File& file, std::string_view name, bool defines);

    void add_library_definition(Symbol& symbol, SharedFile& file, uint32_t number);
    void join_common(Symbol& symbol, SharedFile& file, uint32_t number, bool library_came_first);
    bool supplies_missing_name(SharedFile& file, Search search);

    void add_versioned_names(ObjectFile& file);
    void bind_to_version(Symbol& reference, SharedFile& file);
    void want_versions_for_libraries(const ArchiveFile& archive);
    void join_versioned_names();

    Link& link_;
    std::vector<Wanted> wanted_;
    /// The names that the script or the command line used before any file did.
    NameMap<bool> used_first_by_user_;
    /// The DT_NEEDED of all the libraries so far.
    NameMap<bool> named_by_libraries_;
    /// The `name@VERSION` that objects refer to.
    NameMap<Symbol*> versioned_references_;
    std::vector<VersionedDefinition> versioned_definitions_;
    /// Only the groups that hold debug information.
    NameMap<KeptGroup> debug_groups_;
    std::vector<std::pair<Symbol, Symbol>> duplicates_;
};

inline bool is_missing(const Symbol& symbol) { return symbol.is_undefined() && !symbol.set_by_script; }
void restrict_visibility(Symbol& symbol, Visibility visibility);
void define_in_library(Symbol& symbol, SharedFile& file, uint32_t number);

/// `name`, `name@VERSION` or `name@@VERSION`, in its parts.
struct VersionedName {
    explicit VersionedName(std::string_view full);

    std::string_view name, version;
    bool is_default;
};
/// The library's definition of that very version, or its reference to it. Null if it has none.
const SharedObject::Symbol* find_version(SharedFile& file, const VersionedName& sought, bool defined);

} // namespace tenon::linker
