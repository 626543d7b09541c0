#include "target/targets.h"

namespace tenon {
namespace {

struct Folder {
    EncoderFactory make_encoder;
    const RelocationTable& (*relocation_table)(Target);
};

// In the order of Target.
constexpr Folder folders[] = {
    {x86::make_encoder, x86::relocation_table},         {x86::make_encoder, x86::relocation_table},
    {aarch64::make_encoder, aarch64::relocation_table}, {arm::make_encoder, arm::relocation_table},
    {riscv::make_encoder, riscv::relocation_table},     {riscv::make_encoder, riscv::relocation_table},
    {xtensa::make_encoder, xtensa::relocation_table},
};

} // namespace

EncoderFactory encoder_factory(Target target) { return folders[static_cast<size_t>(target)].make_encoder; }

const RelocationTable& relocation_table(Target target) {
    return folders[static_cast<size_t>(target)].relocation_table(target);
}

} // namespace tenon
