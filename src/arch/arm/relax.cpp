// Thumb instructions whose width depends on layout, and the padding of code.
//
// A load from the PC needs an aligned target, so a size can go down as well as up, and where layout settles depends on
// the way that it gets there. These are GNU as's steps, so that it settles in the same place.
#include "arch/arm/encoder.h"
#include "arch/arm/immediates.h"
#include "arch/arm/relocations.h"
#include "arch/targets.h"

namespace tenon::arm {
namespace {

/// `Item::bits`. The item's `form` and `state` are the types of the narrow and the wide fixup.
struct Encodings {
    uint32_t wide;
    uint16_t narrow;
    uint8_t fixup_flags;
    /// It stays wide from now on.
    bool frozen;
};

} // namespace

// GNU as starts even an instruction with a large constant as narrow. Its growth in the first sweep moves the rest.
void ArmEncoder::add_growing(uint32_t bits, Location location) const {
    line.item({.location = location, .bits = std::bit_cast<uint64_t>(Encodings{bits, 0, 0, true})});
}

void ArmEncoder::add_relaxing(Width narrow, Width wide, Value target, uint16_t flags, Location location) const {
    // The item aims at the place itself, without the distance by which the PC runs ahead.
    target.constant = wrapping_add(target.constant, 4);
    line.item({.value = target,
               .location = location,
               .form = uint8_t(narrow.relocation),
               .state = wide.relocation,
               .bits = std::bit_cast<uint64_t>(Encodings{wide.bits, uint16_t(narrow.bits), uint8_t(flags), false})});
}

unsigned ArmEncoder::relax(Item& item, const Reach& reach, Steadiness& steady) const {
    auto encodings = std::bit_cast<Encodings>(item.bits);
    if (reach.unknown || reach.estimating)
        return traits.starting_size;
    if (encodings.frozen)
        return steady = Steadiness::always(), 4;

    const auto* symbol = reach.symbol;
    bool may_fit = symbol ? reach.in_section && symbol->binding != Binding::weak : as->origin().has_value();
    bool is_load = item.form == R_ARM_THM_PC8, is_blurred = reach.ahead && reach.crosses_alignment;
    if (is_load) {
        // With passes nothing is frozen, so a load that misaligns its own target would change its mind for ever.
        constexpr unsigned patience = 32;
        may_fit = may_fit && !(symbol && is_thumb_function(*symbol)) && as->pass_number() < patience;
    } else if (symbol && (symbol->binding != Binding::local || symbol->type != SymbolType::none ||
                          symbol->target_flags > thumb_label)) {
        bool is_preemptible = !as->is_local_here(*symbol) && symbol->visibility == Visibility::normal;
        may_fit = may_fit && !is_preemptible && is_function(*symbol) == is_thumb_function(*symbol);
    }

    // The bounds of `target - address`, and how far inside or outside them rounding the stretch cannot matter.
    const RelocationKind& kind = (*traits.relocations)[item.form];
    int ahead_of_pc = 4 - (is_load ? reach.address & 3 : 0);
    int low = int(kind.range.low) + ahead_of_pc, high = int(kind.range.high) + ahead_of_pc;
    int margin = is_blurred ? int(std::min<uint64_t>(reach.alignment, 1 << 30)) : 0;
    int64_t exact = wrapping_subtract(reach.target, reach.address);
    int64_t distance = wrapping_add(exact, is_blurred ? reach.aligned_stretch - reach.stretch : 0);
    uint8_t low_bits = kind.multiple - 1;
    bool is_aligned = !(wrapping_subtract(distance, ahead_of_pc) & low_bits);
    if (may_fit && distance >= low && distance <= high && is_aligned) {
        if (!(wrapping_subtract(exact, ahead_of_pc) & low_bits))
            steady = {low + margin, high - margin, low_bits, int8_t(is_blurred || is_load ? low_bits : 0)};
        return 2;
    }

    // Something that has just been pushed along may be misaligned only for now.
    encodings.frozen = reach.stretch <= 0;
    item.bits = std::bit_cast<uint64_t>(encodings);
    if (encodings.frozen || !may_fit)
        steady = Steadiness::always();
    else if (distance > high && margin < 1 << 30)
        steady = {high + margin + 4, Steadiness::furthest};
    else if (distance < low && margin < 1 << 30)
        steady = {Steadiness::nearest, low - margin - 4};
    steady.waiting = encodings.frozen ? Steadiness::no : Steadiness::while_stretched;
    return 4;
}

void ArmEncoder::emit_item(const Item& item, const Reach& reach) const {
    auto encodings = std::bit_cast<Encodings>(item.bits);
    bool is_wide = item.size == 4;
    features_used |= feature::baseline.when(is_wide).word(0);
    put(is_wide ? encodings.wide : encodings.narrow, item.size, true);
    if (!item.form)
        return;
    uint16_t type = is_wide ? item.state : item.form;
    // A plain local label needs no fixup. With passes, a later line could still make it a function.
    if (reach.in_section && !line.options().passes && as->is_local_here(*reach.symbol) && !is_function(*reach.symbol)) {
        const RelocationKind& kind = (*traits.relocations)[type];
        int64_t distance = from_origin(kind.formula.origin, reach.target, reach.address);
        if (kind.apply(line.tail() - item.size, wrapping_subtract(distance, 4)))
            return;
    }
    Value target = item.value;
    target.constant = wrapping_subtract(target.constant, 4);
    line.fixup(type, target, item.size, item.location, encodings.fixup_flags);
}

// Zeros up to an instruction's boundary, and then no-ops. As with GNU as, whole multiples of 64 bytes are zeros too.
// The kind of no-op is for the processor that the object's attributes name.
void ArmEncoder::pad_code(std::span<uint8_t> padding, uint8_t thumb) const {
    bool has_hints = features_.has_any(thumb ? feature::thumb_nop : feature::a32_nop);
    std::fill(padding.begin(), padding.end(), 0);
    size_t size = padding.size() % 64, at = size % (thumb ? 2 : 4);
    if (thumb && has_hints && (size - at) % 4) {
        store<uint16_t>(&padding[at], 0xbf00);
        at += 2;
    }
    constexpr uint32_t no_ops[2][2] = {{0xe1a00000, 0xe320f000}, {0x46c0, swap_halves(0xf3af8000)}};
    for (unsigned step = thumb && !has_hints ? 2 : 4; at < size; at += step)
        store_sized(&padding[at], no_ops[thumb][has_hints], step);
}

} // namespace tenon::arm
