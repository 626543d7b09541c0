#include "arch/arm/architectures.h"

#include "support/text.h"

#include <algorithm>

namespace tenon::arm {
namespace {

constexpr std::string_view fpu_kind = "floating-point unit";

std::string_view take_until(std::string_view& text, char separator) {
    std::string_view part = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(text.size(), part.size() + 1));
    return part;
}

std::string upper_case(std::string_view text) {
    std::string upper(text);
    for (char& letter : upper)
        letter = is_letter(letter) ? char(letter - 0x20) : letter;
    return upper;
}

} // namespace

const Architecture& architecture_with(FeatureSet features) {
    // Optional extensions do not call for a later architecture.
    features &= sets::any_core - (feature::mp | feature::crc | feature::pan | feature::ras | feature::sb |
                                  feature::predres | feature::pacbti);
    for (const isa::FeatureRow& row : feature_table.rows())
        if (row.kind == "architecture" && row.all.has_all(features))
            return row;
    return find_architecture(features & feature::v8_1m  ? "armv8.1-m.main"
                             : features & feature::cmse ? "armv8-m.main"
                                                        : "armv8-a");
}

// Clang lets the dash before the profile be left out, as in `armv8.1m.main`.
const Architecture& find_architecture(std::string_view name) {
    if (const Architecture* row = feature_table.find("architecture", name))
        return *row;
    size_t end = std::min({name.find(".main"), name.find(".base"), name.size()});
    std::string dashed = std::string(name).insert(end ? end - 1 : 0, "-");
    if (const Architecture* row = feature_table.find("architecture", dashed))
        return *row;
    return feature_table.require("architecture", name, name);
}

FeatureSet Processor::features() const {
    return with_requests_of(core_, fpu_ == sets::any_fpu && !has_every_fpu() ? core_ : core_ | fpu_);
}

void Processor::select(const Architecture& architecture, FeatureSet extra, std::string_view extensions) {
    architecture_ = &architecture;
    core_ = architecture.all | extra;
    while (!extensions.empty())
        select_extension(take_until(extensions, '+'));
}

void Processor::select_architecture(std::string_view text) {
    std::string_view name = take_until(text, '+');
    if (name == "all") {
        architecture_ = nullptr, core_ = sets::any_core, name_.clear();
        return;
    }
    select(find_architecture(name), {}, text);
    name_ = architecture_->name.starts_with("armv") ? upper_case(architecture_->name.substr(4)) : name;
}

void Processor::select_cpu(std::string_view text) {
    std::string_view name = take_until(text, '+');
    if (name == "all")
        return select_architecture(name);
    if (name == "generic") // Clang's name for no processor in particular.
        return;
    const isa::FeatureRow& cpu = feature_table.require("processor", name, name);
    select(find_architecture(details_of(cpu).base), cpu.all, text);
    name_ = cpu.name.starts_with("cortex") ? "Cortex" + upper_case(name.substr(6)) : upper_case(name);
}

void Processor::name_everything() {
    select(find_architecture("armv9-a"), sets::any_core - (feature::m_profile | feature::cmse), {});
    core_ -= sets::any_fpu;
    name_ = "all";
}

void Processor::add_fpu(std::string_view name) {
    const isa::FeatureRow& unit = feature_table.require(fpu_kind, name, name);
    fpu_ = unit.all;
    has_fpa_doubles_ = unit.name == "softfpa" || (fpu_ && sets::old_units.has_all(fpu_));
}

void Processor::select_fpu(std::string_view name) {
    add_fpu(name);
    // What the architecture itself adds to any unit stays.
    core_ -= (sets::neon8 | feature::crypto);
}

void Processor::reopen_stand_ins() {
    if (name_ == "8.6-A" && core_ & feature::fp16 && core_ & feature::i8mm)
        select_architecture("all");
    if (fpu_ == (sets::neon8 | feature::crypto | feature::rdma))
        add_fpu("all");
}

void Processor::select_extension(std::string_view name) {
    bool removes = name.starts_with("no");
    name.remove_prefix(removes ? 2 : 0);
    const isa::FeatureRow* unit = feature_table.find("extension", name) ? nullptr : feature_table.find(fpu_kind, name);
    const isa::FeatureRow& extension = unit ? *unit : feature_table.require("extension", name, name);
    FeatureSet features = extension.all;
    if (removes) {
        features -= extension.optional;
        core_ -= features, fpu_ -= features;
        // MVE goes with what it is built on.
        core_ -= feature::mve.when(features.has_any(feature::dsp));
        core_ -= feature::mve_fp.when(features.has_any(feature::dsp | feature::mve | feature::vfp));
        return;
    }
    if (extension.name == "fp" || extension.name == "simd") {
        const Architecture& base = architecture_ ? *architecture_ : find_architecture("armv8-a");
        features = extension.name == "fp" ? details_of(base).fp : details_of(base).simd;
        if (!features)
            fail(name, "{} has no extension `{}`", base.name, name);
    }
    core_ |= features;
    // Each FPU of Armv8.1-M computes in half precision.
    core_ |= feature::fp16.when(extension.name == "fp.dp" && architecture_ && core_ & feature::v8_1m);
    if (core_ & feature::fp16 && core_ & feature::complex && core_ & feature::dotprod)
        core_ |= feature::fp16fml;
}

} // namespace tenon::arm
