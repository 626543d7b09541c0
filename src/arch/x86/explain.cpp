// The message for an instruction that no form takes.
#include "arch/wording.h"
#include "arch/x86/forms.h"
#include "arch/x86/patterns.h"
#include "arch/x86/registers.h"
#include "arch/x86/select.h"
#include "support/error.h"

#include <algorithm>
#include <vector>

namespace tenon::x86 {
namespace {

struct ClassName {
    Class first, last;
    std::string_view text;
};

// A group of classes goes before its members.
// clang-format off
constexpr ClassName class_names[] = {
    {is_al, is_r8, "an 8-bit register"},   {is_ax, is_r16, "a 16-bit register"}, {is_r32, is_r32, "a 32-bit register"},
    {is_r64, is_r64, "a 64-bit register"}, {is_al, is_al, "al"},   {is_cl, is_cl, "cl"},   {is_ax, is_ax, "ax"},
    {is_dx, is_dx, "dx"},                  {is_eax, is_eax, "eax"}, {is_rax, is_rax, "rax"},
    {is_segment, is_segment, "a segment register"}, {is_control, is_control, "a control register"},
    {is_debug, is_debug, "a debug register"},       {is_st0, is_st, "a stack register"}, {is_st0, is_st0, "st(0)"},
    {is_mm, is_mm, "an mm register"},
    {is_xmm, is_xmm_high, "an xmm register"}, {is_xmm, is_xmm, "an xmm register up to xmm15"},
    {is_ymm, is_ymm_high, "a ymm register"},  {is_ymm, is_ymm, "a ymm register up to ymm15"},
    {is_zmm, is_zmm, "a zmm register"},       {is_mask, is_mask, "a mask register"},
    {is_bound, is_bound, "a bounds register"}, {is_tile, is_tile, "a tile register"},
    {is_memory, is_m512, "memory"},           {is_m8, is_m8, "a byte in memory"},     {is_m16, is_m16, "a word in memory"},
    {is_m32, is_m32, "a dword in memory"},    {is_m48, is_m48, "an fword in memory"}, {is_m64, is_m64, "a qword in memory"},
    {is_m80, is_m80, "a tbyte in memory"},    {is_m128, is_m128, "16 bytes in memory"},
    {is_m256, is_m256, "32 bytes in memory"}, {is_m512, is_m512, "64 bytes in memory"},
    {is_xmm_indexed, is_xmm_indexed, "memory with an xmm index"},
    {is_ymm_indexed, is_ymm_indexed, "memory with a ymm index"},
    {is_zmm_indexed, is_zmm_indexed, "memory with a zmm index"},
    {is_positive7, is_positive7, "an immediate"},
};
// clang-format on

std::string describe_classes(uint64_t classes) {
    if (classes >> is_r32 & 1)
        classes &= ~classes_from(is_eax, is_eax);
    if (classes >> is_r64 & 1)
        classes &= ~classes_from(is_rax, is_rax);
    Alternatives choices;
    for (const ClassName& name : class_names) {
        uint64_t group = classes_from(name.first, name.last);
        if ((classes & group) == group) {
            choices.add(std::string(name.text));
            classes &= ~group;
        }
    }
    return choices.text();
}

void check_register(Register reg, Location location, const Settings& settings) {
    std::string name = register_name(reg);
    if (name.empty())
        fail(location, "x86 has no register number {} of this kind", reg.number);
    if (reg.bank == pointer_bank)
        fail(location, "`{}` can only be the base of an address", name);
    if (!settings.in_64_bit_mode() && needs_64_bit_mode(reg))
        fail(location, "`{}` exists only in 64-bit mode", name);
}

[[noreturn]] void fail_immediate(const Instruction& instruction, const Operand& operand, uint64_t classes) {
    auto takes = [&](Class one) { return classes >> one & 1; };
    std::string_view name = name_of(instruction);
    if (!operand.value.is_constant())
        fail(operand.location, "this operand of `{}` must be a constant that is known here", name);
    int64_t low = takes(is_negative31)   ? INT32_MIN
                  : takes(is_negative16) ? INT16_MIN
                  : takes(is_negative7)  ? INT8_MIN
                                         : 0;
    int64_t high = takes(is_positive32)   ? UINT32_MAX
                   : takes(is_positive31) ? INT32_MAX
                   : takes(is_positive16) ? UINT16_MAX
                   : takes(is_positive8)  ? UINT8_MAX
                   : low                  ? INT8_MAX
                                          : 15;
    Error error{operand.location, fmt::format("the immediate of `{}` must be between {} and {}, not {}", name, low,
                                              high, operand.value.constant)};
    if (high == INT32_MAX)
        error.note = "the processor sign-extends it from 32 bits; move it into a register first";
    throw error;
}

[[noreturn]] void fail_immediate_size(const Instruction& instruction, const Operand& operand) {
    unsigned bits = 8 * size_bytes[operand.shape];
    if (bits < 64 && !fits_signed(operand.value.constant, bits))
        throw Error{operand.location,
                    fmt::format("{} does not fit in {} bits with its sign", operand.value.constant, bits),
                    "leave the size out, and the immediate is as long as it needs to be"};
    fail(operand.location, "`{}` with these operands has no immediate of {} bits", name_of(instruction), bits);
}

} // namespace

void fail_lacking(Span location, std::string_view what, const isa::FeatureSet& lacking, const Settings& settings) {
    std::string_view name = feature_table.first_of(lacking).name;
    Error error{location, fmt::format("{} needs {}, which the chosen processor lacks", what, name)};
    if (is_gnu(settings.syntax))
        error.note = fmt::format("allow it with `.arch {}{}`", feature_table.find("processor", name) ? "" : ".", name);
    throw error;
}

void fail_to_match(const Instruction& instruction, const Settings& settings) {
    const MnemonicRow& row = mnemonic_rows[instruction.mnemonic];
    const FormSet* filters = column_at(row.filters);
    std::span<const Operand> operands(instruction.operands, instruction.operand_count);
    std::string_view name = name_of(instruction);
    const char* mode = settings.in_64_bit_mode() ? "does not exist in 64-bit mode" : "exists only in 64-bit mode";

    FormSet set = filters[settings.dialect_filter()];
    if (!set)
        fail(instruction.location, "`{}` {}", name, mode);
    for (const Operand& operand : operands)
        if (operand.kind == OperandKind::reg)
            check_register(operand.reg, operand.location, settings);
    if (!(set & filters[by_count + operands.size()])) {
        if (filters[by_count + operands.size()] &
            filters[settings.dialect_filter() + (settings.in_64_bit_mode() ? -1 : 2 - int(settings.mode))])
            fail(instruction.location, "this form of `{}` {}", name, mode);
        Alternatives counts;
        for (unsigned count = 0; count <= Form::max_operands; ++count)
            if (set & filters[by_count + count])
                counts.add(std::to_string(count));
        fail(instruction.location, "`{}` takes {} operand{}, not {}", name, counts.text(),
             counts.text() == "1" ? "" : "s", operands.size());
    }
    set &= filters[by_count + operands.size()];
    unsigned suffix = instruction.flags & flag::suffix;
    if (!(set &= filters[by_suffix + suffix]))
        fail(instruction.location, "`{}` of this size {}", name,
             filters[by_count + operands.size()] & filters[by_suffix + suffix] ? mode : "does not take these operands");
    bool sized = suffix || std::any_of(operands.begin(), operands.end(), [](const Operand& o) { return o.shape; });
    if (!sized)
        set &= filters[by_default + unsigned(settings.mode)];

    // Registers say the most about what was meant, so what disagrees with them is blamed.
    for (OperandKind kind : {OperandKind::reg, OperandKind::memory, OperandKind::immediate}) {
        for (size_t i = 0; i < operands.size(); ++i) {
            if (operands[i].kind != kind)
                continue;
            const FormSet* column = column_at(row.columns[i]);
            Class given = class_of(Anything{instruction, settings}, i);
            uint64_t wanted = 0;
            for (unsigned one = 0; one < class_count; ++one)
                wanted |= uint64_t((column[one] & set) != 0) << one;
            if (set &= column[given])
                continue;
            if (kind == OperandKind::immediate && wanted >> is_positive7 & 1)
                fail_immediate(instruction, operands[i], wanted);
            if (given == is_broadcast && wanted >> is_memory & 1)
                fail(operands[i].location, "`{}` with these operands cannot broadcast", name);
            if (kind == OperandKind::memory && wanted >> is_memory & 1)
                wanted &= classes_from(is_memory, is_m512);
            fail(operands[i].location, "this operand of `{}{}` must be {}", name,
                 settings.syntax == Syntax::att ? suffix_names[suffix] : "", describe_classes(wanted));
        }
    }
    for (const Operand& operand : operands)
        if (operand.kind == OperandKind::immediate && operand.shape)
            fail_immediate_size(instruction, operand);
        else if (operand.shape)
            fail(operand.location, "this operand of `{}` does not have this size; leave the size out", name);
    fail(instruction.location, "no form of `{}` takes these operands", name);
}

} // namespace tenon::x86
