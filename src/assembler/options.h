#pragma once

#include "support/limits.h"
#include "tenon/target.h"

#include <string>
#include <vector>

namespace tenon {

/// Whose spelling of operands, and whose choice among equal encodings, a target follows.
enum class Convention : uint8_t { gnu, nasm, fasm };

/// What a dialect or a command asks of the target.
struct Preferences {
    Convention convention = Convention::gnu;
    /// Start with the whole instruction set and the Linux ABI, instead of GNU as's defaults.
    bool whole_instruction_set = false;
    /// With the GNU convention, start in Intel syntax without `%` where the target has it.
    bool intel_syntax = false;
    /// In GNU source, `;` starts a comment instead of the next statement.
    bool semicolon_starts_comment = false;
    /// Choose short encodings that the source did not name, where that is optional.
    bool compress = true;
    /// Leave distances open for a linker that shortens code.
    bool linker_relaxation = true;
    /// A global label in code is a function, where the ABI needs to know.
    bool global_code_is_function = false;
    /// A call to an undefined symbol must work in position-independent output too.
    bool calls_through_plt = false;
    /// Literals stay in the section of their code, which will not be linked with any other.
    bool self_contained = false;
};

struct AssemblerOptions {
    Target target = host_target;
    Preferences preferences;
    /// Options for the target, as GNU as spells them: `-march=armv7-a`, `--longcalls`. It refuses any that it lacks.
    std::vector<std::string> machine_flags;
    Limits limits;

    /// The source is assembled again until its values settle. See `Assembler::run_passes`.
    bool passes = false;

    /// Without them, everything takes the general path: slowly, and to the same result. See `ShortcutCheck`.
    bool shortcuts = true;

    /// Describe the assembly source itself in DWARF, unless it brings line information of its own.
    bool debug_source = false;
    /// 0 leaves it to the source.
    uint8_t dwarf_version = 0;
    /// `OLD=NEW`, for the folders that debug information names.
    std::vector<std::string> debug_prefix_maps;

    /// The object does not depend on the order in which symbols and the usual sections were first mentioned, and has
    /// none of those sections that are unused. So every dialect gives the same file for the same program.
    bool canonical_order = false;
    bool keep_temporary_symbols = false;
    /// Whether to add a `.note.GNU-stack` section, and what it says.
    enum class Stack : uint8_t { unmarked, not_executable, executable } stack = Stack::unmarked;
};

} // namespace tenon
