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
/// The same from a file's bytes. For a member, `path` and `offset` say where they lie.
std::unique_ptr<ObjectFile> read_object(const Link& link, std::span<const uint8_t> bytes, const std::string& name,
                                        std::string_view path = {}, uint64_t offset = 0);
std::unique_ptr<SharedFile> read_library(std::span<const uint8_t> bytes, const std::string& path);
/// An object whose `.data` is these bytes.
Object object_of_data(Link& link, std::span<const uint8_t> bytes, const std::string& path);

} // namespace tenon::linker
