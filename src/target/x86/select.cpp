#include "target/x86/select.h"

#include "support/error.h"
#include "target/x86/classes.h"
#include "target/x86/forms.h"
#include "target/x86/modifiers.h"
#include "target/x86/registers.h"

namespace tenon::x86 {
namespace {

constexpr RegisterClasses make_register_classes(bool wide) {
    RegisterClasses classes = {};
    auto set = [&](Bank bank, unsigned first, unsigned end, unsigned value) {
        for (unsigned number = first; number < end && (wide || number < 8 || bank == control_bank); ++number)
            classes[number << 8 | bank] = value;
    };
    // clang-format off
    set(gpr8, 0, 1, is_al);         set(gpr8, 1, 2, is_cl);      set(gpr8, 2, 4, is_r8);
    set(gpr8_high, 4, 8, is_r8 | forbids_rex);
    set(gpr16, 0, 16, is_r16);      set(gpr16, 0, 1, is_ax);     set(gpr16, 2, 3, is_dx);
    set(gpr32, 1, 16, is_r32);      set(gpr32, 0, 1, is_eax);
    set(x87_bank, 1, 8, is_st);     set(x87_bank, 0, 1, is_st0); set(mmx_bank, 0, 8, is_mm);
    set(xmm_bank, 0, 16, is_xmm);   set(xmm_bank, 16, 32, is_xmm_high);
    set(ymm_bank, 0, 16, is_ymm);   set(ymm_bank, 16, 32, is_ymm_high);
    set(zmm_bank, 0, 32, is_zmm);   set(mask_bank, 0, 8, is_mask);        set(bound_bank, 0, 4, is_bound);
    set(segment_bank, 0, 6, is_segment);  set(control_bank, 0, 16, is_control);
    set(debug_bank, 0, 16, is_debug);     set(test_bank, 0, 8, is_test);
    if (wide) {
        set(gpr8, 4, 16, is_r8 | needs_rex);  set(gpr64, 1, 16, is_r64);  set(gpr64, 0, 1, is_rax);
        set(tile_bank, 0, 8, is_tile);        set(gpr8_high, 0, 4, is_r8 | needs_rex);
    }
    // clang-format on
    return classes;
}

constexpr uint64_t rex_w_prefix = 8 << flag::rex_shift;

Register segment_of(const Operand& operand) {
    unsigned given = operand.flags & operand_flag::segment;
    return given ? Register{segment_bank, uint8_t(given - 1)} : Register{};
}

/// Narrows a mnemonic's forms down to one.
class Selection {
public:
    Selection(Instruction& instruction, const Settings& settings)
        : instruction_(instruction), settings_(settings), row_(mnemonic_rows[instruction.mnemonic]),
          filters_(column_at(row_.filters)), operands_(instruction.operands, instruction.operand_count) {}

    /// No form if the classes of the operands rule all of them out.
    Choice choose() {
        set_ = filters_[settings_.dialect_filter()] & filters_[by_count + operands_.size()] &
               filters_[by_suffix + (instruction_.flags & flag::suffix)];
        for (size_t i = 0; i < operands_.size() && set_; ++i)
            set_ &= column_at(row_.columns[i])[class_at(i)];
        keep([&](const Form& form) { return takes_operands(form); });
        if (!set_)
            return {};
        keep_decorated();
        keep_encoding();
        if (settings_.missing)
            keep_available();
        bool guessed = settle_size();
        if (!set_)
            return {};
        prefer_direction();
        return {&first(), guessed};
    }

private:
    const Form& first() const { return forms[row_.first_form + std::countr_zero(set_)]; }

    template <typename Test>
    FormSet where(Test test) const {
        FormSet passed = 0;
        for (FormSet rest = set_; rest; rest &= rest - 1)
            if (test(forms[row_.first_form + std::countr_zero(rest)]))
                passed |= rest & -rest;
        return passed;
    }
    template <typename Test>
    void keep(Test test) {
        set_ = where(test);
    }
    void prefer(FormSet preferred) { set_ = set_ & preferred ? set_ & preferred : set_; }
    void require(FormSet required, Location location, std::string_view what) {
        if (!(set_ &= required))
            fail(location, "`{}` with these operands {}", name_of(instruction_), what);
    }

