// Finds and opens the inputs, and decides which definition each name gets.
#pragma once

#include "link/context.h"
#include "object/archive.h"

namespace tenon::linker {

struct ArchiveFile {
    ArchiveFile(std::span<const uint8_t> bytes, const std::string& path) : path(path), reader(bytes, path) {}

    struct Member {
        uint64_t offset;
        /// Null until it is read.
        std::unique_ptr<ObjectFile> file = {};
        std::unique_ptr<InputFile> thin_file = {};
        bool linked = false;
    };
    struct Definition {
        std::string_view name;
        uint32_t member;
    };

    std::string path;
    Archive reader;
    /// In order of offset.
    std::vector<Member> members;
    std::vector<Definition> definitions;
    HashIndex index;
    /// How many of the wanted names it has been searched for.
    size_t searched = 0;
    bool is_linked_whole = false;

    const Definition* find(std::string_view name, uint32_t hash) const {
        uint32_t entry = index.find(hash, [&](uint32_t at) { return definitions[at - 1].name == name; });
        return entry ? &definitions[entry - 1] : nullptr;
    }
    std::string path_of_thin(std::string_view member) const;
    void build_index(const Link& link);
    void read_member(const Link& link, Member& member) const;
};

/// Makes an object ready for `Resolver::add`. Safe on any thread.
std::unique_ptr<ObjectFile> prepare_object(const Link& link, Object object);
/// The same from a file's bytes.
std::unique_ptr<ObjectFile> read_object(const Link& link, std::span<const uint8_t> bytes, std::string name);
std::unique_ptr<SharedFile> read_library(std::span<const uint8_t> bytes, const std::string& path);
/// An object whose `.data` is these bytes.
Object object_of_data(Link& link, std::span<const uint8_t> bytes, const std::string& path);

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

class Inputs {
public:
    explicit Inputs(Link& link) : resolver(link), link_(link) {}

    void load(const std::vector<LinkInput>& inputs);
    /// Loads the libraries that objects name in `.deplibs`. Gives those that were not found.
    std::vector<std::string_view> load_named_libraries();
    /// Looks in every archive again, for the references that point backwards.
    void search_all_archives();
    ObjectFile& add_object(Object object);
    /// Links against a library that is not here, and takes it on trust that it defines `functions`.
    void add_trusted_library(std::string_view soname, const std::vector<Symbol*>& functions);

    std::optional<std::string> find_library(std::string_view name, bool only_static);
    /// Looks in the current folder, and then in the library folders.
    std::optional<std::string> find_file(std::string_view name) const;
    /// Reads a script of any kind.
    std::string_view load_text(std::string_view name, Span named_at = {});
    void add_folder(std::string_view folder);
    /// Adds the folders of the target's libc, once the target is known. Says whether that is so.
    bool add_system_folders();
    /// Adds the linked members of thin archives to the files that were read.
    void list_thin_members();

    Resolver resolver;
    std::vector<std::string> folders;

private:
    struct Opened {
        std::string path;
        std::unique_ptr<InputFile> file = {};
        std::optional<Target> target = {};
        std::unique_ptr<ObjectFile> object = {};
        std::unique_ptr<SharedFile> library = {};
        std::unique_ptr<ArchiveFile> archive = {};
        std::optional<Error> failure = {};
        bool seen = false;
    };

    Opened& entry_for(const std::string& path);
    void open(Opened& opened) const;
    Opened& opened(const std::string& path);
    void open_ahead(const std::vector<LinkInput>& inputs);
    bool exists(const std::string& path);
    void load_one(const LinkInput& input);
    void load_file(const std::string& path, const LinkInput& input);
    void load_script(const std::string& path, const LinkInput& input);
    void load_symbols(const std::string& path);
    void link_object(std::unique_ptr<ObjectFile> file);
    void link_library(SharedFile& file, const std::string& path, const LinkInput& input);
    void search_until_settled(size_t first_archive, bool for_commons);
    std::string in_sysroot(std::string_view path) const;

    Link& link_;
    std::deque<Opened> files_;
    NameMap<Opened*> files_by_path_;
    NameMap<bool> existing_;
    std::vector<std::unique_ptr<ObjectFile>> objects_;
    std::vector<std::unique_ptr<SharedFile>> trusted_;
    /// In the order of the command line, with repeats.
    std::vector<ArchiveFile*> archives_;
    std::vector<size_t> open_groups_;
    size_t objects_with_libraries_loaded_ = 0;
    uint64_t bytes_seen_ = 0;
    uint32_t script_depth_ = 0;
    bool has_system_folders_ = false;
};

/// Sets the link's target, or throws if it has another.
void check_target(Link& link, Target target, std::string_view file);

} // namespace tenon::linker
