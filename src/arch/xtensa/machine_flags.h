// What the command line asks of the Xtensa encoder.
#pragma once

#include "arch/xtensa/forms.h"

#include <span>
#include <string>

namespace tenon::xtensa {

struct MachineFlags {
    /// Throws at a flag that tenon cannot honour.
    explicit MachineFlags(std::span<const std::string> flags);

    std::string_view processor;
    isa::FeatureSet features = every_feature;
    /// As the object's note numbers them.
    enum class Abi : uint8_t { windowed, call0, unnamed } abi = Abi::unnamed;
    bool transform = true;
    bool long_calls = false;
    bool relocates_local_labels = true;
    bool text_section_literals = false;
    bool separate_property_tables = false;

private:
    void read(std::string_view flag);
};

} // namespace tenon::xtensa