    Class class_at(size_t i) const {
        const Operand& operand = operands_[i];
        // Where the source insists on a byte, whatever is not known yet is taken to fit one.
        if (operand.kind == OperandKind::immediate && operand.shape == byte && !operand.value.is_constant())
            return is_positive7;
        return class_of(operand, settings_.mode);
    }

    bool takes_operands(const Form& form) const {
        if (form.flags & Form::optimization && settings_.optimization < 2)
            return false;
        for (size_t i = 0; i < operands_.size(); ++i) {
            const Operand& operand = operands_[i];
            const OperandType& type = type_of(form, i);
            bool is_register = operand.kind == OperandKind::reg;
            if (type.fixed != OperandType::any &&
                (is_register ? operand.reg.number : operand.value.constant) != type.fixed)
                return false;
            if (form.flags & Form::exact_size && settings_.syntax == Syntax::intel && operand.shape &&
                operand.kind == OperandKind::memory && operand.shape != form.memory_size)
                return false;
            if (type.role == Role::offset && !suits_offset(operand))
                return false;
            if (operand.kind == OperandKind::immediate && !suits_immediate(form, type, operand))
                return false;
        }
        return true;
    }

    // In 64-bit mode an address that follows the opcode takes eight bytes, so it is a last resort.
    bool suits_offset(const Operand& memory) const {
        uint64_t flags = instruction_.flags;
        // Only a store with a ModRM byte can end an elided lock.
        if (memory.reg || memory.index || (flags & (flag::xrelease | flag::xacquire) && &memory == operands_.data()))
            return false;
        if (settings_.syntax == Syntax::nasm) // It goes by the sizes that are written, never by the value.
            return !(flags & flag::disp8) &&
                   (!settings_.in_64_bit_mode() || bool(flags & flag::a32) != bool(flags & flag::disp64));
        if (!settings_.in_64_bit_mode())
            return !is_gnu(settings_.syntax) || memory.value.modifier != at_got;
        if (settings_.syntax == Syntax::fasm &&
            (!memory.value.is_constant() || fits_unsigned(memory.value.constant, 32)))
            return true;
        return flags & (flag::a32 | flag::disp64) || instruction_.mnemonic == unsigned(Mnemonic::movabs) ||
               (memory.value.is_constant() && !fits_signed(memory.value.constant, 32));
    }

    bool suits_immediate(const Form& form, const OperandType& type, const Operand& operand) const {
        unsigned given = size_bytes[operand.shape];
        if (type.role == Role::relative)
            return form.flags & Form::relaxes ? given <= 1 || settings_.in_64_bit_mode()
                                              : !given || given == type.size || given == form.operand_size;
        bool is_nasm = settings_.syntax == Syntax::nasm;
        bool strict = operand.flags & operand_flag::strict || (given && settings_.syntax == Syntax::fasm);
        bool shortens = (form.flags & Form::signed_immediate && type.size == 1) || form.flags & Form::optimization;
        if (type.classes == classes_from(is_one, is_one) && settings_.tuned_for_486)
            return false;
        if (type.role != Role::immediate)
            return !given || (given == 1 && !is_nasm) || (given == form.operand_size && is_gnu(settings_.syntax));
        if (given != 1 && shortens && (strict || (is_nasm && settings_.optimization == 0)))
            return false;
        if (instruction_.mnemonic == unsigned(Mnemonic::mov) && form.operand_size == 8 &&
            operands_[0].kind == OperandKind::reg) {
            if (given == 8 && strict)
                return type.size == 8;
            if (is_nasm && given != 4 && type.size == 4 && (strict || settings_.optimization < 2))
                return false;
        }
        if (is_nasm && given == 4 && form.operand_size == 8 && (form.flags & Form::optimization || form.opcode == 0x6a))
            return form.opcode == 0x6a;
        return !given || given == type.size || given == form.operand_size;
    }

