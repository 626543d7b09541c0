// Reads an instruction as fasmarm does, and gives the one in the unified syntax that has fasmarm's bytes.
#include "arch/arm/fasmarm.h"
#include "arch/arm/encoder.h"
#include "arch/arm/names.h"
#include "arch/arm/vector_constants.h"
#include "arch/statements.h"

#include <algorithm>

namespace tenon::arm {
namespace {

struct OtherName {
    std::string_view name;
    Mnemonic mnemonic;
};

// clang-format off
constexpr OtherName other_names[] = {
    {"smi", Mnemonic::smc},
    {"vldmfd", Mnemonic::vldmia}, {"vldmea", Mnemonic::vldmdb}, {"vstmea", Mnemonic::vstmia}, {"vstmfd", Mnemonic::vstmdb},
    {"fldms", Mnemonic::fldmias}, {"fldmd", Mnemonic::fldmiad}, {"fldmx", Mnemonic::fldmiax},
    {"fstms", Mnemonic::fstmias}, {"fstmd", Mnemonic::fstmiad}, {"fstmx", Mnemonic::fstmiax},
};
// clang-format on

/// With so many operands, the first is also the second.
struct Shorthand {
    unsigned count;
    std::string_view mnemonics;
};
constexpr Shorthand shorthands[] = {
    {1, "neg rrx sxtb sxth uxtb uxth"},
    {2, "pkhbt pkhtb vbsl vbit vbif fadds faddd fsubs fsubd fmuls fmuld fnmuls fnmuld fdivs fdivd"},
};

// A condition may stand anywhere after the third letter.
const MnemonicRow* split_other_name(std::string_view word, Instruction& instruction) {
    for (size_t at = word.size() + 1; at-- > 3;) {
        std::string name = to_lower(word);
        instruction.condition = at + 2 <= name.size() ? find_condition(&name[at]) : unconditional;
        if (instruction.condition)
            name.erase(at, 2);
        for (const OtherName& other : other_names)
            if (other.name == name)
                return &Isa::mnemonics[instruction.mnemonic = uint16_t(other.mnemonic)];
    }
    return nullptr;
}

// fasmarm calls Maverick's registers `c0` to `c15` whatever they hold, and its accumulators `a0` to `a3`.
void parse_maverick(Recorder line, Scanner& text, Syntax syntax, Instruction& instruction) {
    const Form& form = first_form_of(instruction);
    Aliases first_accumulator;
    first_accumulator.set("a0", operand(Register{mvax_bank, 0}));
    syntax.classes |= takes_core;
    Parser(line, first_accumulator, text).instruction(syntax, instruction);
    for (unsigned i = 0; i < std::min(form.use_count, instruction.operand_count); ++i) {
        Register& reg = instruction.operands[i].reg;
        uint8_t bank = slot_of(form, i).details.bank;
        if (bank == mvax_bank && reg.bank == core_bank)
            reg = {mvax_bank, uint8_t(reg.number + 1)}; // `a1` is also `r0`.
        else if (bank >= mvf_bank && bank <= mvdx_bank && reg.bank == coprocessor_register_bank)
            reg.bank = bank;
    }
}

class Respeller {
public:
    Respeller(Instruction& instruction, const Context& context, bool is_virtual)
        : instruction_(instruction), context_(context), is_virtual_(is_virtual), name_(name_of(instruction)),
          first_(instruction.operands[0]), last_(instruction.operands[instruction.operand_count - 1]) {}

    void run() {
        if (last_.kind == OperandKind::memory && first_.kind == OperandKind::list)
            return step_over_elements();
        if (last_.kind == OperandKind::memory)
            return drop_empty_step(), shorten_transfer();
        if (last_.kind == OperandKind::list)
            return transfer_list();
        if (name_ == "mvn" && instruction_.operand_count == 2 && last_is_number())
            return invert_wide_constant();
        if (fasmarm::is_listed(name_, "vmrs fmrx") && first_.reg == pc)
            return read_flags();
        if (name_.starts_with('v') || name_.starts_with('f'))
            vector_constant();
        for (const Shorthand& shorthand : shorthands)
            if (instruction_.operand_count == shorthand.count && fasmarm::is_listed(name_, shorthand.mnemonics))
                repeat_first();
    }

private:
    Type type() const { return Type(instruction_.flags >> 8 & 31); }
    bool last_is_number() const { return last_.kind == OperandKind::immediate && last_.value.is_constant(); }

