// Turns a form and its operands into bytes.
#pragma once

#include "arch/x86/address.h"
#include "arch/x86/registers.h"

namespace tenon::x86 {

template <typename Pattern>
class Writer {
public:
    Writer(const Form& form, const Pattern& given, Holes& holes)
        : form_(form), given_(given), instruction_(given.instruction), settings_(given.settings), holes_(holes),
          is_legacy_(form.encoding == Encoding::legacy), flags_(given.flags()), reg_(given.number(form.reg)),
          operands_(instruction_.operands, given.count()) {}

    /// All but the part of a jump that relaxes. Throws if the prefixes or the address are wrong.
    uint8_t* write(uint8_t* out) {
        uint8_t* start = out;
        given_.each([&](unsigned i) { take_operand(i); });
        if (!memory_ && (is_usual || form_.rm != Form::absent))
            modrm_ = modrm_of_register();
        if (has(Form::distinct_registers) && !(gathers() && settings_.operand_check == Check::none))
            check_distinct();
        take_sizes();
        if (!is_usual && (flags_ & ~flag::suffix || settings_.bnd_by_default))
            take_prefixes();

        if (marker_)
            holes_.add(*marker_, start, 0, Hole::marker);
        out = put_prefixes(out);
        out = is_legacy_ ? put_rex(out) : put_vector_prefix(out);
        if (has(Form::no_opcode | Form::relaxes))
            return out;
        out = put_tail(put_opcode_and_modrm(out));
        if (!is_usual && out - start > 15 + (*start == 0x9b))
            fail(instruction_.location, "this instruction has {} bytes, and the processor allows 15", out - start);
        return out;
    }

private:
    static constexpr bool is_usual = Pattern::is_usual;

    enum Slot : uint8_t {
        segment_slot,
        address_slot,
        operand_slot,
        repeat_slot,
        lock_slot,
        mandatory_slot,
        slot_count
    };

    // Each assembler has its own order of prefixes. By Syntax.
    static constexpr Slot prefix_orders[4][slot_count] = {
        {segment_slot, address_slot, operand_slot, mandatory_slot, repeat_slot, lock_slot},
        {segment_slot, address_slot, operand_slot, mandatory_slot, repeat_slot, lock_slot},
        {repeat_slot, lock_slot, segment_slot, operand_slot, address_slot, mandatory_slot},
        {repeat_slot, lock_slot, segment_slot, address_slot, operand_slot, mandatory_slot},
    };

    static constexpr uint8_t segment_prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65};

    bool has(uint32_t flags) const { return given_.flags_of(form_) & flags; }
    bool gathers() const { return memory_ && has_vector_index<Pattern>(*memory_); }
    bool gnu() const { return is_gnu(settings_.syntax); }
    bool is(Mnemonic mnemonic) const { return instruction_.mnemonic == unsigned(mnemonic); }
    bool writes_memory() const { return !operands_.empty() && operands_[0].kind == OperandKind::memory; }
    [[noreturn]] void refuse(std::string_view what) const {
        fail(instruction_.location, "`{}` {}", name_of(instruction_), what);
    }

    ModRM modrm_of_register() const {
        unsigned number = given_.number(form_.rm);
        if (is_usual || !is_apx_register(operands_[form_.rm].reg))
            return register_modrm(number);
        ModRM modrm = register_modrm(number & 15);
        modrm.extension |= high_base;
        return modrm;
    }

    void take_operand(unsigned i) {
        const Operand& operand = operands_[i];
        if (given_.flags_of(operand) & (operand_flag::mask | operand_flag::zeroing) && i != 0)
            fail(operand.location, "only the destination can have a mask");
        if (given_.kind(i) == OperandKind::memory)
            return take_memory(operand, given_.type(form_, i).role);
        if (given_.kind(i) != OperandKind::reg)
            return;
        byte_rules_ |= register_class(operand.reg, given_.classes());
        if (is_usual)
            return;
        if (operand.reg == cs && is(Mnemonic::pop) && !settings_.lacks(feature::i186))
            fail(operand.location, "only the 8086 can pop `cs`, so this needs `cpu 8086`");
        // Outside 64-bit mode, `lock` stands in for the REX prefix of the upper control registers.
        if (operand.reg.bank == control_bank && operand.reg.number >= 8 && !settings_.in_64_bit_mode())
            prefixes_[lock_slot] = 0xf0;
    }