    // Masks, broadcasts and rounding.
    void keep_decorated() {
        for (const Operand& operand : operands_) {
            if (operand.flags & (operand_flag::mask | operand_flag::zeroing))
                require(where([](const Form& form) { return form.flags & Form::maskable; }), operand.location,
                        "takes no mask");
            if (unsigned count = (operand.flags & operand_flag::broadcast) >> operand_flag::broadcast_shift)
                require(where([&](const Form& form) {
                            return form.broadcast_size &&
                                   (count == 7 || form.broadcast_size << count == size_bytes[form.memory_size]) &&
                                   (!operand.shape || size_bytes[operand.shape] == form.broadcast_size);
                        }),
                        operand.location, "cannot broadcast that many elements of that size");
        }
        uint64_t rounding = instruction_.flags & flag::rounding;
        if (rounding == flag::of(Rounding::no_exceptions))
            require(where([](const Form& form) { return form.flags & Form::suppresses; }), instruction_.location,
                    "does not take {sae}");
        else if (rounding)
            require(where([](const Form& form) { return form.flags & Form::rounds; }), instruction_.location,
                    "takes no rounding mode");
    }

    void keep_encoding() {
        if (instruction_.flags & flag::evex)
            require(filters_[with_evex], instruction_.location, "has no EVEX encoding");
        if (instruction_.flags & (flag::vex | flag::vex3))
            require(where([](const Form& f) { return f.encoding == Encoding::vex || f.encoding == Encoding::xop; }),
                    instruction_.location, "has no VEX encoding");
    }

    // Of what the form needs and the processor lacks, that which a message should name.
    isa::FeatureSet lacking_in(const Form& form) const {
        for (isa::FeatureSet needed : {needs_of(form), feature::avx512vl.when(form.flags & Form::needs_vl),
                                       feature::i386.when(form.operand_size == 4 && settings_.mode == Mode::bits16)})
            if (settings_.lacks(needed))
                return needed & settings_.missing;
        return {};
    }

    void keep_available() {
        isa::FeatureSet needed = lacking_in(first());
        keep([&](const Form& form) { return !lacking_in(form); });
        if (!set_)
            fail_lacking(instruction_.location, fmt::format("`{}` with these operands", name_of(instruction_)), needed,
                         settings_);
        for (const Operand& operand : operands_)
            for (Register reg : {operand.reg, operand.index, segment_of(operand)})
                if (needed = lacking_for(reg, settings_); needed)
                    fail_lacking(operand.location, fmt::format("`{}`", register_name(reg)), needed, settings_);
    }

    bool size_is_given() const {
        for (const Operand& operand : operands_)
            if (unsigned count = (operand.flags & operand_flag::broadcast) >> operand_flag::broadcast_shift;
                count ? count != 7 : operand.shape)
                return true;
        return instruction_.flags & flag::suffix;
    }

    // True if it had to guess.
    bool settle_size() {
        const Form& form = first();
        Mode mode = settings_.wide_stack && form.flags & Form::uses_stack ? Mode::bits32 : settings_.mode;
        if (instruction_.flags & (flag::o16 | flag::o32) && !(form.flags & Form::relaxes) &&
            (form.flags & Form::ambiguous || form.immediate_size > 1 || operands_.size() == 1)) {
            unsigned size = instruction_.flags & flag::o16 ? 2 : 4;
            if (FormSet sized = where([&](const Form& f) { return f.operand_size == size; });
                sized && !size_is_given() && !(instruction_.flags & rex_w_prefix))
                return set_ = sized, false;
        }
        FormSet usual = filters_[by_default + unsigned(mode)];
        // A value never decides the size: in `add [rax], byte 1` the keyword does, and in `push byte 1` the mode.
        unsigned last_size = operands_.empty() ? 0 : size_bytes[operands_.back().shape];
        if (form.flags & Form::ambiguous && has_only_an_immediate_for_size()) {
            FormSet sized = where([&](const Form& f) { return f.operand_size == last_size; });
            if (!sized && !is_gnu(settings_.syntax) &&
                fits_either(operands_[1].value.constant, last_size ? 8 * last_size : 64))
                return guess_size();
            set_ = sized || last_size ? sized : set_;
        }
        if (last_size == 1 && form.flags & Form::uses_stack && !(instruction_.flags & flag::suffix))
            set_ &= usual;
        if (size_is_given())
            return prefer(usual), false;
        if (!(set_ &= usual) || !(first().flags & Form::ambiguous))
            return false;
        const Form& one = first();
        if (!where([&](const Form& f) {
                return f.memory_size != one.memory_size || f.operand_size != one.operand_size;
            }) ||
            (one.memory_size && !has_memory()))
            return false;
        return guess_size();
    }

