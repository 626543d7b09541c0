// Puts each form into fasmarm's classes. They do not nest as architectures do: with `cpu32_7m` and no `cpu32_v4t`,
// Thumb has only its wide forms.
#include "arch/arm/fasmarm.h"

namespace tenon::arm {
namespace {

using namespace fasmarm;

enum FormGroup : uint8_t { a32_core = 1, narrow_core = 2, wide_core = 4, vfp_unit = 8, neon_unit = 16, any_group = 31 };

/// The forms of these groups that need all these features, and have one of these mnemonics if any are given.
struct ClassRow {
    unsigned groups;
    FeatureSet needs;
    /// Any of them will do.
    Classes classes;
    std::string_view mnemonics = {};
};

constexpr unsigned thumb_core = narrow_core | wide_core, any_unit = vfp_unit | neon_unit;
constexpr Classes thumb2_classes = cpu32_7m | cpu32_t2;

// The first row that fits is taken.
// clang-format off
constexpr ClassRow class_rows[] = {
    {any_group,              feature::mve,            classless},
    {any_group,              feature::fpa2,           copro_fpa_v2},
    {any_group,              feature::fpa,            copro_fpa_v1},
    {any_group,              feature::maverick,       copro_maverick},
    {any_group,              feature::xscale,         copro_xscale},
    {any_group,              feature::iwmmxt2,        copro_iwmmxt_v2},
    {any_group,              feature::iwmmxt,         copro_iwmmxt_v1},

    {any_unit,               feature::crypto,         copro_simd_crypto},
    {any_unit,               feature::fp8,            copro_simd_v8},
    {neon_unit,              feature::fma,            copro_simd_v2},
    {neon_unit,              feature::half,           copro_simd_hp},
    {any_unit,               feature::neon,           copro_simd_int},
    {vfp_unit,               feature::fma,            copro_vfp_v4},
    {vfp_unit,               feature::half,           copro_vfp_hp},
    {vfp_unit,               feature::vfp3,           copro_vfp_v3},
    {vfp_unit,               feature::dp,             copro_vfp_v1},
    {vfp_unit,               {},                      copro_vfp_v1xd},

    {a32_core | narrow_core, {},                      classless,      "und udf"},
    {any_group,              feature::crc,            cpu32_crc},
    {any_group,              feature::acquire,        cpu32_v8},
    {any_group,              feature::v8,             cpu32_v8},
    {any_group,              {},                      cpu32_v8,       "hlt"},
    {any_group,              feature::virtualization, cpu32_ve},
    {any_group,              feature::mp,             cpu32_mp},
    {any_group,              feature::security,       cpu32_z},

    {a32_core,               {},                      cpu32_26bit,    "cmnp cmpp teqp tstp"},
    {a32_core,               feature::a32_divide,     cpu32_ve},
    {a32_core,               feature::v7,             cpu32_v7},
    {a32_core,               feature::barriers,       cpu32_v7},
    {a32_core,               feature::a32_nop,        cpu32_k | cpu32_t2},
    {a32_core,               feature::v6t2,           cpu32_t2},
    {a32_core,               feature::v6k,            cpu32_k},
    {a32_core,               feature::v6,             cpu32_v6},
    {a32_core,               feature::v5j,            cpu32_j},
    {a32_core,               feature::v5te,           cpu32_p},
    {a32_core,               feature::v5e,            cpu32_e},
    {a32_core,               feature::v5,             cpu32_v5},
    {a32_core,               feature::v4t,            cpu32_v4t},
    {a32_core,               feature::v4,             cpu32_v4},
    {a32_core,               feature::v3m,            cpu32_m},
    {a32_core,               feature::v3,             cpu32_v3},
    {a32_core,               feature::swap,           cpu32_a},
    {a32_core,               feature::v2,             cpu32_v2},
    {a32_core,               feature::coprocessors,   cpu32_v2},
    {a32_core,               {},                      cpu32_v1},

    {thumb_core,             feature::v7,             cpu32_t2ee,     "enterx leavex"},
    {narrow_core,            feature::v7,             cpu32_t2ee},
    {narrow_core,            feature::v6t2,           cpu32_7m},
    {narrow_core,            feature::baseline,       cpu32_7m},
    {narrow_core,            feature::thumb_hints,    cpu32_6m},
    {narrow_core,            feature::thumb_nop,      cpu32_6m},
    {narrow_core,            feature::low_add,        cpu32_6m},
    {narrow_core,            feature::v6,             cpu32_6m,       "add"},
    {narrow_core,            feature::v6,             cpu32_align,    "cpsie cpsid setend"},
    {narrow_core,            feature::v6,             cpu32_v6t},
    {narrow_core,            feature::v5,             cpu32_v5t},
    {narrow_core,            {},                      cpu32_v4t},

    {wide_core,              {},                      cpu32_v4t,      "bl"},
    {wide_core,              {},                      cpu32_x,        "blx"},
    {wide_core,              {},                      cpu32_sync,     "ldrexb ldrexh strexb strexh"},
    {wide_core,              {},                      cpu32_v7,       "ldrexd strexd pli"},
    {wide_core,              {},                      thumb2_classes, "ssat usat"},
    {wide_core,              feature::divide,         cpu32_div},
    {wide_core,              feature::barriers,       cpu32_6m},
    {wide_core,              feature::m_profile,      cpu32_6m | cpu32_7m},
    {wide_core,              feature::system,         cpu32_6m | thumb2_classes},
    {wide_core,              feature::dsp,            cpu32_t2},
    {wide_core,              feature::not_m,          cpu32_t2},
    {wide_core,              {},                      cpu32_7m},
};
// clang-format on

FormGroup group_of(const Form& form, bool thumb) {
    if (form.details.set == FormSet::vfp || form.details.set == FormSet::neon)
        return form.details.set == FormSet::vfp ? vfp_unit : neon_unit;
    return !thumb ? a32_core : form.size == 2 ? narrow_core : wide_core;
}

bool takes_only_floats(const Form& form) {
    auto is_float = [](uint32_t types) { return types >> int(Type::f32) & ~(types >> int(Type::u32)) & 1; };
    return is_float(form.details.type) || is_float(form.details.from);
}

Classes classes_of_form(const Form& form, std::string_view mnemonic, bool thumb) {
    const ClassRow* row = class_rows;
    while (!(row->groups & group_of(form, thumb)) || !needs_of(form).has_all(row->needs) ||
           !(row->mnemonics.empty() || is_listed(mnemonic, row->mnemonics)))
        ++row;
    if (row->classes == copro_simd_int && takes_only_floats(form))
        return copro_simd_float;
    if (row->classes != copro_vfp_v1xd || (form.bits & 0x0f000010) == 0x0e000000)
        return row->classes;
    // NEON shares the instructions that only move VFP's registers.
    bool moves_two_words = (form.bits & 0x0fe000d0) == 0x0c400010;
    return (moves_two_words ? copro_vfp_v2 : copro_vfp_v1xd) | copro_simd_int | copro_simd_float;
}

bool is_replaced_in_thumb_ee(const Form& form, std::string_view mnemonic) {
    return form.size == 2 && !(form.rules & rule::fasm) &&
           (form.bits >> 12 == 0xc || (form.bits >> 12 == 5 && !mnemonic.ends_with('b')));
}

// A set of classes of which the match needs one and has none, or 0.
Classes unmet_classes(const Instruction& instruction, const Match& match, const Context& context) {
    const Form& form = *match.form;
    std::string_view mnemonic = name_of(instruction);
    Classes own = classes_of_form(form, mnemonic, context.thumb), on = context.classes;
    bool is_thumb_ee = own == cpu32_t2ee && form.size == 2;
    if (on & in_thumb_ee && form.size == 2 && form.bits >> 12 == 5)
        own |= cpu32_t2ee;
    for (Classes wanted :
         {is_thumb_ee ? in_thumb_ee : classless, own, context.thumb && own & copro_all ? thumb2_classes : classless,
          form.details.set == FormSet::vfp && match.needs() & feature::d32 && !(needs_of(form) & feature::neon)
              ? copro_vfp_d32 | (own & (copro_simd_int | copro_simd_float | copro_simd_v8))
              : classless})
        if (!(wanted & on))
            return wanted;
    return 0;
}

// Here the classes stand in for the features.
Context without_classes(Context context) {
    context.features =
        with_requests_of(context.features, every_feature - feature::before_v6.when(context.classes & cpu32_v6));
    context.classes = 0;
    return context;
}

} // namespace

Match find_form_in_classes(const Instruction& instruction, const Context& context, const Form* after) {
    for (Match match{{after}};;) {
        match = find_form(instruction, without_classes(context), match.form);
        if (!match.form ||
            (!unmet_classes(instruction, match, context) &&
             !(context.classes & in_thumb_ee && is_replaced_in_thumb_ee(*match.form, name_of(instruction)))))
            return match;
    }
}

void explain_mismatch_in_classes(const Instruction& instruction, const Context& context) {
    std::string_view mnemonic = name_of(instruction);
    Match match = find_form(instruction, without_classes(context));
    if (!match.form)
        explain_mismatch(instruction, without_classes(context));
    // A form of ThumbEE is meant only if there is no other.
    for (Match next = match; next.form; next = find_form(instruction, without_classes(context), next.form))
        if (Classes wanted = unmet_classes(instruction, next, context); wanted && wanted != in_thumb_ee)
            throw missing_class(instruction.location, mnemonic, wanted);
    if (context.classes & in_thumb_ee)
        fail(instruction.location, "ThumbEE does not have this form of `{}`", mnemonic);
    throw missing_class(instruction.location, mnemonic, in_thumb_ee);
}

FeatureSet features_outside(Classes classes) {
    return feature::v6t2.when(!(classes & thumb2_classes)) |
           feature::system.when(!(classes & (cpu32_6m | thumb2_classes))) |
           feature::v5.when(!(classes & (cpu32_v5 | cpu32_v5t)));
}

} // namespace tenon::arm
