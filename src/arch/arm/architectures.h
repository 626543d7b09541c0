// Which processor the source is for: `.arch`, `.cpu`, `.fpu`, `.arch_extension`, and the flags of the same meaning.
#pragma once

#include "arch/arm/forms.h"
#include "support/error.h"

namespace tenon::arm {

using Architecture = isa::FeatureRow;

inline const FeatureDetails& details_of(const isa::FeatureRow& row) {
    return feature_details[feature_table.index_of(row)];
}

/// The oldest architecture that has these features.
const Architecture& architecture_with(FeatureSet features);
const Architecture& find_architecture(std::string_view name);

/// The `select` functions throw for a name that they do not know. The name `all` stands for everything.
class Processor {
public:
    /// These two take extensions too: `armv7-a+fp`.
    void select_architecture(std::string_view text);
    void select_cpu(std::string_view text);
    void select_fpu(std::string_view name);
    /// The same, but what came as an extension of the architecture stays.
    void add_fpu(std::string_view name);
    /// GNU as takes `all` as the name of the newest architecture with every core instruction.
    void name_everything();
    /// `crc`, or `nocrc`.
    void select_extension(std::string_view name);

    /// GNU as has no name for everything, so printed text selects these instead. This turns them back into `all`.
    void reopen_stand_ins();
    static constexpr std::string_view stand_ins = ".arch armv8.6-a; .fpu crypto-neon-fp-armv8.1; .arch_extension fp16; "
                                                  ".arch_extension dotprod; .arch_extension i8mm";

    bool operator==(const Processor&) const = default;

    FeatureSet features() const;
    /// Null while the source names none. Then every core instruction is allowed.
    const Architecture* architecture() const { return architecture_; }
    /// For Tag_CPU_name.
    const std::string& name() const { return name_; }
    /// Whether a double has its more significant word first.
    bool has_fpa_doubles() const { return has_fpa_doubles_; }
    /// A processor with MVE has only the FPU that is named.
    bool has_every_fpu() const { return fpu_ == sets::any_fpu && !(core_ & feature::mve); }

private:
    void select(const Architecture& architecture, FeatureSet extra, std::string_view extensions);

    const Architecture* architecture_ = nullptr;
    std::string name_;
    /// `core_` includes a floating-point unit that came as an extension.
    FeatureSet core_ = sets::any_core, fpu_;
    bool has_fpa_doubles_ = false;
};

} // namespace tenon::arm
