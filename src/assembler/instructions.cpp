// What happens around an instruction: mapping symbols, alignment and line numbers.
#include "assembler/core.h"

#include "assembler/line_table.h"

namespace tenon {

void AssemblerCore::observed_instruction(const Instruction& instruction) {
    notify(&Observer::on_instruction, instruction);
    Mute mute(*this);
    begin_instruction();
    encoder_->encode(instruction);
}

// After data. Padding that is known to be empty is left out, so that distances across it stay constants.
bool AssemblerCore::needs_padding_for_instruction() const {
    bool is_template = !(open_section().flags & SectionFlag::code) && !options.preferences.pads_instructions_in_data;
    if (!encoder_->traits.pads_before_instructions || is_template)
        return false;
    unsigned boundary = encoder_->mode->alignment;
    if (stream().items.empty())
        return (open_section().origin.value_or(0) + offset()) % boundary || (stream().subsection && offset());
    const Item& last = stream().items.back();
    bool aligns = (last.kind == ItemKind::align || last.kind == ItemKind::align_code) && !(last.bits >> 32);
    return !aligns || last.value.constant < boundary || (offset() - last.offset) % boundary;
}

void AssemblerCore::prepare_for_instruction() {
    const CodeMode* mode = encoder_->mode;
    if (open_section().mode != mode) {
        if (!has_bytes())
            fail({}, "section `{}` only reserves space, and cannot hold instructions", open_section().name);
        if (!open_section().mode && needs_padding_for_instruction()) {
            Mute mute(*this);
            lay_padding({mode->alignment}, statement_);
        }
        open_section().alignment = std::max<uint64_t>(open_section().alignment, mode->alignment);
        open_section().has_instructions = has_instructions_ = true;
        bool may_be_anywhere = encoder_->traits.pads_before_instructions && !(open_section().flags & SectionFlag::code);
        change_mode(mode, may_be_anywhere ? nullptr : statement_ ? statement_ : "");
    }
    if (!plain_code_)
        lines_->at_instruction();
    line_pending_ = false;
    update_fast_paths();
}

void AssemblerCore::begin_code_padding() {
    const CodeMode* mode = padding_mode();
    if (open_section().mode == mode)
        return;
    change_mode(mode, nullptr);
    open_section().mode = &unknown_mode;
    update_fast_paths();
}

void AssemblerCore::prepare_for_data() {
    if (open_section().mode)
        change_mode(nullptr, nullptr);
    update_fast_paths();
}

void AssemblerCore::change_mode(const CodeMode* mode, Location instruction) {
    open_section().mode = mode;
    encoder_->on_change_of_mode(mode != nullptr);
    const CodeMode& code = *encoder_->mode;
    if (!code.mapping_symbol.empty() || code.alignment > 1)
        mode_changes_.push_back({position(), mode, instruction});
}

} // namespace tenon
