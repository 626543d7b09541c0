// Which parts of the sections are data, and which are code of each kind, as `$a`, `$t`, `$x` and `$d` tell.
#pragma once

#include "link/context.h"

namespace tenon::linker {

class MappingSymbols {
public:
    struct Stretch {
        uint64_t begin, end;
        char letter;
    };

    void read(Link& link);
    /// Those that lie within the section's bytes.
    std::vector<Stretch> stretches_of(const InputSection& section) const;
    /// The letter in force at the offset, or 0.
    char at(const InputSection& section, uint64_t offset) const;
    /// The offset of the first that is not `$d`, or 0.
    static uint64_t first_code(const InputSection& section);

private:
    struct Mark {
        const InputSection* section;
        uint64_t offset;
        char letter;
    };

    static std::vector<Mark> marks_of(const ObjectFile& file);

    std::vector<std::vector<Mark>> by_file_;
};

} // namespace tenon::linker
