// What happens around an instruction: the cache of lines, mapping symbols, alignment and line numbers.
#include "assembler/assembler.h"

#include "assembler/line_cache.h"
#include "assembler/line_table.h"

namespace tenon {

void Assembler::instruction(Scanner& text) {
    // gcc would clear it with a string instruction, which takes as long as parsing an operand does.
    alignas(ByteVector) std::byte storage[align_up(sizeof(Instruction), sizeof(ByteVector))];
#pragma GCC unroll 32
    for (size_t at = 0; at < sizeof storage; at += sizeof(ByteVector))
        store(storage + at, ByteVector());
    Instruction& parsed = *std::launder(reinterpret_cast<Instruction*>(storage));
    parsed.location = text.location();
    // The padding comes first, since an operand may name the current place.
    if (!section_->mode && needs_padding_for_instruction() && encoder_->is_mnemonic(Scanner(text).name())) [[unlikely]]
        align({encoder_->mode->alignment, 0}, parsed.location);
    if (!encoder_->parse(text, parsed)) [[unlikely]] {
        line_cache_->note_definition({parsed.location, text.end});
        return text.expect_end();
    }
    text.expect_end();
    uint32_t state = encoder_->state;
    instruction(parsed);
    if (state != encoder_->state)
        state_changed_at_ = statement_;
}

void Assembler::observed_instruction(const Instruction& instruction) {
    notify(&Observer::on_instruction, instruction);
    Mute mute(*this);
    begin_instruction();
    encoder_->encode(instruction);
}

void Assembler::cached_instruction(std::string_view text) {
    Scanner scanner(text);
    if (text.size() - 1 >= LineCache::longest_key || !options.shortcuts)
        return instruction(scanner);
    auto size = static_cast<uint8_t>(text.size());
    LineCache::Line line{size, LineCache::Key(text.data(), size, size).hash(), size, size};
    if (!line_cache_->replay(line, text.data()))
        line_cache_->record(line, text.data(), true, [&] { instruction(scanner); });
}

void Assembler::rewind(const Checkpoint& checkpoint) {
    const Position& start = checkpoint.position;
    if (start.stream != stream_id_ || !has_bytes())
        return;
    stream_->bytes.truncate(start.offset);
    stream_->items.resize(start.items);
    stream_->fixups.resize(checkpoint.fixups);
    mode_changes_.resize(checkpoint.mode_changes);
    encoder_->state = checkpoint.state;
    section_->mode = &unknown_mode;
    update_fast_paths();
}

bool Assembler::target_directive(std::string_view name, Scanner& operands) {
    if (observed_)
        notify(&Observer::on_target_directive, name, Scanner(operands).rest());
    Mute mute(*this);
    std::string_view text(operands.at, operands.end);
    uint64_t edits = line_cache_->edits();
    bool is_known = encoder_->directive(name, operands);
    if (edits != line_cache_->edits())
        line_cache_->note_definition(text);
    return is_known;
}

bool Assembler::target_directive(std::string_view name, std::string_view operands) {
    Scanner text(names_.copy(operands));
    try {
        return target_directive(name, text);
    } catch (Error& error) {
        error.span = statement_;
        throw;
    }
}

// After data. Padding that is known to be empty is left out, so that distances across it stay constants.
bool Assembler::needs_padding_for_instruction() const {
    bool is_template = !(section_->flags & SectionFlag::code) && !options.preferences.pads_instructions_in_data;
    if (!encoder_->traits.pads_before_instructions || is_template)
        return false;
    unsigned boundary = encoder_->mode->alignment;
    if (stream_->items.empty())
        return (section_->origin.value_or(0) + offset()) % boundary || (stream_->subsection && offset());
    const Item& last = stream_->items.back();
    bool aligns = (last.kind == ItemKind::align || last.kind == ItemKind::align_code) && !(last.bits >> 32);
    return !aligns || last.value.constant < boundary || (offset() - last.offset) % boundary;
}

void Assembler::prepare_for_instruction() {
    const CodeMode* mode = encoder_->mode;
    if (section_->mode != mode) {
        if (!has_bytes())
            fail({}, "section `{}` only reserves space, and cannot hold instructions", section_->name);
        if (!section_->mode && needs_padding_for_instruction()) {
            Mute mute(*this);
            lay_padding({mode->alignment}, statement_);
        }
        section_->alignment = std::max<uint64_t>(section_->alignment, mode->alignment);
        section_->has_instructions = has_instructions_ = true;
        bool may_be_anywhere = encoder_->traits.pads_before_instructions && !(section_->flags & SectionFlag::code);
        change_mode(mode, may_be_anywhere ? nullptr : statement_ ? statement_ : "");
    }
    if (!plain_code_)
        lines_->at_instruction();
    line_pending_ = false;
    update_fast_paths();
}

void Assembler::begin_code_padding() {
    const CodeMode* mode = padding_mode();
    if (section_->mode == mode)
        return;
    change_mode(mode, nullptr);
    section_->mode = &unknown_mode;
    update_fast_paths();
}

void Assembler::prepare_for_data() {
    if (section_->mode)
        change_mode(nullptr, nullptr);
    update_fast_paths();
}

void Assembler::change_mode(const CodeMode* mode, Location instruction) {
    section_->mode = mode;
    const CodeMode& code = *encoder_->mode;
    if (!code.mapping_symbol.empty() || code.alignment > 1)
        mode_changes_.push_back({position(), mode, instruction});
}

} // namespace tenon