    bool has_only_an_immediate_for_size() const {
        return operands_.size() == 2 && operands_[0].kind == OperandKind::memory && !operands_[0].shape &&
               operands_[1].kind == OperandKind::immediate && !(instruction_.flags & flag::suffix);
    }

    bool has_memory() const {
        for (const Operand& operand : operands_)
            if (operand.kind == OperandKind::memory)
                return true;
        return false;
    }

    bool guess_size() {
        const Form& form = first();
        bool converts_integer = form.suffix == unsigned(Suffix::l) && form.prefix >= 2;
        bool narrows =
            form.suffix == unsigned(Suffix::x) && form.encoding == Encoding::vex && settings_.syntax == Syntax::nasm;
        if ((converts_integer && settings_.syntax != Syntax::intel) || narrows)
            return false;
        if (settings_.syntax == Syntax::fasm && instruction_.mnemonic == unsigned(Mnemonic::nop))
            return prefer(where([&](const Form& f) { return f.operand_size == std::min(settings_.mode_bytes(), 4u); })),
                   false;
        if (settings_.syntax == Syntax::att && form.encoding == Encoding::legacy) {
            if (form.suffix >= unsigned(Suffix::bw))
                return false;
            unsigned size = settings_.mode == Mode::bits16 ? 2 : 4;
            prefer(where([&](const Form& f) { return f.operand_size == size; }));
            return !(instruction_.flags & rex_w_prefix);
        }
        Location location = instruction_.location;
        for (const Operand& operand : operands_)
            location = operand.kind == OperandKind::memory ? operand.location : location;
        constexpr const char* advice[] = {"add the suffix `x`, `y` or `z`", "give one, as in `dword ptr [...]`",
                                          "give one, as in `dword [...]`", "give one, as in `dword [...]`"};
        throw Error{location, fmt::format("the operand size of `{}` is not specified", name_of(instruction_)),
                    advice[unsigned(settings_.syntax)]};
    }

    // Which way round two registers go.
    void prefer_direction() {
        auto stores = [](const Form& form) { return form.rm == 0 && form.operand_count > 1; };
        const Form& form = first();
        if (!(form.flags & Form::has_modrm))
            return;
        if (instruction_.flags & flag::load || (instruction_.flags & flag::swap && stores(form)))
            prefer(where([](const Form& f) { return f.reg == 0; }));
        else if (instruction_.flags & (flag::store | flag::swap))
            prefer(where(stores));
        else if (form.flags & Form::reversible && reverses(form))
            prefer(where(stores));
    }

    // A two-byte VEX prefix can extend the register in the reg field, but not the one in r/m.
    bool reverses(const Form& form) const {
        if (operands_[form.rm].kind != OperandKind::reg || operands_[form.rm].reg.number < 8)
            return false;
        if (settings_.syntax == Syntax::fasm)
            return operands_.size() == 3;
        return is_gnu(settings_.syntax) && form.encoding == Encoding::vex && !(instruction_.flags & flag::vex3) &&
               operands_[form.reg].reg.number < 8;
    }

