// Two errata that do not depend on addresses. An endangered instruction becomes a branch to a safe version of it, in a
// section that the script places.
#pragma once

#include "link/layout/mapping_symbols.h"

namespace tenon::arm {

class MovedCode {
public:
    explicit MovedCode(linker::Link& link) : link_(link) {}

    /// Makes the sections for the fixes that the options ask for.
    void make_sections();
    /// Once it is known which sections stay.
    void fill_sections(const linker::MappingSymbols& marks);

private:
    struct Move {
        linker::InputSection* from;
        uint64_t offset, veneer;
        /// The offset of the branch back in the veneer, if that does not load the PC.
        std::optional<uint64_t> branch_back;
    };
    struct Home {
        std::string_view prefix;
        bool is_thumb;
        linker::InputSection* section = nullptr;
        std::vector<uint8_t> code = {};
        std::vector<Move> moves = {};
    };

    void split_long_loads(linker::InputSection& section, uint64_t begin, uint64_t end);
    void separate_float_operations(linker::InputSection& section, uint64_t begin, uint64_t end);
    void add(Home& home, Move move, std::span<const uint8_t> code);
    void finish(Home& home);

    linker::Link& link_;
    Home loads_{"__stm32l4xx_veneer_", true}, floats_{"__vfp11_veneer_", false};
};

} // namespace tenon::arm
