// What waits for layout: data that names a symbol, and instructions whose numbers are defined further down.
#include "arch/aarch64/encoder.h"
#include "arch/aarch64/relocations.h"

namespace tenon::aarch64 {
namespace {

// Whether some form takes this operand as a place, which a relocation can supply.
bool is_place(const Instruction& instruction, unsigned position) {
    const Form* form = first_form_of(instruction);
    Role role = form ? slot_at(*form, position).details.role : Role::number;
    return instruction.operands[position].value.modifier || role == Role::label || role == Role::literal;
}

// The first operand that must be a number, and is not one yet.
const Operand* unknown_number(const Instruction& instruction) {
    for (unsigned i = 0; i < instruction.operand_count; ++i)
        if (!instruction.operands[i].value.is_constant() && !is_place(instruction, i))
            return &instruction.operands[i];
    return nullptr;
}

} // namespace

uint16_t A64Encoder::data_fixup(unsigned size, Value value, Location location) const {
    if (value.modifier || !std::has_single_bit(size))
        fail(location, "AArch64 has no relocation for this {}-byte value", size);
    constexpr uint16_t types[] = {fixup_byte, R_AARCH64_ABS16, R_AARCH64_ABS32, R_AARCH64_ABS64};
    return types[std::countr_zero(size)];
}

uint16_t A64Encoder::relative_twin(uint16_t type) const {
    switch (type) {
    case fixup_byte: return fixup_relative_byte;
    case R_AARCH64_ABS16: return R_AARCH64_PREL16;
    case R_AARCH64_ABS32: return R_AARCH64_PREL32;
    case R_AARCH64_ABS64: return R_AARCH64_PREL64;
    default: return 0;
    }
}

// No form fits as the operands stand.
void A64Encoder::postpone_or_refuse(const Instruction& instruction) const {
    if (first_form_of(instruction) && unknown_number(instruction))
        return postponed_.add({instruction, context_.features}, 4, fixup_operand, unknown_number(instruction)->value);
    // A later pass may have values that fit, and must find the labels where they will then be.
    if (line.options().passes)
        line.put(0, 4);
    throw explain_mismatch(instruction, context_.features);
}

void A64Encoder::resolve(const Fixup& fixup) const {
    if (fixup.type == fixup_operand) [[unlikely]]
        return resolve_postponed(fixup);
    as->resolve(fixup);
}

void A64Encoder::resolve_postponed(const Fixup& fixup) const {
    auto [instruction, features] = postponed_.recall(fixup, 4);
    for (Operand& operand : std::span(instruction.operands, instruction.operand_count))
        operand.value = modified(static_cast<Modifier>(operand.value.modifier), operand.value);
    if (const Operand* operand = unknown_number(instruction)) {
        const Symbol& symbol = as[operand->value.plus ? operand->value.plus : operand->value.minus];
        if (Register misplaced = find_register(symbol.name()); !symbol.is_defined() && is_scalar_or_vector(misplaced)) {
            Operand& meant = instruction.operands[operand - instruction.operands];
            Location location = meant.location;
            meant = meant.kind == OperandKind::memory ? mem(meant.reg, misplaced) : reg(misplaced);
            meant.location = location;
            throw explain_mismatch(instruction, features);
        }
        if (symbol.kind == SymbolKind::undefined)
            throw Error{operand->location,
                        fmt::format("`{}` is not defined, and a number is needed here", symbol.name())};
        throw Error{operand->location, "a number is needed here, and this is an address",
                    "load it with `adr`, with `adrp` and `:lo12:`, or with `ldr x0, =address`"};
    }
    Match match = isa::match<Isa>(instruction, {features});
    if (!match.form)
        throw explain_mismatch(instruction, features);
    check_hazard(instruction, match.form->details.hazard);
    Value target = match.pending ? modified(Modifier::none, match.pending->value) : Value();
    bool is_done = !match.pending || (target.is_constant() && insert_known_target(match, target, fixup.offset));
    store(as->place_of(fixup), match.word);
    if (!is_done)
        as->resolve({target, match.pending->location, fixup.offset, match.relocation});
}

} // namespace tenon::aarch64
