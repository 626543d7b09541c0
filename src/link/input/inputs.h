// Finds and opens the inputs, and hands them to the Resolver in order.
#pragma once

#include "link/resolve/resolver.h"

namespace tenon::linker {

class Inputs {
public:
    explicit Inputs(Link& link) : resolver(link), link_(link) {}

    void load(const std::vector<LinkInput>& inputs);
    /// Loads the libraries that objects name in `.deplibs`. Gives those that were not found.
    std::vector<std::string_view> load_named_libraries();
    /// Looks again in every archive, and every library that was not needed, for the references that point backwards.
    /// Says whether any was found.
    bool search_all_archives();
    /// The same, but only in what comes after so many archives.
    void search_after(size_t archives);
    /// Loads the libraries that the libraries so far need, if the link checks what those refer to.
    void load_indirect_libraries();
    void report_absent_libraries();
    std::span<ArchiveFile* const> archives() const { return archives_; }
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

    /// For the map: a file that was named, or the start or end of a group.
    struct Step {
        LinkInput::Kind kind;
        std::string name;
        bool as_needed;
        const ArchiveFile* archive;
        /// The identity of the last command of a script before it.
        const void* after;
    };
    std::vector<Step> steps;
    /// An archive at whose first member GNU ld looks, to see that it is for the right processor.
    struct Glance {
        size_t objects_before;
        const ArchiveFile* archive;
    };
    std::vector<Glance> glances;

    uint64_t bytes_seen() const { return bytes_seen_; }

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
        /// Its first mention is under `--whole-archive`.
        bool is_whole = false;
    };

    /// An archive, or a library under `--as-needed`.
    struct Searchable {
        ArchiveFile* archive;
        SharedFile* library;
    };

    Opened& entry_for(const std::string& path);
    void open(Opened& opened) const;
    Opened& opened(const std::string& path);
    void read_ahead(std::span<Opened* const> batch);
    void open_ahead(const std::vector<LinkInput>& inputs);
    bool exists(const std::string& path);
    void note_step(const LinkInput& input, const std::string& name, const ArchiveFile* archive = nullptr);
    void load_one(const LinkInput& input);
    void load_file(const std::string& path, const LinkInput& input);
    void load_script(const std::string& path, const LinkInput& input);
    void load_symbols(const std::string& path);
    void link_object(std::unique_ptr<ObjectFile> file);
    void link_library(SharedFile& file, const std::string& path, const LinkInput& input);
    SharedFile& register_library(SharedFile& file, std::string_view name_without_soname);
    bool search_until_settled(size_t first, Resolver::Search search);
    std::vector<std::string> folders_for_needs_of(const SharedFile& user);
    SharedFile* library_at(const std::string& path);
    SharedFile* find_needed(std::string_view name, const SharedFile& user);
    void load_needs_of(SharedFile& user);
    std::string in_sysroot(std::string_view path) const;

    Link& link_;
    std::deque<Opened> files_;
    NameMap<Opened*> files_by_path_;
    NameMap<bool> existing_;
    std::vector<std::unique_ptr<ObjectFile>> objects_;
    std::vector<std::unique_ptr<SharedFile>> trusted_;
    /// In the order of the command line, with repeats.
    std::vector<ArchiveFile*> archives_;
    std::vector<Searchable> searchable_;
    NameMap<SharedFile*> libraries_by_name_;
    std::vector<std::pair<std::string_view, const SharedFile*>> absent_needs_;
    /// From `ld.so.conf`.
    std::optional<std::vector<std::string>> configured_folders_;
    std::vector<size_t> open_groups_;
    size_t objects_with_libraries_loaded_ = 0;
    uint64_t bytes_seen_ = 0;
    uint32_t script_depth_ = 0;
    bool has_system_folders_ = false;
};

/// Sets the link's target, or throws if it has another.
void check_target(Link& link, Target target, std::string_view file);

} // namespace tenon::linker
