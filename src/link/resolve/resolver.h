// Decides which definition each name gets.
#pragma once

#include "link/input/input_files.h"

namespace tenon::linker {

/// Enters files into the symbol table, one at a time and in the order of the command line.
class Resolver {
public:
    explicit Resolver(Link& link) : link_(link) {}

    void add(ObjectFile& file);
    void add(SharedFile& file);
    void add_whole(ArchiveFile& archive);
    /// Links the members that define a wanted name, and then those that they need. Says whether there were any.
    /// With `for_commons`, a member that gives a common symbol its value is linked too.
    bool search(ArchiveFile& archive, bool for_commons);
    /// A use of a name by the script or the command line.
    Symbol& refer_to(std::string_view name);
    /// The names that are wanted and still undefined.
    std::vector<Symbol*> missing() const;
    /// Binds references that name a version, and works out which libraries are needed.
    void finish();

private:
    struct Wanted {
        Symbol* symbol;
        uint32_t hash;
    };
    struct KeptGroup {
        ObjectFile* file;
        const Object::Group* group;
    };

    void want(Symbol& symbol, uint32_t hash);
    void keep_first_groups(ObjectFile& file);
    void drop_group(ObjectFile& file, const Object::Group& group, std::string_view signature);
    void add_global(ObjectFile& file, uint32_t number);
    void add_common(Symbol& symbol, ObjectFile& file, uint32_t number);
    void note_duplicate(const Symbol& symbol, ObjectFile& file, uint32_t number);
    void report_duplicates();
    void trace(const File& file, std::string_view name, bool defines);
    void bind_versioned_references();
    void find_needed_libraries();

    Link& link_;
    std::vector<Wanted> wanted_;
    /// Only the groups that hold debug information.
    NameMap<KeptGroup> debug_groups_;
    std::vector<std::pair<Symbol, Symbol>> duplicates_;
};

} // namespace tenon::linker
