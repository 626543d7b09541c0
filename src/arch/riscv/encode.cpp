// Lays instructions down, and expands the pseudo-instructions that stand for several.
#include "arch/riscv/encoder.h"
#include "arch/statements.h"

namespace tenon::riscv {
namespace {

constexpr uint32_t auipc_opcode = 0x17;

constexpr uint32_t auipc_before(uint32_t word) { return auipc_opcode | bits(word, 15, 5) * at_rd; }
constexpr bool is_store(uint32_t word) { return (word & 0x7b) == 0x23; }

} // namespace

void RiscvEncoder::encode(const Instruction& instruction) const {
    if (instruction.mnemonic >= Isa::mnemonic_count) [[unlikely]]
        fail(instruction.location, "{} is not a RISC-V mnemonic", instruction.mnemonic);
    lay_down(choose(instruction), instruction);
}

Match RiscvEncoder::choose(const Instruction& instruction) const {
    // What the architecture names comes first: `sext.b` must not bring in an extension that it can do without.
    Context context{{declared_}, has_origin()};
    Match found = match(instruction, context);
    if (!found.form) [[unlikely]] {
        context.features = usable_;
        found = match(instruction, context);
        if (!found.form)
            explain_mismatch(instruction, context);
    }
    return found;
}

void RiscvEncoder::lay_down(const Match& match, const Instruction& instruction) const {
    if (options_.open_ended && !declared_.has_all(Isa::needs[match.form->needs])) [[unlikely]]
        edit(this).declare(Isa::needs[match.form->needs]);
    if (match.form->details.expansion != Expansion::none)
        expand(match, instruction);
    else if (match.relocation)
        put_with_fixup(match.word, match.relocation, match.pending->value, match.pending->location);
    else
        put(match.word);
}

void RiscvEncoder::expand(const Match& match, const Instruction& instruction) const {
    const Operand* operands = instruction.operands;
    switch (match.form->details.expansion) {
    case Expansion::none: break;
    case Expansion::branch: return put_branch(match.word, false, *match.pending);
    case Expansion::jump: return put_branch(match.word, true, *match.pending);
    case Expansion::call: return put_call(match.word, *match.pending);
    case Expansion::pc_relative: return put_after_auipc(match.word, R_RISCV_PCREL_HI20, *match.pending);
    case Expansion::from_got: return put_after_auipc(match.word, R_RISCV_GOT_HI20, *match.pending);
    case Expansion::tls_initial_exec: return put_after_auipc(match.word, R_RISCV_TLS_GOT_HI20, *match.pending);
    case Expansion::tls_general_dynamic: return put_after_auipc(match.word, R_RISCV_TLS_GD_HI20, *match.pending);
    case Expansion::not_less: return put_not_less(match.word, instruction);
    case Expansion::load_constant: {
        int64_t number = operands[1].value.constant;
        return put_constant(operands[0].reg,
                            usable_.has_any(feature::rv32) ? as_word(number, operands[1].location) : number);
    }
    case Expansion::sign_extend:
    case Expansion::zero_extend: {
        Operand count = immediate_operand((usable_.has_any(feature::rv64) ? 64 : 32) - int(match.word >> 20));
        put(Mnemonic::slli, {operands[0], operands[1], count});
        return put(match.form->details.expansion == Expansion::sign_extend ? Mnemonic::srai : Mnemonic::srli,
                   {operands[0], operands[0], count});
    }
    }
}

void RiscvEncoder::put(Mnemonic mnemonic, std::initializer_list<Operand> operands) const {
    encode(make_instruction(mnemonic, operands, line.statement()));
}

void RiscvEncoder::put_with_fixup(uint32_t word, uint16_t type, Value value, Location location) const {
    value.modifier = 0;
    line.put(word, 4);
    line.fixup(type, value, 4, location, options_.relax ? relaxable : 0);
    if (type == R_RISCV_HI20 || type == R_RISCV_PCREL_HI20 || type == R_RISCV_TPREL_HI20 || type == R_RISCV_TPREL_ADD ||
        is_descriptor_access(type))
        end_run(true);
}

// The low half's relocation does not name the symbol, but the `auipc`, whose address the distance is from.
void RiscvEncoder::put_after_auipc(uint32_t word, uint16_t high_type, const Operand& address) const {
    if (address.value.is_constant() && !has_origin())
        throw Error{address.location, "expected a symbol, or `offset(base)`",
                    "to reach a fixed address, load it into a register with `li`"};
    if (!bits(word, 15, 5))
        fail(address.location, "the address is built in a register, which cannot be `zero`");
    Value high = as->here();
    put_with_fixup(auipc_before(word), high_type, address.value, address.location);
    put_with_fixup(word, is_store(word) ? R_RISCV_PCREL_LO12_S : R_RISCV_PCREL_LO12_I, high, address.location);
}

void RiscvEncoder::put_call(uint32_t word, const Operand& callee) const {
    line.put(auipc_before(word) | uint64_t{word} << 32, 8);
    line.fixup(R_RISCV_CALL_PLT, modified(Modifier::none, callee.value), 8, callee.location,
               options_.relax ? relaxable : 0);
    end_run(true);
}

// `lui` and an add give 32 bits. A wider number is a narrower one, shifted, plus its low twelve bits.
void RiscvEncoder::put_constant(Register destination, int64_t number) const {
    const Operand result = register_operand(destination);
    int64_t low = sign_extend(number, 12), high = wrapping_subtract(number, low);
    if (!fits_signed(number, 32)) {
        int shift = std::countr_zero(uint64_t(high));
        put_constant(destination, high >> shift);
        put(Mnemonic::slli, {result, result, immediate_operand(shift)});
        if (low)
            put(Mnemonic::addi, {result, result, immediate_operand(low)});
        return;
    }
    if (high)
        put(Mnemonic::lui, {result, immediate_operand(int64_t(bits(high, 12, 20)))});
    if (low || !high || destination == zero)
        put(usable_.has_any(feature::rv64) ? Mnemonic::addiw : Mnemonic::addi,
            {result, high ? result : register_operand(zero), immediate_operand(low)});
}

// The sequences that the vector specification gives for `vmsge.vx`. They keep the elements that a mask leaves out.
void RiscvEncoder::put_not_less(uint32_t word, const Instruction& instruction) const {
    const Operand &result = instruction.operands[0], &scratch = instruction.operands[4];
    const Operand mask = register_operand(v0);
    using M = Mnemonic;
    auto [not_and, exclusive_or, and_not, inclusive_or] =
        declared_.has_any(feature::xtheadvector)
            ? std::array{M::th_vmnand_mm, M::th_vmxor_mm, M::th_vmandnot_mm, M::th_vmor_mm}
            : std::array{M::vmnand_mm, M::vmxor_mm, M::vmandn_mm, M::vmor_mm};
    if (instruction.operand_count == 3) {
        put(word);
        return put(not_and, {result, result, result});
    }
    if (instruction.operand_count == 4) {
        if (result.reg == v0)
            fail(result.location, "a masked comparison into `v0` needs a scratch register as a fifth operand");
        put(word);
        return put(exclusive_or, {result, result, mask});
    }
    put((word & ~(31 * at_rd)) | scratch.reg.number * at_rd);
    if (result.reg == v0)
        return put(and_not, {result, result, scratch});
    put(and_not, {scratch, mask, scratch});
    put(and_not, {result, result, mask});
    put(inclusive_or, {result, scratch, result});
}

void RiscvEncoder::emit_exit(SymbolId exit) {
    constexpr int exit_call = 93;
    if (exit)
        return as->instruction(make_instruction(Mnemonic::call, {immediate_operand(as->use(exit))}));
    as->instruction(make_instruction(
        Mnemonic::li, {register_operand(usable_.has_any(feature::e) ? t0 : a7), immediate_operand(exit_call)}));
    as->instruction(make_instruction(Mnemonic::ecall, {}));
}

} // namespace tenon::riscv
