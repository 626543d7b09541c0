// Finds the form for an instruction and lays its word down, at once or when the operands' values are known.
#include "target/aarch64/encoder.h"
#include "target/aarch64/relocations.h"
#include "tenon/aarch64.h"

#include <algorithm>

namespace tenon::aarch64 {
namespace {

bool takes_condition(const Instruction& instruction) {
    auto mnemonic = static_cast<Mnemonic>(instruction.mnemonic);
    return (mnemonic == Mnemonic::b_cond || mnemonic == Mnemonic::bc_cond) && instruction.condition < 16;
}

// The first form that fits, from `form` on.
const Form* find_form(const Form* form, uint64_t key, const Instruction& instruction, Features features,
                      Packing& packing) {
    for (; form->key == key; ++form)
        if (pack_fields(*form, instruction, packing) == instruction.operand_count && !(packing.needs & ~features))
            return form;
    return nullptr;
}

// Whether some form takes this operand as a place, which a relocation can supply.
bool is_place(const Instruction& instruction, unsigned position) {
    uint64_t key = key_of(instruction);
    const Form* form = first_form(key);
    Codec codec = field_table[form->fields[position]].codec;
    return instruction.operands[position].value.modifier ||
           (form->key == key && (codec == Codec::label || codec == Codec::literal));
}

// The first operand that must be a number, and is not one yet.
const Operand* unknown_number(const Instruction& instruction) {
    for (unsigned i = 0; i < instruction.operand_count; ++i)
        if (!instruction.operands[i].value.is_constant() && !is_place(instruction, i))
            return &instruction.operands[i];
    return nullptr;
}

} // namespace

void A64Encoder::encode_any(const Instruction& instruction) {
    if (instruction.operand_count > Instruction::max_operands)
        fail(instruction.location, "too many operands");
    if (instruction.flags || (instruction.condition && !takes_condition(instruction)))
        fail(instruction.location, "only `b.cond` and `bc.cond` take a condition, and no instruction takes a suffix");
    uint64_t key = key_of(instruction);
    encode_from(instruction, first_form(key), key);
}

void A64Encoder::encode_from(const Instruction& instruction, const Form* form, uint64_t key) {
    Packing packing;
    form = find_form(form, key, instruction, features_, packing);
    if (!form) [[unlikely]]
        return postpone_or_refuse(instruction);
    packing.word |= instruction.condition;
    if (form->hazard != Hazard::none)
        return put_with_hazard(instruction, form->hazard, packing.word);
    if (packing.relocation)
        return finish_reference(packing);
    as.code().put(packing.word, 4);
}

void A64Encoder::put_with_hazard(const Instruction& instruction, Hazard hazard, uint32_t word) {
    check_hazard(instruction, hazard);
    as.code().put(word, 4);
}

void A64Encoder::finish_reference(Packing& packing) {
    const Operand& operand = *packing.target;
    Value target =
        packing.literal_size ? as.literal(operand.value, packing.literal_size, operand.location) : operand.value;
    target.modifier = 0;
    if (target.is_constant() && !origin() && insert_known_target(packing, target, 0)) [[unlikely]] {
        as.forbid_replay();
        return as.code().put(packing.word, 4);
    }
    as.code().put(packing.word, 4);
    as.fixup(packing.relocation, target, 4, operand.location);
}

// A constant target is an address where the code has one. Elsewhere it is a distance, or else the linker's business.
bool A64Encoder::insert_known_target(Packing& packing, Value target, uint64_t offset) {
    const RelocationKind& kind = (*traits.relocations)[packing.relocation];
    if (kind.flags & (origin() ? RelocationKind::keeps_symbol : RelocationKind::left_to_linker))
        return false;
    uint64_t place = origin() ? *origin() + offset : 0, address = target.constant;
    if (kind.formula.origin == Origin::place_page)
        address = (address & ~low_mask(12)) - (place & ~low_mask(12));
    else if (kind.formula.origin == Origin::place)
        address -= place;
    auto result = static_cast<int64_t>(address);
    if (!kind.apply(reinterpret_cast<uint8_t*>(&packing.word), result))
        fail(packing.target->location, "{} {}", kind.formula.origin == Origin::zero ? "the value" : "the distance",
             kind.explain_misfit(result));
    return true;
}

// No form fits as the operands stand. The word of a postponed instruction holds its index until then.
void A64Encoder::postpone_or_refuse(const Instruction& instruction) {
    uint64_t key = key_of(instruction);
    if (first_form(key)->key == key && unknown_number(instruction)) {
        postponed_.push_back({instruction, features_});
        as.code().put(postponed_.size() - 1, 4);
        return as.fixup(fixup_operand, unknown_number(instruction)->value, 4, instruction.location);
    }
    // A later pass may have values that fit, and must find the labels where they will then be.
    if (as.options.passes)
        as.code().put(0, 4);
    throw explain_mismatch(instruction, features_);
}

void A64Encoder::resolve(const Fixup& fixup) {
    if (fixup.type == fixup_operand) [[unlikely]]
        return resolve_postponed(fixup);
    as.resolve(fixup);
}

void A64Encoder::resolve_postponed(const Fixup& fixup) {
    uint32_t index = load<uint32_t>(as.place_of(fixup));
    if (index >= postponed_.size())
        fail(fixup.location, "this instruction was overwritten before its operands were known");
    auto [instruction, features] = postponed_[index];
    for (Operand& operand : std::span(instruction.operands, instruction.operand_count))
        operand.value = modified(static_cast<Modifier>(operand.value.modifier), as.reduce(operand.value));
    if (const Operand* operand = unknown_number(instruction)) {
        const Symbol& symbol = as[operand->value.plus ? operand->value.plus : operand->value.minus];
        if (symbol.kind == SymbolKind::undefined)
            throw Error{operand->location,
                        fmt::format("`{}` is not defined, and a number is needed here", symbol.name())};
        throw Error{operand->location, "a number is needed here, and this is an address",
                    "load it with `adr`, with `adrp` and `:lo12:`, or with `ldr x0, =address`"};
    }
    Packing packing;
    uint64_t key = key_of(instruction);
    const Form* form = find_form(first_form(key), key, instruction, features, packing);
    if (!form)
        throw explain_mismatch(instruction, features);
    check_hazard(instruction, form->hazard);
    Value target = packing.target ? modified(Modifier::none, packing.target->value) : Value();
    bool is_done = !packing.target || (target.is_constant() && insert_known_target(packing, target, fixup.offset));
    store(as.place_of(fixup), packing.word);
    if (!is_done)
        as.resolve({target, packing.target->location, fixup.offset, packing.relocation});
}

void A64Encoder::check_hazard(const Instruction& instruction, Hazard hazard) {
    const Operand* operands = instruction.operands;
    auto same = [&](unsigned a, unsigned b) { return operands[a].reg.number == operands[b].reg.number; };
    auto warn = [&](unsigned position, const char* message) {
        as.forbid_replay();
        as.warn(operands[position].location, message);
    };
    switch (hazard) {
    case Hazard::none: return;
    case Hazard::load_pair:
    case Hazard::load_pair_write_back:
        if (same(0, 1))
            warn(1, "loading both halves of a pair into one register is unpredictable");
        if (hazard == Hazard::load_pair)
            return;
        [[fallthrough]];
    case Hazard::write_back:
        if (unsigned base = operands[1].kind == OperandKind::memory ? 1 : 2; same(0, base) || same(base - 1, base))
            warn(base, "writing back to a register that is also transferred is unpredictable");
        return;
    case Hazard::store_status:
        if (same(0, 1) || same(0, 2) || same(0, instruction.operand_count - 1))
            warn(0, "a status register that is also stored, or is the base, is unpredictable");
        return;
    case Hazard::distinct:
        if (same(0, 1) || same(0, 2) || same(1, 2))
            fail(instruction.location, "the three registers must all differ");
        return;
    case Hazard::reads:
    case Hazard::writes: {
        unsigned position = hazard == Hazard::reads;
        const Keyword* name = find_keyword(KeywordSet::system_register, operands[position].value.constant);
        if (name && !(operands[position].flags & by_number) &&
            name->traits & (position ? Keyword::write_only : Keyword::read_only))
            warn(position, position ? "this register cannot be read" : "this register cannot be written");
    }
    }
}

uint16_t A64Encoder::data_fixup(unsigned size, Value value, Location location) {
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

} // namespace tenon::aarch64