    void take_memory(const Operand& memory, Role role) {
        if (flags_ & flag::rounding)
            fail(memory.location, "rounding control needs all operands in registers");
        if (is_usual)
            address_size_ = settings_.mode_bytes();
        else
            take_address_size(memory, role);
        if (role == Role::string_source || role == Role::string_destination)
            return take_string(memory, role);
        if (given_.flags_of(memory) & operand_flag::segment)
            take_segment(memory, default_segment(memory));
        memory_ = &memory;
        if (role == Role::offset)
            return;
        if (has_vector_index<Pattern>(memory) && memory.index.number >= 16 && form_.encoding != Encoding::evex)
            fail(memory.location, "`{}` can be an index only with a mask register", register_name(memory.index));
        if (!is_usual && memory.value.modifier == at_tlscall)
            marker_ = &memory;
        bool broadcasts = given_.flags_of(memory) & operand_flag::broadcast;
        unsigned shift = broadcasts   ? std::countr_zero(form_.broadcast_size)
                         : is_legacy_ ? 0
                                      : form_.displacement_shift;
        bool wraps = is(Mnemonic::lea) && form_.operand_size < 8 && gnu();
        modrm_ = address_modrm<Pattern>(memory, {address_size_, shift, flags_, has(Form::needs_sib), wraps}, settings_);
    }

    void take_address_size(const Operand& memory, Role role) {
        unsigned size = address_size_of(memory, flags_, settings_);
        if (role == Role::offset && settings_.syntax == Syntax::fasm && has_32_bit_offset_in_fasm(memory.value, size))
            size = 4;
        if (needs_of(form_).has_any(feature::mpx))
            size = bounds_address_size(memory, size);
        if (gnu() && flags_ & (size == 2 ? flag::disp32 : flag::disp16) && role == Role::rm)
            fail(memory.location, "a {}-bit address cannot have a displacement of that size", 8 * size);
        unsigned other = address_size_ ? address_size_ : form_.address_size;
        if (other && size != other && (memory.reg || memory.index))
            fail(memory.location, "this address must have {} bits, like the other operand", 8 * other);
        address_size_ = other ? other : size;
    }

    // The bounds instructions have no 16-bit addresses, and in 64-bit mode they ignore a prefix for 32 bits.
    unsigned bounds_address_size(const Operand& memory, unsigned given) const {
        unsigned size = std::max(settings_.mode_bytes(), 4u);
        if (given != size && (memory.reg || memory.index || flags_ & (flag::a16 | flag::a32)))
            fail(memory.location, "`{}` needs a {}-bit address", name_of(instruction_), 8 * size);
        if (memory.reg.bank == pointer_bank && gnu() &&
            (is(Mnemonic::bndmk) || is(Mnemonic::bndldx) || is(Mnemonic::bndstx)))
            fail(memory.location, "`{}` faults with an address that is relative to `rip`", name_of(instruction_));
        return size;
    }

    bool has_32_bit_offset_in_fasm(Value address, unsigned size) const {
        if (size == 2)
            return address.constant < 0 && !(flags_ & flag::disp16);
        return !(flags_ & flag::disp64) &&
               (flags_ & flag::disp32 || (address.is_constant() && fits_unsigned(address.constant, 32)));
    }

    // The operands of a string instruction only restate its registers.
    void take_string(const Operand& memory, Role role) {
        bool source = role == Role::string_source;
        unsigned expected = is(Mnemonic::xlat) ? bx.number : form_.map ? cx.number : source ? si.number : di.number;
        bool just_a_name = settings_.syntax == Syntax::intel && !memory.reg && !memory.index;
        if (!just_a_name && (memory.reg.number != expected || memory.index || memory.value != Value()))
            fail(memory.location, "`{}` always uses the address in `{}` here", name_of(instruction_),
                 register_name({uint8_t(gpr16 + std::countr_zero(address_size_) - 1), uint8_t(expected)}));
        if (source)
            take_segment(memory, ds.number);
        else if ((memory.flags & operand_flag::segment) > es.number + 1u)
            fail(memory.location, "this operand of `{}` is always in `es`", name_of(instruction_));
    }

