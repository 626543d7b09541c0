// What happens around an instruction: the cache of lines, mapping symbols, alignment and line numbers.
#include "assembler/assembler.h"

#include "assembler/line_cache.h"
#include "assembler/line_table.h"

namespace tenon {

void Assembler::instruction(Scanner& text) {
    Instruction parsed;
    parsed.location = text.location();
    if (!encoder_->parse(text, parsed)) {
        ++effects_;
        return text.expect_end();
    }
    text.expect_end();
    instruction(parsed);
}

void Assembler::observed_instruction(const Instruction& instruction) {
    notify(&Observer::on_instruction, instruction);
    Mute mute(*this);
    begin_instruction();
    encoder_->encode(instruction);
}

void Assembler::cached_instruction(std::string_view text) {
    Scanner scanner(text);
    uint32_t state = encoder_->state;
    if (text.size() - 1 >= LineCache::longest_text || state == Encoder::uncached || observed_)
        return instruction(scanner);

    LineCache::Key key(text);
    uint64_t hash = LineCache::hash(key, state);
    if (const LineCache::Entry* entry = line_cache_->find(hash, key, state)) {
        begin_instruction();
        uint8_t* tail = code().tail();
        uint8_t size = entry->size;
        encoder_->state = entry->state_after;
        std::memcpy(tail, entry->code, 16);
        return code().commit(tail + size);
    }

    uint32_t effects = effects_;
    size_t start = code().size();
    bool prepared = plain_code_ && section_->mode == encoder_->mode;
    const CodeMode* mode = encoder_->mode;
    instruction(scanner);
    size_t size = code().size() - start;
    // Preparing may have added padding, which is not the instruction's.
    if (effects != effects_ || size > LineCache::longest_code || mode != encoder_->mode ||
        (!prepared && options.passes))
        return;
    LineCache::Entry& entry = line_cache_->add(hash);
    entry.key = key;
    entry.state_before = state;
    entry.state_after = encoder_->state;
    std::memcpy(entry.code, code().data() + start, LineCache::longest_code);
    entry.size = size;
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
    ++effects_;
    std::string_view text = Scanner(operands).rest();
    notify(&Observer::on_target_directive, name, text);
    Mute mute(*this);
    return encoder_->directive(name, operands);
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

void Assembler::prepare_for_instruction() {
    const CodeMode* mode = encoder_->mode;
    if (section_->mode != mode) {
        if (!has_bytes())
            fail({}, "section `{}` only reserves space, and cannot hold instructions", section_->name);
        bool follows_data = !section_->mode && (offset() || !stream_->items.empty());
        if (follows_data && encoder_->traits.pads_before_instructions) {
            Mute mute(*this);
            lay_padding({mode->alignment}, statement_);
        }
        section_->alignment = std::max<uint64_t>(section_->alignment, mode->alignment);
        section_->has_instructions = true;
        change_mode(mode, statement_ ? statement_ : "");
    }
    if (!plain_code_)
        lines_->at_instruction();
    line_pending_ = false;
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
