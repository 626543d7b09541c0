// Statements that lay down data and padding.
#include "assembler/core.h"

#include <algorithm>

namespace tenon {

void AssemblerCore::fail_room(Span location) const {
    if (has_bytes())
        exceed_limit(location.begin ? location : statement_,
                     fmt::format("the size of section `{}`", open_section().name), "section-size",
                     options.limits.section_size);
    fail(location, "section `{}` is larger than any address space", open_section().name);
}

void AssemblerCore::take_shared_room(uint64_t count, Span location) {
    if (uint64_t limit = options.limits.section_size; has_bytes() && (shared_room_taken_ += count) > limit)
        exceed_limit(location.begin ? location : statement_, "the size of all sections", "section-size", limit);
}

void AssemblerCore::general_data(Value value, unsigned size, Location location) {
    notify(&Observer::on_data, value, size);
    begin_data();
    if (!has_bytes()) {
        if (value != Value())
            fail(location, "section `{}` only reserves space, and cannot hold data", open_section().name);
        return lay_fill(1, size, 0, location);
    }
    // A relocation counts too, since it takes far more memory than its field.
    if (options.limits.sections_share_size) [[unlikely]]
        take_shared_room(size + (value.is_constant() ? 0 : sizeof(Object::Relocation)), location);
    if (!value.is_constant()) {
        uint16_t type = encoder_->data_fixup(size, value, location);
        code().put(0, size);
        return fixup(type, value, size, location);
    }
    // The bytes are laid down even so, to keep what follows in its place.
    code().put(value.constant, size);
    if (!fits_either(value.constant, 8 * size) && !fits_as_mask(value.constant, size, options.preferences))
        fail(location, "{} does not fit in {} byte{} ({} to {})", value.constant, size, size == 1 ? "" : "s",
             either_bits(8 * size).low, either_bits(8 * size).high);
}

void AssemblerCore::bytes(std::span<const uint8_t> bytes) {
    notify(&Observer::on_bytes, bytes);
    if (bytes.empty())
        return;
    begin_data();
    check_room(bytes.size(), {});
    if (has_bytes())
        return code().put(bytes);
    if (std::any_of(bytes.begin(), bytes.end(), [](uint8_t byte) { return byte != 0; }))
        fail({}, "section `{}` only reserves space, and cannot hold data", open_section().name);
    lay_fill(bytes.size(), 1, 0, nullptr);
}

void AssemblerCore::leb(Value value, bool is_signed, Location location) {
    notify(&Observer::on_leb, value, is_signed);
    begin_data();
    if (!has_bytes() && value == Value())
        return lay_fill(1, 1, 0, location);
    if (!has_bytes())
        fail(location, "section `{}` only reserves space, and cannot hold data", open_section().name);
    if (value.minus)
        encoder_->on_leb_distance(value, is_signed, location);
    if (!value.is_constant())
        item({.value = value, .location = location, .kind = is_signed ? ItemKind::sleb : ItemKind::uleb});
    else if (is_signed)
        code().put_sleb(value.constant);
    else
        code().put_uleb(value.constant);
}

void AssemblerCore::fill(Value count, unsigned size, uint64_t pattern, Location location) {
    notify(&Observer::on_fill, count, size, pattern);
    pattern &= low_mask(8 * size);
    if (pattern && !has_bytes() && !open_section().origin)
        fail(location, "section `{}` only reserves space, and cannot hold data", open_section().name);
    count = reduce(count);
    if (count == Value() || size == 0)
        return;
    begin_data();
    // A Position has no room for the offsets of a huge `.bss`, so that much space is an item.
    bool small = has_bytes() || places_at_once() || uint64_t(count.constant) < (UINT32_MAX - offset()) / 16;
    if (count.is_constant() && count.constant > 0 && small)
        lay_fill(count.constant, size, pattern, location);
    else
        item({.value = count, .location = location, .kind = ItemKind::fill, .form = uint8_t(size), .bits = pattern});
}

void AssemblerCore::lay_fill(uint64_t count, unsigned size, uint64_t pattern, Location location) {
    check_room(count > UINT64_MAX / 8 ? UINT64_MAX : count * size, location);
    if (!has_bytes()) {
        stream().reserved += count * size;
    } else if (size == 1 || pattern == 0) {
        code().fill(count * size, pattern);
    } else {
        code().reserve(count * size);
        for (uint64_t i = 0; i < count; ++i)
            code().put(pattern, size);
    }
}

void AssemblerCore::align(const Alignment& alignment, Location location) {
    notify(&Observer::on_align, alignment);
    Mute mute(*this);
    if (!std::has_single_bit(alignment.boundary))
        fail(location, "the alignment {} is not a power of two", alignment.boundary);
    open_section().alignment = std::max(open_section().alignment, alignment.boundary);
    if (alignment.boundary == 1)
        return;
    if ((alignment.fill && !encoder_->traits.marks_fill_as_code) || !(open_section().flags & SectionFlag::code)) {
        begin_data();
    } else if (encoder_->align_code(alignment, location)) {
        return;
    } else if (alignment.boundary >= padding_mode()->alignment) {
        begin_code_padding();
    }
    lay_padding(alignment, location);
}

const CodeMode* AssemblerCore::padding_mode() const {
    const CodeMode* before = open_section().mode;
    if (before == encoder_->mode || !encoder_->traits.pads_like_code_before || !before || before == &unknown_mode)
        return encoder_->mode;
    const std::vector<Item>& items = stream().items;
    bool follows_item = !items.empty() && items.back().offset == offset();
    return follows_item ? encoder_->mode : before;
}

void AssemblerCore::lay_padding(const Alignment& alignment, Location location) {
    bool in_code = !alignment.fill && (open_section().flags & SectionFlag::code) && has_bytes();
    item({.value = static_cast<int64_t>(alignment.boundary),
          .location = location,
          .kind = in_code ? ItemKind::align_code : ItemKind::align,
          .form = in_code ? padding_mode()->padding_style : alignment.fill_size,
          .bits = uint64_t{alignment.max_skip} << 32 | alignment.fill.value_or(0)});
}

} // namespace tenon