    void take_segment(const Operand& memory, unsigned implied) {
        unsigned given = memory.flags & operand_flag::segment;
        bool idle = given == implied + 1 ||
                    (settings_.syntax == Syntax::fasm && settings_.in_64_bit_mode() && given <= ds.number + 1u);
        if (given && (!idle || settings_.syntax == Syntax::nasm))
            set_segment(given);
    }

    void set_segment(unsigned number_plus_one) {
        if (number_plus_one > std::size(segment_prefixes))
            refuse("names a segment register that does not exist");
        uint8_t prefix = segment_prefixes[number_plus_one - 1];
        if (prefixes_[segment_slot] && prefixes_[segment_slot] != prefix)
            refuse("has two segment prefixes");
        prefixes_[segment_slot] = prefix;
    }

    // The processor faults if a gather, or one of a few others, writes a register that it also reads.
    void check_distinct() const {
        bool all_differ = form_.encoding == Encoding::vex;
        auto number = [](const Operand& o) {
            return is_vector(o.index) ? o.index.number : o.kind == OperandKind::reg ? o.reg.number : -1;
        };
        for (size_t i = 0; i < (all_differ ? operands_.size() : !writes_memory()); ++i)
            for (size_t j = i + 1; j < operands_.size(); ++j)
                if (number(operands_[i]) == number(operands_[j]))
                    fail(operands_[j].location, "`{}` faults if it uses this register twice", name_of(instruction_));
    }

    void take_sizes() {
        unsigned other_operand_size = !is_usual && settings_.mode == Mode::bits16 ? 4 : 2;
        unsigned asked = flags_ & flag::o16 ? 2 : flags_ & flag::o32 ? 4 : 0;
        if (!gnu() && asked && form_.operand_size > 1 && asked != form_.operand_size &&
            !(form_.flags & Form::default_size))
            fail(instruction_.location, "a prefix asks for {} bits, but the operands have {}", 8 * asked,
                 8 * form_.operand_size);
        if (!gnu() && flags_ & rex_w << flag::rex_shift && form_.operand_size == 2)
            fail(instruction_.location, "a prefix asks for 64 bits, but the operands have 16");
        if (asked == other_operand_size || (form_.operand_size == other_operand_size && (gnu() || !asked)))
            prefixes_[operand_slot] = 0x66;
        if (has(Form::promoted) && form_.operand_size == 2) // EVEX has it.
            prefixes_[operand_slot] = 0;
        if (is_legacy_ && form_.prefix)
            prefixes_[mandatory_slot] = mandatory_prefix(form_);
        if (!is_usual)
            take_address_prefix();
    }

    void take_address_prefix() {
        unsigned asked_address = flags_ & flag::a16 ? 2 : flags_ & flag::a32 ? 4 : 0;
        if (!address_size_)
            address_size_ = form_.address_size ? form_.address_size : asked_address;
        if (asked_address && asked_address != address_size_)
            fail(instruction_.location, "a prefix asks for a {}-bit address, but the instruction has {} bits",
                 8 * asked_address, 8 * address_size_);
        if (address_size_ == 2 && settings_.in_64_bit_mode())
            refuse("cannot have a 16-bit address in 64-bit mode");
        if (address_size_ && address_size_ != settings_.mode_bytes())
            prefixes_[address_slot] = 0x67;
    }

    void take_prefixes() {
        if (gnu() && !(form_.flags & Form::no_opcode))
            check_prefixes();
        constexpr uint64_t f2 = flag::repne | flag::xacquire | flag::bnd, f3 = flag::rep | flag::xrelease;
        if (flags_ & f2 && flags_ & f3)
            refuse("has two repeat prefixes");
        bool bnd = settings_.bnd_by_default && form_.flags & Form::branches && !(flags_ & flag::no_bnd);
        prefixes_[repeat_slot] = flags_ & f3 ? 0xf3 : flags_ & f2 || bnd ? 0xf2 : 0;
        if (form_.flags & Form::repeatable && prefixes_[repeat_slot] == prefixes_[mandatory_slot])
            prefixes_[repeat_slot] = 0;
        prefixes_[lock_slot] |= flags_ & flag::lock ? 0xf0 : 0;
        if (flags_ & flag::segment)
            set_segment((flags_ & flag::segment) >> flag::segment_shift);
        if (flags_ & flag::notrack)
            set_segment(ds.number + 1);
    }

