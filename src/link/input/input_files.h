// Each kind of input file, in the linker's form.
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
        /// In a thin archive: the file that has its bytes.
        std::string thin_path = {};
        bool linked = false, is_read_ahead = false;
    };
    struct Definition {
        std::string_view name;
        uint32_t member;
        /// The number, from 1, of the next definition of the name.
        uint32_t next = 0;
    };

    std::string path;
    Archive reader;
    /// In order of offset.
    std::vector<Member> members;
    /// In the order of the archive's index.
    std::vector<Definition> definitions;
    size_t name_count = 0;
    HashIndex index;
    /// How many of the wanted names it has been searched for.
    size_t searched = 0;
    bool is_indexed = false, is_linked_whole = false, has_versions = false;

    const Definition* find(std::string_view name, uint32_t hash) const {
        uint32_t entry = index.find(hash, [&](uint32_t at) { return definitions[at - 1].name == name; });
        return entry ? &definitions[entry - 1] : nullptr;
    }
    const Definition* next_of_name(const Definition& definition) const {
        return definition.next ? &definitions[definition.next - 1] : nullptr;
    }
    void build_index(const Link& link);
    /// Adds those that define nothing, which the index leaves out. `members` is then in no order.
    void list_all_members();
    /// Safe on any thread, for different members.
    void read_member(const Link& link, Member& member);

private:
    /// An ordinary archive whose members a thin one lists.
    struct Nested {
        explicit Nested(const std::string& path) : file(path), reader(file.bytes(), path) {}

        InputFile file;
        Archive reader;
    };

    void list_definitions(const Link& link);
    void define(std::string_view name, size_t member);

    std::map<std::string, Nested> nested_;
    std::mutex nested_mutex_;
    std::deque<std::string> made_names_;
    /// Read before there was an index. Symbols may have their names from them.
    std::vector<Member> unindexed_members_;
};

/// Makes an object ready for `Resolver::add`. Safe on any thread.
std::unique_ptr<ObjectFile> prepare_object(const Link& link, Object object);
/// The same from a file's bytes. For a member, `path` and `offset` say where they lie.
std::unique_ptr<ObjectFile> read_object(const Link& link, std::span<const uint8_t> bytes, const std::string& name,
                                        std::string_view path = {}, uint64_t offset = 0);
std::unique_ptr<SharedFile> read_library(const Link& link, std::span<const uint8_t> bytes, const std::string& path);
/// An object whose `.data` is these bytes.
Object object_of_data(Link& link, std::span<const uint8_t> bytes, const std::string& path);

} // namespace tenon::linker
