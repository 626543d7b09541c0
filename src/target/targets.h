// The one place that lists the targets.
#pragma once

#include "assembler/encoder.h"
#include "tenon/target.h"

namespace tenon {

EncoderFactory encoder_factory(Target target);
const RelocationTable& relocation_table(Target target);

// Each folder defines these two. The target is in the assembler's options, or is the argument.
#define TENON_DECLARE_TARGET(folder)                                                                                   \
    namespace folder {                                                                                                 \
    std::unique_ptr<Encoder> make_encoder(Assembler& assembler);                                                       \
    const RelocationTable& relocation_table(Target target);                                                            \
    }
TENON_DECLARE_TARGET(x86)
TENON_DECLARE_TARGET(aarch64)
TENON_DECLARE_TARGET(arm)
TENON_DECLARE_TARGET(riscv)
TENON_DECLARE_TARGET(xtensa)
#undef TENON_DECLARE_TARGET

} // namespace tenon