    void check_prefixes() const {
        bool lockable = form_.flags & Form::lockable && memory_ && (writes_memory() || is(Mnemonic::xchg));
        if (flags_ & flag::lock && !lockable)
            refuse(form_.flags & Form::lockable ? "can be locked only if its destination is memory"
                                                : "cannot be locked");
        if (flags_ & (flag::rep | flag::repne) && !(form_.flags & Form::repeatable))
            refuse("cannot be repeated");
        if (flags_ & flag::bnd && !(form_.flags & Form::branches))
            refuse("is not a near branch, so it cannot have `bnd`");
        if (flags_ & flag::notrack && !(form_.flags & Form::branches && form_.opcode == 0xff))
            refuse("is not an indirect branch, so it cannot have `notrack`");
        if (flags_ & (flag::o16 | flag::o32) && has_vector_operand(form_))
            refuse("would become another instruction with this size prefix");
        bool elides = lockable && (flags_ & flag::lock || is(Mnemonic::xchg));
        if (flags_ & (flag::xacquire | flag::xrelease) && !elides &&
            !(flags_ & flag::xrelease && is(Mnemonic::mov) && writes_memory() && form_.opcode != 0x8c))
            refuse("takes no lock here, so there is none to elide");
    }

    uint8_t* put_prefixes(uint8_t* out) {
        if (has(Form::waits) || flags_ & flag::wait)
            *out++ = 0x9b;
        // The two prefixes that a usual instruction can have are in the same order everywhere.
        Syntax syntax = is_usual ? Syntax::att : settings_.syntax;
        if (syntax == Syntax::fasm && !memory_)
            std::swap(prefixes_[segment_slot], prefixes_[address_slot]);
        if (has(Form::relative_target) && is_gnu(syntax))
            std::swap(prefixes_[segment_slot], prefixes_[operand_slot]);
#pragma GCC unroll 6
        for (unsigned i = 0; i < slot_count; ++i)
            if (uint8_t prefix = prefixes_[prefix_orders[unsigned(syntax)][i]]) [[unlikely]]
                *out++ = prefix;
        return out;
    }

    // Outside 64-bit mode, only a control register can have a high number.
    unsigned reg_bits() const { return is_usual || settings_.in_64_bit_mode() ? reg_extension(reg_) : 0; }

    uint8_t* put_rex(uint8_t* out) {
        unsigned rex = form_.w | modrm_.extension | (reg_bits() & rex_r) | (byte_rules_ & needs_rex) |
                       (flags_ & flag::rex) >> flag::rex_shift;
        unsigned upper = is_usual ? 0 : (modrm_.extension | reg_bits()) & (high_reg | high_base | high_general_index);
        has_rex2_ = upper || has(Form::has_rex2) || flags_ & flag::rex2;
        if (!is_usual && (rex || has_rex2_) && !settings_.in_64_bit_mode())
            refuse("needs a REX prefix here, which exists only in 64-bit mode");
        if (byte_rules_ & forbids_rex && (rex || has_rex2_)) [[unlikely]]
            refuse_high_byte("a REX");
        holes_.rex_size = has_rex2_ ? 2 : rex != 0;
        return has_rex2_ ? put_rex2(out, form_, rex | upper) : put_if(out, rex, rex | 0x40);
    }

    void refuse_high_byte(const char* prefix) const {
        for (const Operand& operand : operands_)
            if (operand.kind == OperandKind::reg && operand.reg.bank == gpr8_high && operand.reg.number >= 4)
                fail(operand.location, "`{}` cannot be used in an instruction that needs {} prefix",
                     register_name(operand.reg), prefix);
    }

    uint8_t* put_vector_prefix(uint8_t* out) {
        if (flags_ & flag::rex || prefixes_[operand_slot] || prefixes_[repeat_slot] || prefixes_[lock_slot])
            refuse("cannot have this prefix");
        holes_.rex_size = 0;
        unsigned extension = form_.w | modrm_.extension | reg_bits();
        if (form_.encoding != Encoding::evex)
            return put_vex(out, form_, extension, given_.number(form_.vvvv), flags_ & flag::vex3);
        if (!is_usual && byte_rules_ & forbids_rex)
            refuse_high_byte("an EVEX");
        uint8_t* end = has(Form::promoted) ? put_promoted(out, form_, instruction_, extension)
                                           : put_evex(out, form_, extension, given_.number(form_.vvvv), evex_control());
        if (!is_usual)
            extend_evex(out, extension);
        return end;
    }

