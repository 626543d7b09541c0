// Build attributes: what an object says of the protections and conventions that its code was made for.
#pragma once

#include "assembler/core.h"

namespace tenon::aarch64 {

class BuildAttributes {
public:
    /// `.aeabi_subsection` and `.aeabi_attribute`.
    void read_subsection(Scanner& text);
    void read_attribute(AssemblerCore& as, Scanner& text);
    /// Adds `.ARM.attributes`, if there is a subsection.
    void write(AssemblerCore& as) const;

private:
    struct Attribute {
        uint64_t tag, number;
        std::string text;

        bool operator==(const Attribute&) const = default;
    };
    struct Subsection {
        std::string name;
        bool is_optional, has_texts;
        std::vector<Attribute> attributes = {};
    };

    std::vector<Subsection> subsections_;
    size_t current_ = 0;
};

} // namespace tenon::aarch64