    void become(Mnemonic mnemonic, Type type) {
        instruction_.mnemonic = uint16_t(mnemonic);
        instruction_.flags = (instruction_.flags & ~typed(Type(31))) | typed(type);
    }

    void repeat_first() {
        Operand* operands = instruction_.operands;
        std::copy_backward(operands, operands + instruction_.operand_count, operands + instruction_.operand_count + 1);
        ++instruction_.operand_count;
    }

    /// The same instruction with another mnemonic and operands.
    Instruction twin(Mnemonic mnemonic, std::initializer_list<Operand> operands) const {
        Instruction other = make_instruction(mnemonic, operands, instruction_.location);
        other.condition = instruction_.condition;
        other.flags = instruction_.flags;
        return other;
    }

    // `[r1],8` for `[r1]!`.
    void step_over_elements() {
        if (!(last_.flags & post_index) || last_.index || !last_.value.is_constant() || type() == Type::none)
            return;
        int64_t size = first_.flags & (has_lane | has_all_lanes) ? (name_.back() - '0') << (int(type()) - 1) % 4
                                                                 : 8 * std::popcount(uint64_t(first_.value.constant));
        if (last_.value.constant != size)
            fail(last_.location, "this moves {0} bytes, so the step must be {0} or a register", size);
        last_.flags = writes_back;
        last_.value = 0;
    }

    // In the unprivileged transfers and in FPA's stacks, there is more to the write-back than the step.
    void drop_empty_step() {
        if (last_.index || last_.value != Value() || last_.flags & has_option)
            return;
        bool keeps_step = name_.ends_with('t') || name_.ends_with("fd") || name_.ends_with("ea");
        last_.flags &= keeps_step && !fasmarm::is_listed(name_, "ldfd stfd") ? ~subtracted
                                                                             : ~(subtracted | post_index | writes_back);
    }

    // In Thumb, a word with a step of its own size can be a narrow transfer of a list.
    void shorten_transfer() {
        bool loads = name_ == "ldr";
        if (!context_.thumb || (!loads && name_ != "str") || instruction_.operand_count != 2 || last_.index ||
            Isa::class_of(first_) != core_class || first_.reg == last_.reg)
            return;
        bool goes_up = last_.flags == post_index && last_.value == Value(4);
        if (!goes_up && (loads || last_.flags != writes_back || last_.value != Value(-4)))
            return;
        Instruction other = twin(loads     ? Mnemonic::ldmia
                                 : goes_up ? Mnemonic::stmia
                                           : Mnemonic::stmdb,
                                 {updated(last_.reg), list({first_.reg})});
        if (const Form* form = find_form(other, context_).form; form && form->size == 2)
            instruction_ = other;
    }

    void transfer_list() {
        if (last_.reg.bank != core_bank || instruction_.operand_count != 2 || last_.flags)
            return;
        auto registers = uint32_t(last_.value.constant);
        bool loads = name_.starts_with("ld"), lists_base = registers >> first_.reg.number & 1;
        if (context_.thumb) {
            // Before the unified syntax, the narrow form had its `!` even where the base is loaded.
            if (loads && lists_base && context_.circumstances & rule::divided && registers < 0x100)
                first_.flags &= ~writes_back;
            return;
        }
        const Form* form = find_form(instruction_, context_).form;
        bool updates = first_.flags & writes_back;
        // One register is no list, but fasmarm's `proc` macros count a list by loading its bits from a virtual block.
        if (!form || !std::has_single_bit(registers) || (lists_base && updates) || is_virtual_)
            return;
        bool steps_first = form->bits >> 24 & 1;
        Operand address = memory(first_.reg, !steps_first && !updates ? 0 : form->bits >> 23 & 1 ? 4 : -4);
        address.flags = !updates ? OperandFlag{} : steps_first ? writes_back : post_index;
        instruction_ = twin(loads ? Mnemonic::ldr : Mnemonic::str, {operand(r(std::countr_zero(registers))), address});
    }

    // `mvn r0,0xffff1234` is `movw r0,0xedcb`.
    void invert_wide_constant() {
        if (find_form(instruction_, context_).form || !fits_either(last_.value.constant, 32))
            return;
        Instruction other = twin(Mnemonic::mov, {first_, immediate(~last_.value.constant & 0xffffffff)});
        if (find_form(other, context_).form)
            instruction_ = other;
    }