    unsigned evex_control() const {
        const Operand& destination = operands_[0];
        unsigned mask = (given_.flags_of(destination) & operand_flag::mask) >> operand_flag::mask_shift;
        bool zeroing = given_.flags_of(destination) & operand_flag::zeroing;
        if (zeroing && (!mask || gathers() || writes_memory() || destination.reg.bank == mask_bank))
            fail(destination.location, "{{z}} {}", mask ? "is not possible for this destination" : "needs a mask");
        if (gathers() && !mask)
            fail(destination.location, "`{}` needs a mask from k1 to k7", name_of(instruction_));
        unsigned rounding = (flags_ & flag::rounding) >> flag::rounding_shift;
        bool broadcasts = memory_ && given_.flags_of(*memory_) & operand_flag::broadcast;
        bool keeps_length =
            !rounding || (Rounding(rounding) == Rounding::no_exceptions && settings_.syntax == Syntax::fasm);
        unsigned length = keeps_length ? form_.length : (rounding - 1) & 3;
        return zeroing << 7 | length << 5 | (rounding || broadcasts) << 4 | mask;
    }

    uint8_t* put_opcode_and_modrm(uint8_t* out) {
        unsigned escapes_in_prefix = !is_usual && has_rex2_ ? form_.map : 0;
        store(out, form_.opcode_bytes >> 8 * escapes_in_prefix);
        out += form_.opcode_size - escapes_in_prefix;
        if (has(Form::adds_condition)) [[unlikely]]
            out[-1] += check_range(instruction_.location, "the condition", instruction_.condition, 0, 15);
        if (has(Form::ends_in_opcode))
            out[-1] = 0x0f;
        if (!(is_usual && memory_) && !has(Form::has_modrm)) {
            out[-1] += modrm_.bytes & 7;
            return out;
        }
        store(out, modrm_.bytes | form_.modrm | (reg_ & 7) << 3);
        out += modrm_.size;
        if (modrm_.open)
            holes_.add(*memory_, out - modrm_.open, modrm_.open,
                       memory_->reg.bank == pointer_bank        ? Hole::relative
                       : address_size_ == 8 || modrm_.open == 1 ? Hole::signed_number
                                                                : Hole::number);
        return out;
    }

    // All that follows the ModRM byte and its address.
    uint8_t* put_tail(uint8_t* out) {
        int shared_byte = -1;
        bool far = !is_usual && !form_.map && (form_.opcode == 0xea || form_.opcode == 0x9a);
        given_.each([&](unsigned n) {
            unsigned i = far ? given_.count() - 1 - n : n;
            const Operand& operand = operands_[i];
            OperandType type = given_.type(form_, i);
            if (type.role == Role::immediate || type.role == Role::relative) {
                out = put_immediate(out, form_, operand, type.size, type.role == Role::relative, holes_);
            } else if (type.role == Role::offset) {
                if (operand.value.is_constant() && address_size_ < 8)
                    check_range(operand.location, "the address", operand.value.constant,
                                -int64_t(low_mask(8 * address_size_)), low_mask(8 * address_size_));
                out = put_immediate(out, form_, operand, address_size_, false, holes_);
            } else if (type.role == Role::in_immediate) {
                shared_byte = std::max(shared_byte, 0) |
                              int(operand.kind == OperandKind::reg
                                      ? operand.reg.number << 4
                                      : check_range(operand.location, "the selector", operand.value.constant, 0, 15));
            }
        });
        if (shared_byte >= 0)
            *out++ = shared_byte;
        if (has(Form::ends_in_condition))
            *out++ = instruction_.condition;
        if (has(Form::ends_in_opcode))
            *out++ = form_.opcode;
        return out;
    }

    const Form& form_;
    const Pattern given_;
    const Instruction& instruction_;
    const Settings& settings_;
    Holes& holes_;
    bool is_legacy_;
    uint64_t flags_;
    /// What goes in the reg field.
    unsigned reg_;
    std::span<const Operand> operands_;
    const Operand* memory_ = nullptr;
    const Operand* marker_ = nullptr;
    ModRM modrm_{.size = 1};
    unsigned address_size_ = 0;
    unsigned byte_rules_ = 0;
    bool has_rex2_ = false;
    uint8_t prefixes_[slot_count] = {};
};

} // namespace tenon::x86
