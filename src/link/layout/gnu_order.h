// GNU ld lays veneers and GOT entries out in the order of hash tables. The keys of veneers hold the serial numbers that
// it gave to sections as it read them. An image with two veneers is only the same as GNU's if these accidents are
// repeated.
#pragma once

#include "link/context.h"

namespace tenon::linker {

/// The place in a table of `count` keys. Of keys with equal ranks, the later one comes first.
uint32_t gnu_rank(std::string_view key, size_t count = 0);
/// Reorders global symbols that are in order of first mention.
void sort_like_gnu(const Link& link, std::vector<Symbol*>& symbols);

class GnuNumbers {
public:
    /// `first` is the number of the first section of the first object.
    GnuNumbers(const Link& link, uint32_t first);

    uint32_t of(const InputSection& section) const;
    uint32_t of(const ObjectFile& file) const { return files_[file.order].number; }

private:
    struct FileNumbers {
        uint32_t number;
        std::vector<uint32_t> sections;
    };

    std::vector<FileNumbers> files_;
};

} // namespace tenon::linker
