#pragma once

#include "assembler/options.h"

namespace tenon {

/// What NASM and fasm have in common, where GNU as differs.
inline constexpr DialectPreferences intel_preferences = {
    .imports_undeclared_names = false,
    .has_temporary_names = false,
    .globals_can_be_replaced = false,
    .common_is_object = false,
    .last_common_alignment_wins = false,
    .compares_undefined_names = false,
    .data_takes_masks = false,
    .pads_instructions_in_data = true,
    .aligns_all_code = true,
    .has_sigils = false,
    .vector_names_can_be_symbols = false,
    .number_can_be_list = false,
    .address_is_sum = true,
    .merges_registers = true,
    .starts_unified = true,
    .implies_it_blocks = true,
    .marks_bx = false,
    .adr_takes_thumb_bit = true,
};

} // namespace tenon
