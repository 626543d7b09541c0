// Narrows a mnemonic's forms down to one.
#pragma once

#include "arch/x86/patterns.h"
#include "arch/x86/registers.h"
#include "arch/x86/select.h"

namespace tenon::x86 {

template <typename Pattern>
class Selection {
public:
    explicit Selection(const Pattern& given)
        : given_(given), instruction_(given.instruction), settings_(given.settings),
          row_(mnemonic_rows[instruction_.mnemonic]), forms_(forms + row_.first_form),
          filters_(column_at(row_.filters)), operands_(instruction_.operands, given.count()) {}

    /// No form if the classes of the operands rule all of them out, or if the pattern is usual and the choice is not.
    Choice choose() {
        set_ = filters_[given_.dialect_filter()] & filters_[by_count + operands_.size()] &
               filters_[by_suffix + (given_.flags() & flag::suffix)];
        given_.each([&](unsigned i) { set_ &= column_at(row_.columns[i])[class_at(i)]; });
        // A regular form takes any usual operands of its classes.
        if constexpr (!Pattern::is_usual)
            keep_suitable();
        if (!set_) [[unlikely]]
            return {};
        bool guessed = settle_size();
        if (!set_ || (Pattern::is_usual && first().flags & Form::irregular)) [[unlikely]]
            return {};
        prefer_direction();
        return {&first(), guessed};
    }

private:
    static constexpr uint64_t rex_w_prefix = 8 << flag::rex_shift;

    static Register segment_of(const Operand& operand) {
        unsigned given = operand.flags & operand_flag::segment;
        return given ? Register{segment_bank, uint8_t(given - 1)} : Register{};
    }

    const Form& first() const { return forms_[unsigned(std::countr_zero(set_))]; }