    Instruction& instruction_;
    const Settings& settings_;
    const MnemonicRow& row_;
    const FormSet* filters_;
    std::span<const Operand> operands_;
    FormSet set_ = 0;
};

void repeat_destination(Instruction& instruction) {
    for (unsigned i = instruction.operand_count++; i > 0; --i)
        instruction.operands[i] = instruction.operands[i - 1];
    instruction.operands[1].flags = 0;
}

// NASM lets `vaddps xmm0, xmm1` stand for `vaddps xmm0, xmm0, xmm1`.
Choice with_repeated_destination(Instruction& instruction, const Settings& settings) {
    if (instruction.operand_count == 0 || instruction.operand_count >= Form::max_operands ||
        instruction.operands[0].kind != OperandKind::reg)
        return {};
    repeat_destination(instruction);
    Choice choice = Selection(instruction, settings).choose();
    return choice.form && (choice.form->vvvv <= 1 || choice.form->encoding == Encoding::xop) ? choice : Choice{};
}

// NASM and fasm take -2^n, the complement of a full mask, for 0 in n bits.
Choice with_empty_mask(Instruction& instruction, const Settings& settings) {
    Operand& last = instruction.operands[std::max(instruction.operand_count - 1, 0)];
    if (last.kind != OperandKind::immediate || !last.value.is_constant())
        return {};
    int64_t given = std::exchange(last.value.constant, 0);
    Choice choice = Selection(instruction, settings).choose();
    unsigned size = choice.form ? choice.form->operand_size : 0;
    return size && size < 8 && given == -(int64_t{1} << 8 * size) ? choice : Choice{};
}

// GNU as takes 0xffffffff for -1, unless the operation has 64 bits.
Choice with_wrapped_constants(Instruction& instruction, const Settings& settings) {
    for (Operand& operand : std::span(instruction.operands, instruction.operand_count))
        if (fits_unsigned(operand.value.constant, 32))
            operand.value.constant = sign_extend(operand.value.constant, 32);
    Choice choice = Selection(instruction, settings).choose();
    bool narrow = !settings.in_64_bit_mode() || (choice.form && choice.form->operand_size - 1u < 2);
    return narrow ? choice : Choice{};
}

// Under `-msse2avx`: the VEX form of an instruction on xmm registers, if it has one.
Choice as_avx(Instruction& instruction, const Form& form, const Settings& settings) {
    bool uses_xmm = form.opcode == 0xae && form.memory_size == dword && !form.prefix;
    for (const Operand& operand : std::span(instruction.operands, instruction.operand_count))
        uses_xmm |= operand.kind == OperandKind::reg && operand.reg.bank == xmm_bank;
    const Spelling* twin = find_spelling("v" + std::string(name_of(instruction)), Syntax::att);
    if (!twin || form.encoding != Encoding::legacy || !(uses_xmm || form.prefix >= 2))
        return {};
    instruction.mnemonic = twin->mnemonic;
    instruction.flags |= flag::vex;
    if (form.rm != Form::absent && instruction.operands[form.rm].kind == OperandKind::memory)
        instruction.operands[form.rm].shape = form.memory_size;
    if (form.map == 2 && form.opcode >= 0x10 && form.opcode <= 0x15) {
        instruction.operands[2] = reg(xmm0);
        instruction.operand_count = 3;
    } else if (Choice choice = Selection(instruction, settings).choose(); choice.form) {
        return choice;
    }
    return with_repeated_destination(instruction, settings);
}

} // namespace

constexpr RegisterClasses register_classes[2] = {make_register_classes(false), make_register_classes(true)};

Class class_of(const Operand& operand, Mode mode) {
    if (operand.shape >= size_count)
        return invalid_class;
    switch (operand.kind) {
    case OperandKind::reg:
        return Class(register_class(operand.reg, register_classes[mode == Mode::bits64]) & class_bits);
    case OperandKind::immediate: return immediate_class(operand.value);
    case OperandKind::memory:
        if (is_vector(operand.index))
            return Class(is_xmm_indexed + operand.index.bank - xmm_bank);
        return operand.flags & operand_flag::broadcast ? is_broadcast : Class(unsigned{is_memory} + operand.shape);
    default: return invalid_class;
    }
}

Choice choose_form(Instruction& instruction, const Settings& settings) {
    if (instruction.mnemonic >= mnemonic_count || instruction.operand_count > Instruction::max_operands)
        fail(instruction.location, "this is not an x86 instruction");
    // Outside 64-bit mode GNU as counts in 32 bits, where -0xffffffff is 1.
    for (Operand& operand : std::span(instruction.operands, instruction.operand_count))
        if (operand.kind == OperandKind::immediate && immediate_class(operand.value) == is_negative32 &&
            is_gnu(settings.syntax) && !settings.in_64_bit_mode())
            operand.value.constant = uint32_t(operand.value.constant);
    if (Choice choice = Selection(instruction, settings).choose(); choice.form) {
        if (settings.sse_as_avx) {
            Instruction twin = instruction;
            if (Choice vex = as_avx(twin, *choice.form, settings); vex.form)
                return instruction = twin, vex;
        }
        return choice;
    }
    Instruction other = instruction;
    Choice choice = settings.syntax == Syntax::nasm ? with_repeated_destination(other, settings)
                    : is_gnu(settings.syntax)       ? with_wrapped_constants(other, settings)
                                                    : Choice{};
    if (!choice.form && !is_gnu(settings.syntax))
        choice = with_empty_mask(other = instruction, settings);
    if (!choice.form)
        fail_to_match(instruction, settings);
    instruction = other;
    return choice;
}

} // namespace tenon::x86
