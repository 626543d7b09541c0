// Reads x86's rows of forms. src/arch/x86/forms/README.md describes their notation.
#pragma once

#include "features.h"
#include "tenon/detail/x86_layout.h"

namespace tenon::x86 {

using namespace tools;
using std::string;
using std::to_string;
using Words = std::vector<string>;

inline constexpr uint64_t addresses = classes_from(is_memory, is_zmm_indexed);
inline constexpr uint8_t all_syntaxes = 15, gnu_syntaxes = 3, nasm_syntax = 4;

/// A Form, with what goes into the columns rather than into the Form itself.
struct Entry {
    string mnemonic;
    Form form = {};
    std::vector<OperandType> operands;
    uint8_t syntaxes = all_syntaxes, modes = 7;
    uint16_t suffixes = 0;
};

inline bool has(const Words& words, std::string_view word) { return index_in(words, word) >= 0; }
uint8_t syntaxes_in(const Words& notes);

/// One for each encoding and length that the row stands for.
std::vector<Entry> entries_of(const Row& row, Features& features);

} // namespace tenon::x86
