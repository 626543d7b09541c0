// The way out for the forms that a CodeBuffer does not encode inline.
#include "arch/targets.h"
#include "emit/compiled_template.h"
#include "tenon/code.h"

namespace tenon {
namespace {

/// An assembler that holds one instruction at a time.
struct LoneEncoder {
    explicit LoneEncoder(Target target)
        : as(emit::emitter_assembler_options(target), encoder_factory(target), diagnostics) {
        as.switch_to(as.section(standard_section(".text")));
        as.begin_instruction();
        empty = as.checkpoint();
    }

    Diagnostics diagnostics;
    Assembler as;
    Assembler::Checkpoint empty;
};

} // namespace

std::span<const uint8_t> CodeBuffer::encode_generally(const Instruction& instruction) const {
    thread_local std::unique_ptr<LoneEncoder> encoders[std::size(all_targets)];
    std::unique_ptr<LoneEncoder>& encoder = encoders[size_t(target_)];
    if (!encoder)
        encoder = std::make_unique<LoneEncoder>(target_);
    Assembler& as = encoder->as;
    as.rewind(encoder->empty);
    encoder->diagnostics.rewind({});
    try {
        for (const Operand& operand : instruction.operands)
            if (!operand.value.is_constant())
                fail({}, "a code buffer has no symbols: give a CodeLabel, or use an Emitter");
        as.instruction(instruction);
        if (Assembler::Checkpoint now = as.checkpoint(); now.fixups || now.position.items) {
            encoder.reset(); // It may have a literal waiting too.
            fail({}, "this instruction depends on where the code is: give a CodeLabel, or use an Emitter");
        }
    } catch (Error& error) {
        throw failure_of(std::move(error));
    }
    return as.code().span();
}

} // namespace tenon
