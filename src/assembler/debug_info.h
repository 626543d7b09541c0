// The statements that describe code to unwinders and debuggers.
#pragma once

#include "tenon/instruction.h"

#include <array>
#include <optional>
#include <string_view>

namespace tenon {

/// One `.cfi_*` directive. Registers are DWARF's numbers.
struct UnwindRule {
    enum class Kind : uint8_t {
        startproc, ///< `offset` is 1 for `simple`.
        endproc,
        sections, ///< `offset` has bit 0 for `.eh_frame`, bit 1 for `.debug_frame`, and bit 2 for `.sframe`.
        def_cfa,
        def_cfa_register,
        def_cfa_offset,
        adjust_cfa_offset,
        offset,
        val_offset,
        rel_offset,
        in_register, ///< `offset` is the other register.
        restore,
        undefined,
        same_value,
        remember_state,
        restore_state,
        return_column,
        signal_frame,
        window_save, ///< Also AArch64's `negate_ra_state`.
        negate_ra_state_with_pc,
        b_key_frame,
        mte_tagged_frame,
        escape,      ///< The one byte in `value`.
        personality, ///< `reg` is the encoding, here and in the next.
        lsda,
        val_encoded_addr, ///< `offset` is the encoding.
        label,            ///< Defines `value.plus` inside the table.
    };

    Kind kind = Kind::startproc;
    uint32_t reg = 0;
    int64_t offset = 0;
    Value value = {};
};

/// One `.file N` directive.
struct SourceFile {
    uint32_t number = 0;
    std::string_view folder;
    std::string_view name;
    std::optional<std::array<uint8_t, 16>> md5 = {};
};

/// One `.loc` directive.
struct SourceLine {
    enum Flags : uint8_t {
        is_statement = 1,
        basic_block = 2,
        prologue_end = 4,
        epilogue_begin = 8,
        has_view = 16,         ///< The row is made at once, instead of at the next instruction.
        resets_view = 32,      ///< `view -0`.
        at_label = 64,         ///< It takes the place of a row that waits for an instruction.
        follows_padding = 128, ///< It resets the view, and only alignment lies between it and the row before.
    };

    uint32_t file = 1;
    uint32_t line = 1;
    uint32_t column = 0;
    uint32_t discriminator = 0;
    /// Gets the number of rows that came before at the same address.
    SymbolId view = 0;
    uint8_t isa = 0;
    uint8_t flags = is_statement;
};

} // namespace tenon
