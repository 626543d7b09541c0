// The section `.ARM.attributes`, which tells the linker what the code needs and which ABI it follows.
#pragma once

#include "arch/arm/architectures.h"
#include "assembler/core.h"
#include "object/attributes.h"

namespace tenon::arm {

class BuildAttributes {
public:
    /// `.eabi_attribute`
    void read(AssemblerCore& as, Scanner& operands);
    void use_hard_float();
    void set_half_format(bool is_ieee);

    /// What the source did not set comes from the processor or, where none was named, from the features `used`.
    void write(AssemblerCore& as, const Processor& processor, FeatureSet used);

    /// `.object_arch`
    const Architecture* claimed_architecture = nullptr;

private:
    void suggest(unsigned tag, uint64_t number) { by_tag_.try_emplace(tag, Attribute{number}); }
    void describe_core(const Architecture& architecture, FeatureSet features);
    void describe_fpu(FeatureSet features);

    Attributes by_tag_;
};

/// Older tools read the architecture from the note `.note.gnu.arm.ident`. If the source has one, this makes it agree
/// with the flags, as far as it has room.
void update_architecture_note(AssemblerCore& as, FeatureSet features);

} // namespace tenon::arm