    // Before the unified syntax, r15 stood for the flags.
    void read_flags() {
        become(Mnemonic::vmrs, Type::none);
        Location at = first_.location;
        (first_ = keyword(Keyword::flags, 0)).location = at;
    }

    void vector_constant() {
        bool is_real = last_.kind == OperandKind::real, is_byte = last_is_number() && !(last_.value.constant >> 8);
        Type precision = name_.ends_with('d') ? Type::f64 : Type::f32;
        if (fasmarm::is_listed(name_, "fcmps fcmpd fcmpes fcmped") && (is_real || last_is_number())) {
            become(name_[4] == 'e' ? Mnemonic::vcmpe : Mnemonic::vcmp, precision);
        } else if (name_.starts_with("fconst") && is_real) {
            become(Mnemonic::vmov, precision);
        } else if (name_ == "vmov" && is_byte && (type() == Type::f32 || type() == Type::f64)) {
            last_.kind = OperandKind::real; // An integer is the encoded byte, as after `fconsts`.
            last_.value = std::bit_cast<int64_t>(expand_float(last_.value.constant));
        } else if (name_ == "vmov" && is_byte && type() == Type::i64 && last_.value.constant != 0xff) {
            last_.value = int64_t(bytes_from_bits(last_.value.constant));
        } else if (name_ == "vmovn" && type() == Type::i8) {
            become(Mnemonic::vmovn, Type::i16);
        } else if (last_.kind == OperandKind::immediate) {
            fixed_point();
        }
    }

    // These convert a register in place, which either name may write once or twice.
    void fixed_point() {
        if (name_ == "vcvt" && instruction_.operand_count == 2)
            return repeat_first();
        Operand& second = instruction_.operands[1];
        if (name_.starts_with('f') && name_.find("to") != name_.npos && instruction_.operand_count == 3 &&
            first_.reg == second.reg) {
            second = last_;
            --instruction_.operand_count;
        }
    }

    Instruction& instruction_;
    const Context context_;
    const bool is_virtual_;
    const std::string_view name_;
    Operand &first_, &last_;
};

} // namespace

void ArmEncoder::select_classes(Scanner& operands) {
    classes_ = fasmarm::read_classes(operands);
    settings_changed();
}

void ArmEncoder::parse_fasmarm(Scanner& text, Instruction& instruction) const {
    Scanner start = text;
    instruction.location = text.location();
    std::string_view word = text.word();
    if (!split_mnemonic(word, instruction) && !split_other_name(word, instruction))
        fail_unknown(start.name());
    auto mnemonic = Mnemonic(instruction.mnemonic);
    if (!is_thumb() && (mnemonic == Mnemonic::addw || mnemonic == Mnemonic::subw))
        instruction.mnemonic = uint16_t(mnemonic == Mnemonic::addw ? Mnemonic::add : Mnemonic::sub);
    if (mnemonic == Mnemonic::cpy && (!is_thumb() || state & in_unified))
        instruction.mnemonic = uint16_t(Mnemonic::mov);

    Syntax syntax = syntaxes[instruction.mnemonic];
    if (name_of(instruction)[0] == 'f') // See `fixed_point`.
        syntax.register_operands = std::max<uint8_t>(syntax.register_operands, 2);
    if (needs_of(first_form_of(instruction)) & feature::maverick)
        return parse_maverick(line, text, syntax, instruction), place_numbered_target(instruction);
    Parser(line, aliases_, text).instruction(syntax, instruction);
    if (syntax.has_two_readings)
        choose_reading(instruction);
    // fasmarm has no MVE, and so no spellings of its own for it.
    if (!instruction.operand_count || first_form_of(instruction).details.set == FormSet::mve)
        return;
    Respeller(instruction, context(state & it_bits), as->section_at(as->current_section()).discarded).run();
    place_numbered_target(instruction);
}

// In an object, a number where a label could be is an offset in the section.
void ArmEncoder::place_numbered_target(Instruction& instruction) const {
    for (Operand& operand : std::span(instruction.operands, instruction.operand_count))
        if (operand.kind == OperandKind::immediate && !operand.flags && operand.value.is_constant() && !as->origin() &&
            find_form(instruction, context(state & it_bits)).pending == &operand)
            operand.value.plus = as->section_at(as->current_section()).symbol;
}

} // namespace tenon::arm
