// Selection and Writer see an instruction through a pattern, which says what the compiler may take as known of it.
//
// `Anything` knows nothing. But most instructions have no prefix, mask or unusual address, and `Usual` knows that, and
// the kinds of their operands. It gives constants for all that it knows, so the code for the rare cases folds away.
#pragma once

#include "arch/x86/apx.h"
#include "arch/x86/classes.h"
#include "arch/x86/forms.h"
#include "arch/x86/settings.h"

namespace tenon::x86 {

struct Anything {
    static constexpr bool is_usual = false;

    const Instruction& instruction;
    const Settings& settings;

    uint64_t flags() const { return instruction.flags; }
    unsigned count() const { return instruction.operand_count; }
    /// Calls `visit` with each operand's position.
    void each(auto visit) const {
        for (unsigned i = 0; i < count(); ++i)
            visit(i);
    }
    OperandKind kind(unsigned i) const { return instruction.operands[i].kind; }
    unsigned shape(unsigned i) const { return instruction.operands[i].shape; }
    /// 0 for `Form::absent`.
    unsigned number(unsigned i) const { return i == Form::absent ? 0 : instruction.operands[i].reg.number; }
    static uint64_t flags_of(const Operand& operand) { return operand.flags; }
    static uint32_t flags_of(const Form& form) { return form.flags; }
    static OperandType type(const Form& form, unsigned i) { return type_of(form, i); }

    const RegisterClasses& classes() const { return register_classes[settings.in_64_bit_mode()]; }
    size_t dialect_filter() const { return settings.dialect_filter(); }
};

/// What `Usual` needs of the Settings, worked out when they change.
struct UsualSettings {
    UsualSettings() = default;
    explicit UsualSettings(const Settings& settings)
        : classes(&register_classes[settings.in_64_bit_mode()]),
          dialect_filter(settings.dialect_filter() - by_dialect + by_dialect_with_modrm),
          address_bank(settings.in_64_bit_mode() ? gpr64 : gpr32),
          address_mask(settings.in_64_bit_mode() ? 0xf0ff : 0xf8ff) {
        if (settings.mode != Mode::bits16 && !settings.missing && settings.optimization == 2 &&
            !settings.bnd_by_default && !settings.sse_as_avx && !settings.tuned_for_486 &&
            settings.sse_check == Check::none)
            flags_limit = flag::suffix + 1;
    }

    const RegisterClasses* classes = nullptr;
    /// A usual instruction's flags are below this. It is 0 where the settings make every instruction unusual.
    uint64_t flags_limit = 0;
    /// A usual address has a register, so it never directly follows the opcode.
    size_t dialect_filter = 0;
    /// The registers of an address that needs no prefix, as two bytes: under the mask, they equal the bank.
    uint16_t address_bank = 0, address_mask = 0;
};

/// It also promises that the form is not `irregular`, so Selection gives up where it would be.
template <OperandKind... kinds>
struct Usual {
    static constexpr bool is_usual = true;

    const Instruction& instruction;
    const Settings& settings;
    const UsualSettings& usual;

    static bool has_kinds(const Instruction& instruction) {
        [[maybe_unused]] const Operand* operand = instruction.operands;
        return instruction.operand_count == count() && ((operand++->kind == kinds) && ...);
    }
    /// Given the kinds, and flags below the limit: whether all the rest that this pattern says is true.
    bool holds() const {
        [[maybe_unused]] const Operand* operand = instruction.operands;
        return (is_plain(*operand++, kinds) && ...);
    }

    uint64_t flags() const { return instruction.flags & flag::suffix; }
    static constexpr unsigned count() { return sizeof...(kinds); }
    static void each([[maybe_unused]] auto visit) {
        [[maybe_unused]] unsigned i = 0;
        ((void(kinds), visit(i++)), ...);
    }
    static constexpr OperandKind kind(unsigned i) {
        constexpr OperandKind all[] = {kinds..., OperandKind::none};
        return all[i];
    }
    unsigned shape(unsigned i) const { return kind(i) == OperandKind::memory ? instruction.operands[i].shape : 0; }
    unsigned number(unsigned position) const {
        unsigned found = 0;
        each([&](unsigned i) {
            found = kind(i) == OperandKind::reg && i == position ? instruction.operands[i].reg.number : found;
        });
        return found;
    }
    static uint64_t flags_of(const Operand&) { return 0; }
    static uint32_t flags_of(const Form& form) {
        constexpr uint32_t of_jumps = Form::relaxes | Form::relative_target;
        return form.flags & ~(Form::only_if_irregular | (kind(0) == OperandKind::immediate ? 0 : of_jumps));
    }
    /// As far as the Writer cares. An implied immediate has no bytes.
    static OperandType type(const Form& form, unsigned i) {
        Role role = kind(i) != OperandKind::immediate        ? Role::rm
                    : flags_of(form) & Form::relative_target ? Role::relative
                                                             : Role::immediate;
        return {.role = role, .size = form.immediate_size};
    }

    const RegisterClasses& classes() const { return *usual.classes; }
    size_t dialect_filter() const { return usual.dialect_filter; }

private:
    bool is_plain(const Operand& operand, OperandKind its_kind) const {
        if (operand.flags) [[unlikely]]
            return false;
        if (its_kind == OperandKind::memory)
            return has_plain_address(operand);
        // What the lowest 32-bit constants mean depends on the dialect.
        return !operand.shape &&
               (its_kind == OperandKind::reg ? has_class(operand.reg) : !is_below_signed32(operand.value.constant));
    }

    bool has_plain_address(const Operand& memory) const {
        // With the bank in the low byte, one comparison checks both the bank and the range of the number.
        auto suits = [&](Register reg) { return (load<uint16_t>(&reg) & usual.address_mask) == usual.address_bank; };
        if (!fits_signed(memory.value.constant, 32) || memory.value.modifier == at_tlscall) [[unlikely]]
            return false;
        if (suits(memory.reg)) [[likely]]
            return !memory.index || (suits(memory.index) && memory.index.number != 4 && memory.shift < 4);
        return memory.reg == rip && !memory.index && usual.address_bank == gpr64;
    }
};

template <typename Pattern>
bool has_vector_index(const Operand& memory) {
    return !Pattern::is_usual && is_vector(memory.index);
}

template <typename Pattern>
Class class_of(const Pattern& given, unsigned i) {
    const Operand& operand = given.instruction.operands[i];
    if (given.shape(i) >= size_count) [[unlikely]]
        return invalid_class;
    switch (given.kind(i)) {
    case OperandKind::reg:
        if (!Pattern::is_usual && is_apx_register(operand.reg) && given.settings.in_64_bit_mode())
            return apx_class(operand.reg);
        return Class(register_class(operand.reg, given.classes()) & class_bits);
    case OperandKind::immediate: return immediate_class(operand.value);
    case OperandKind::memory:
        if (has_vector_index<Pattern>(operand))
            return Class(is_xmm_indexed + operand.index.bank - xmm_bank);
        return given.flags_of(operand) & operand_flag::broadcast ? is_broadcast : Class(is_memory + given.shape(i));
    default: return invalid_class;
    }
}

} // namespace tenon::x86
