#include "emit/template_bytes.h"

#include <algorithm>

namespace tenon::emit {

std::unique_ptr<BytePattern> byte_pattern(Target target, const Instruction& instruction, std::span<const Patch> patches,
                                          ArgumentLayout layout, LabelField* label) {
    OperandSource sources[Instruction::max_operands];
    for (unsigned i = 0; i < instruction.operand_count; ++i) {
        const Operand& operand = instruction.operands[i];
        if (operand.value.modifier ||
            (operand.value.plus && (!label || operand.kind != OperandKind::immediate || operand.value.constant)))
            return nullptr;
        sources[i] = {{.fixed = operand.reg.number},
                      {.fixed = operand.index.number},
                      {.fixed = uint64_t(operand.value.constant)}};
    }
    for (const Patch& patch : patches) {
        OperandSource& source = sources[patch.place];
        if (patch.kind == Patch::reg || patch.kind == Patch::index)
            (patch.kind == Patch::reg ? source.reg
                                      : source.index) = {patch.source * layout.stride + layout.register_number, 0xff};
        else if (patch.kind == Patch::add_scaled && !source.constant.factor)
            source.constant = {patch.source * layout.stride + layout.constant, uint64_t(patch.factor),
                               source.constant.fixed};
        else if (label && (patch.kind == Patch::symbol || patch.kind == Patch::named))
            source.label = label;
        else
            return nullptr;
    }
    if (std::ranges::any_of(sources,
                            [](const OperandSource& source) { return source.label && source.constant.factor; }))
        return nullptr;
    return target == Target::x86_64    ? x86_64_pattern(instruction, sources)
           : target == Target::aarch64 ? aarch64_pattern(instruction, sources)
                                       : nullptr;
}

} // namespace tenon::emit
