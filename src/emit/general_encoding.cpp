#include "emit/general_encoding.h"

#include "arch/targets.h"
#include "emit/compiled_template.h"
#include "tenon/code.h"

namespace tenon {
namespace emit {
namespace {

thread_local std::unique_ptr<LoneEncoder> lone_encoders[std::size(all_targets)];

} // namespace

LoneEncoder::LoneEncoder(Target target) : as(emitter_assembler_options(target), encoder_factory(target), diagnostics_) {
    diagnostics_.throws_warnings = true;
    as.switch_to(as.section(standard_section(".text")));
    as.begin_instruction();
    empty_ = as.checkpoint();
}

LoneEncoder& LoneEncoder::of(Target target) {
    std::unique_ptr<LoneEncoder>& encoder = lone_encoders[size_t(target)];
    if (!encoder || encoder->is_spoilt_)
        encoder = std::make_unique<LoneEncoder>(target);
    return *encoder;
}

std::span<const uint8_t> LoneEncoder::encode(const Instruction& instruction) {
    for (const Operand& operand : instruction.operands)
        if (!operand.value.is_constant())
            fail({}, "a code buffer has no symbols or relocations: give a CodeLabel, or use an Emitter");
    as.rewind(empty_);
    as.instruction(instruction);
    if (Assembler::Checkpoint now = as.checkpoint(); (is_spoilt_ = now.fixups || now.position.items))
        fail({}, "this instruction depends on where the code is: give a CodeLabel, or use an Emitter");
    return as.code().span();
}

} // namespace emit

std::span<const uint8_t> CodeBuffer::encode_generally(const Instruction& instruction) const try {
    return emit::LoneEncoder::of(target_).encode(instruction);
} catch (Error& error) {
    throw failure_of(std::move(error));
}

// The displacement is where the bytes change with it.
size_t CodeBuffer::bytes_from_displacement(Instruction instruction, unsigned position,
                                           std::span<const uint8_t> bytes) const {
    instruction.operands[position].value = -1;
    return bytes.end() - std::ranges::mismatch(bytes, encode_generally(instruction)).in1;
}

} // namespace tenon