    template <typename Test>
    FormSet where(Test test) const {
        FormSet passed = 0;
        for (FormSet rest = set_; rest; rest &= rest - 1)
            if (test(forms_[std::countr_zero(rest)]))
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

    Class class_at(unsigned i) const {
        // Where the source insists on a byte, whatever is not known yet is taken to fit one.
        if (given_.kind(i) == OperandKind::immediate && given_.shape(i) == byte && !operands_[i].value.is_constant())
            return is_positive7;
        return class_of(given_, i);
    }

    void keep_suitable() {
        keep([&](const Form& form) { return takes_operands(form); });
        if (!set_)
            return;
        keep_decorated();
        keep_encoding();
        if (settings_.missing)
            keep_available();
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
        uint64_t flags = given_.flags();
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
        uint64_t rounding = given_.flags() & flag::rounding;
        if (rounding == flag::of(Rounding::no_exceptions))
            require(where([](const Form& form) { return form.flags & Form::suppresses; }), instruction_.location,
                    "does not take {sae}");
        else if (rounding)
            require(where([](const Form& form) { return form.flags & Form::rounds; }), instruction_.location,
                    "takes no rounding mode");
    }

    void keep_encoding() {
        if (given_.flags() & flag::evex)
            require(filters_[with_evex], instruction_.location, "has no EVEX encoding");
        if (given_.flags() & (flag::vex | flag::vex3))
            require(where([](const Form& f) { return f.encoding == Encoding::vex || f.encoding == Encoding::xop; }),
                    instruction_.location, "has no VEX encoding");
        keep_apx();
    }

    void keep_apx() {
        Location location = instruction_.location;
        if (given_.flags() & flag::rex2)
            require(where(allows_rex2), location, "cannot have a REX2 prefix");
        if (given_.flags() & flag::no_flags)
            require(where([](const Form& f) { return f.flags & Form::can_keep_flags; }), location,
                    "does not take {nf}");
        if (given_.flags() & flag::default_flags)
            require(where([](const Form& f) { return f.flags & Form::tests_condition; }), location,
                    "takes no default flags");
        for (const Operand& operand : operands_)
            if (apx_register_in(operand))
                require(filters_[with_evex] | where(allows_rex2), operand.location, "cannot use r16 to r31");
    }

    // Of what the form needs and the processor lacks, that which a message should name.
    isa::FeatureSet lacking_in(const Form& form) const {
        for (isa::FeatureSet needed :
             {needs_of(form), feature::avx512vl.when(form.flags & Form::needs_vl),
              feature::i386.when(form.operand_size == 4 && settings_.mode == Mode::bits16),
              feature::apx_f.when(given_.flags() & flag::rex2), feature::apx_nf.when(given_.flags() & flag::no_flags)})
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
        bool found = given_.flags() & flag::suffix;
        given_.each([&](unsigned i) {
            unsigned count = (given_.flags_of(operands_[i]) & operand_flag::broadcast) >> operand_flag::broadcast_shift;
            found |= count ? count != 7 : given_.shape(i) != unsized;
        });
        return found;
    }

    // True if it had to guess.
    bool settle_size() {
        const Form& form = first();
        Mode mode =
            !Pattern::is_usual && settings_.wide_stack && form.flags & Form::uses_stack ? Mode::bits32 : settings_.mode;
        if (given_.flags() & (flag::o16 | flag::o32) && !(form.flags & Form::relaxes) &&
            (form.flags & Form::ambiguous || form.immediate_size > 1 || operands_.size() == 1)) {
            unsigned size = given_.flags() & flag::o16 ? 2 : 4;
            if (FormSet sized = where([&](const Form& f) { return f.operand_size == size; });
                sized && !size_is_given() && !(given_.flags() & rex_w_prefix))
                return set_ = sized, false;
        }
        FormSet usual = filters_[by_default + unsigned(mode)];
        // A value never decides the size: in `add [rax], byte 1` the keyword does, and in `push byte 1` the mode.
        unsigned last_shape = operands_.empty() ? 0 : given_.shape(given_.count() - 1);
        if (form.flags & Form::ambiguous && has_only_an_immediate_for_size()) {
            if (Pattern::is_usual)
                return give_up();
            unsigned last_size = size_bytes[last_shape];
            FormSet sized = where([&](const Form& f) { return f.operand_size == last_size; });
            if (!sized && !is_gnu(settings_.syntax) &&
                fits_either(operands_[1].value.constant, last_size ? 8 * last_size : 64))
                return guess_size();
            set_ = sized || last_size ? sized : set_;
        }
        if (last_shape == byte && form.flags & Form::uses_stack && !(given_.flags() & flag::suffix))
            set_ &= usual;
        if (size_is_given())
            return prefer(usual), false;
        if (!(set_ &= usual) || !(first().flags & Form::ambiguous))
            return false;
        const Form& one = first();
        if (one.memory_size && !has_memory())
            return false;
        if (Pattern::is_usual)
            return give_up();
        return where([&](const Form& f) {
                   return f.memory_size != one.memory_size || f.operand_size != one.operand_size;
               }) &&
               guess_size();
    }

    // A doubtful size is left to `Anything`, which knows which of the irregular forms are in the running.
    bool give_up() { return set_ = 0, false; }

    bool has_only_an_immediate_for_size() const {
        return given_.count() == 2 && given_.kind(0) == OperandKind::memory && !given_.shape(0) &&
               given_.kind(1) == OperandKind::immediate && !(given_.flags() & flag::suffix);
    }

    bool has_memory() const {
        bool found = false;
        given_.each([&](unsigned i) { found |= given_.kind(i) == OperandKind::memory; });
        return found;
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
        if (settings_.syntax == Syntax::att && (form.encoding == Encoding::legacy || form.flags & Form::promoted)) {
            if (form.suffix >= unsigned(Suffix::bw))
                return false;
            unsigned size = settings_.mode == Mode::bits16 ? 2 : 4;
            prefer(where([&](const Form& f) { return f.operand_size == size; }));
            return !(given_.flags() & rex_w_prefix);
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
        const Form& form = first();
        // With a new destination, they are the two after it.
        unsigned at = given_.flags_of(form) & Form::promoted && form.vvvv == 0;
        auto stores = [&](const Form& f) { return f.rm == at && f.operand_count > 1; };
        if (!(form.flags & Form::has_modrm))
            return;
        if (given_.flags() & flag::load || (given_.flags() & flag::swap && stores(form)))
            prefer(where([&](const Form& f) { return f.reg == at; }));
        else if (given_.flags() & (flag::store | flag::swap))
            prefer(where(stores));
        else if (given_.flags_of(form) & Form::reversible && reverses(form))
            prefer(where(stores));
    }

    // A two-byte VEX prefix can extend the register in the reg field, but not the one in r/m.
    bool reverses(const Form& form) const {
        if (operands_[form.rm].kind != OperandKind::reg || operands_[form.rm].reg.number < 8)
            return false;
        if (settings_.syntax == Syntax::fasm)
            return operands_.size() == 3;
        return is_gnu(settings_.syntax) && form.encoding == Encoding::vex && !(given_.flags() & flag::vex3) &&
               operands_[form.reg].reg.number < 8;
    }

    const Pattern given_;
    const Instruction& instruction_;
    const Settings& settings_;
    const MnemonicRow& row_;
    const Form* forms_;
    const FormSet* filters_;
    std::span<const Operand> operands_;
    FormSet set_ = 0;
};

} // namespace tenon::x86
