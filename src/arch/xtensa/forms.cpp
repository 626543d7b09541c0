// The generated tables, and the operands that are more than their fields.
#include "arch/xtensa/forms.h"

#include "arch/targets.h"
#include "arch/xtensa/relocations.h"

#include "xtensa/tables.inc"

namespace tenon::xtensa {
namespace {

static_assert(std::size(Tables::forms) == Tables::mnemonic_count + 2, "each mnemonic has one form");

std::span<const int32_t, 16> common_constants(const Slot& slot) {
    static constexpr int32_t with_sign[] = {-1, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 32, 64, 128, 256};
    static constexpr int32_t without[] = {32768, 65536, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 32, 64, 128, 256};
    return slot.number.low < 0 ? with_sign : without;
}

} // namespace

isa::Misfit pack_small_step(const Packing& packing) {
    int64_t step = packing.operand.value.constant;
    return packing.slot.number.fits(step) ? packing.put(std::max<int64_t>(step, 0)) : isa::Misfit::value;
}
void unpack_small_step(const Unpacking& unpacking) {
    unpacking.operand.value = unpacking.stored() ? int64_t(unpacking.stored()) : -1;
}

isa::Misfit pack_common(const Packing& packing) {
    auto constants = common_constants(packing.slot);
    auto found = std::ranges::find(constants, packing.operand.value.constant);
    return found == constants.end() ? isa::Misfit::value : packing.put(found - constants.begin());
}
void unpack_common(const Unpacking& unpacking) {
    unpacking.operand.value = common_constants(unpacking.slot)[unpacking.stored()];
}

isa::Misfit pack_label(const Packing& packing) { return packing.put_pending(packing.slot.relocation); }
void unpack_label(const Unpacking& unpacking) { unpacking.operand.value = unpacking.relocated(); }

const RelocationTable& Isa::relocations() { return tenon::relocation_table(Target::xtensa); }

Packed pack(const Form& form, const Numbers& numbers) {
    Operand operands[std::tuple_size_v<Numbers>];
    for (unsigned i = 0; i < form.use_count; ++i)
        operands[i] = {.reg = {0, uint8_t(std::min<uint64_t>(numbers[i], UINT8_MAX))}, .value = numbers[i]};
    Isa::Match match;
    isa::Progress progress = isa::pack<Isa>(form, operands, {}, match);
    return {match.word, progress.misfit == isa::Misfit::none ? std::nullopt : std::optional(progress.use)};
}

const isa::Keywords* named_registers(const Form& form) {
    Role role = form.use_count == 2 ? role_of(form, 1) : Role::plain;
    return role == Role::special_register ? &keywords::special
           : role == Role::user_register  ? &keywords::user
                                          : nullptr;
}

bool can_access(const Form& form, const isa::Keyword& named) {
    char verb = name_of(form)[0];
    return !(named.traits & (verb == 'r' ? trait::no_read : verb == 'w' ? trait::no_write : trait::no_exchange));
}

} // namespace tenon::xtensa
