// Finds the form for an instruction, and lays its word down.
#include "target/aarch64/encoder.h"
#include "target/aarch64/relocations.h"
#include "tenon/aarch64.h"

namespace tenon::aarch64 {
namespace {

bool takes_condition(const Instruction& instruction) {
    auto mnemonic = static_cast<Mnemonic>(instruction.mnemonic);
    return (mnemonic == Mnemonic::b_cond || mnemonic == Mnemonic::bc_cond) && instruction.condition < 16;
}

} // namespace

void A64Encoder::encode_any(const Instruction& instruction) const {
    if (instruction.operand_count > Instruction::max_operands)
        fail(instruction.location, "too many operands");
    if (instruction.flags || (instruction.condition && !takes_condition(instruction)))
        fail(instruction.location, "only `b.cond` and `bc.cond` take a condition, and no instruction takes a suffix");
    uint64_t key = key_of(instruction);
    encode_from(instruction, first_form(key), key);
}

void A64Encoder::encode_from(const Instruction& instruction, const Form* form, uint64_t key) const {
    Packing packing;
    form = find_form(form, key, instruction, features_, packing);
    if (!form) [[unlikely]]
        return postpone_or_refuse(instruction);
    packing.word |= instruction.condition;
    if (form->hazard != Hazard::none)
        return put_with_hazard(instruction, form->hazard, packing.word);
    if (packing.relocation)
        return finish_reference(packing);
    line.put(packing.word, 4);
}

void A64Encoder::put_with_hazard(const Instruction& instruction, Hazard hazard, uint32_t word) const {
    check_hazard(instruction, hazard);
    line.put(word, 4);
}

void A64Encoder::finish_reference(Packing& packing) const {
    const Operand& operand = *packing.target;
    Value target = operand.value;
    if (unsigned size = packing.literal_size)
        target = as->literal(target, size, operand.location, size > 8 ? high_half_of(operand) : 0);
    target.modifier = 0;
    if (packing.relocation == R_AARCH64_TLSLD_ADD_DTPREL_HI12 && !(packing.word & shift_by_12)) [[unlikely]]
        imply_shift(packing);
    if (target.is_constant() && !line.has_origin() && insert_known_target(packing, target, 0)) [[unlikely]] {
        return line.put(packing.word, 4);
    }
    line.put(packing.word, 4);
    line.fixup(packing.relocation, target, 4, operand.location);
}

// The linker puts bits 12 to 23 of the offset into the field. Only GNU as leaves them unshifted, so only `tenon as`
// does.
void A64Encoder::imply_shift(Packing& packing) const {
    if (line.options().preferences.whole_instruction_set)
        packing.word |= shift_by_12;
    else
        as->warn(packing.target->location, "as in GNU as, `:dtprel_hi12:` does not shift by itself: add `, lsl #12`");
}

// A constant target is an address where the code has one. Elsewhere it is a distance, or else the linker's business.
bool A64Encoder::insert_known_target(Packing& packing, Value target, uint64_t offset) const {
    const RelocationKind& kind = (*traits.relocations)[packing.relocation];
    if (kind.flags & (as->origin() ? RelocationKind::keeps_symbol : RelocationKind::left_to_linker))
        return false;
    uint64_t place = as->origin() ? *as->origin() + offset : 0, address = target.constant;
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

void A64Encoder::check_hazard(const Instruction& instruction, Hazard hazard) const {
    const Operand* operands = instruction.operands;
    auto same = [&](unsigned a, unsigned b) { return operands[a].reg.number == operands[b].reg.number; };
    auto warn = [&](unsigned position, const char* message) { as->warn(operands[position].location, message); };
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

} // namespace tenon::aarch64
