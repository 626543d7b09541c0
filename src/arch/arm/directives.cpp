// The encoder's settings, and the directives that change them.
#include "arch/arm/encoder.h"
#include "arch/arm/fasmarm.h"
#include "arch/arm/names.h"
#include "arch/arm/relocations.h"
#include "arch/targets.h"
#include "support/name_table.h"

namespace tenon::arm {
namespace {

constexpr uint64_t execute_only = 0x20000000;

constexpr SectionSpec abi_sections[] = {
    {".ARM.exidx", unwind_index_section, SectionFlag::allocated | SectionFlag::follows_link},
    {".ARM.attributes", attributes_section}};

} // namespace

ArmEncoder::ArmEncoder(AssemblerCore& assembler) : Encoder(assembler), unwind_(line, assembler, aliases_) {
    traits.relocations = &arm::relocation_table(Target::arm);
    traits.comment = {'@', CommentMarks::Slashes::doubled};
    traits.modifier_mark = '(';
    traits.default_alignment = 2;
    traits.argument_chars = "[]{}";
    traits.section_flag_letter = 'y';
    traits.section_flag = execute_only;
    traits.standard_sections = abi_sections;
    traits.end_padding = 4;
    traits.keeps_literal_order = true;
    traits.pads_like_code_before = true;
    traits.names_fixed_targets = true;
    traits.watches_labels = true;
    traits.starting_size = 2;
    traits.relaxation_reach = 2048 + 8;
    traits.stretch = TargetTraits::Stretch::is_rounded;
    traits.code_alignment_factor = 2;
    traits.return_address_register = lr.number;
    traits.stack_register = sp.number;
    traits.minimum_instruction_size = 2;

    state = line.preferences().starts_unified ? in_unified : State{};
    implicit_it_ = line.preferences().implies_it_blocks;
    if (line.options().preferences.whole_instruction_set) {
        processor_.select_fpu("all");
        attributes_.use_hard_float();
    }
    apply_flags();
    if (!(processor_.features() & feature::a32))
        state |= in_thumb;
    settings_changed();
}

void ArmEncoder::settings_changed() {
    static constexpr CodeMode modes[] = {{"$a", 4, false}, {"$t", 2, true}};
    FeatureSet features = processor_.features() | feature::v4t.when(fixes_bx_);
    bool is_open = !processor_.architecture();
    if (is_open && line.options().preferences.whole_instruction_set)
        features |= feature::a32_nop | feature::thumb_nop | feature::low_add;
    // These count as extensions of the core, which has everything while it has no name.
    if (is_open && features & feature::fp8)
        features |= feature::fp16 | feature::fp16fml | feature::complex | feature::bf16 | feature::i8mm;
    // GNU as lets any FPU convert half precision, and sources rely on that.
    features |= feature::half.when(features.has_any(feature::vfp));
    features |= feature::fp_registers.when(features.has_any(feature::vfp | feature::mve));
    if (!(features & (is_thumb() ? feature::v6t2 : feature::a32)))
        features -= feature::coprocessors | sets::any_fpu;
    features_ = features - features_outside(classes_).when(classes_);
    // A linker can replace a marked `bx` for Armv4.
    const Architecture* claimed = attributes_.claimed_architecture;
    bool may_predate_v5 =
        !(features & (is_open ? feature::a32_nop : feature::v5)) || (claimed && !(claimed->all & feature::v5));
    marks_bx_ = line.preferences().marks_bx && may_predate_v5;
    mode = &modes[is_thumb()];
    traits.swaps_words_of_double = processor_.has_fpa_doubles();

    bool is_thrifty = line.preferences().smallest_encodings, is_restricted = !(state & in_unified) && !is_thrifty;
    circumstances_ =
        (state & in_unified ? rule::unified : rule::divided) | (is_restricted ? uint64_t{0} : rule::unrestricted);
    if (is_thrifty || is_restricted || !(features & feature::v6t2))
        circumstances_ |= rule::thrifty;
    if (is_thrifty)
        circumstances_ |= rule::fasm;
}

void ArmEncoder::switch_mode(bool thumb) const {
    if (thumb == is_thumb())
        return;
    if (!(features_ & (thumb ? feature::thumb : feature::a32)))
        fail({}, "the selected processor has no {} instructions", thumb ? "Thumb" : "A32");
    if (state & it_bits)
        fail({}, "the instruction set cannot change inside {} block", state & in_vector_block ? "a VPT" : "an IT");
    state = (state ^ in_thumb) & ~in_automatic_block;
    edit(this).settings_changed();
    if (!line.preferences().mode_switch_aligns || !as->current_section())
        return;
    // The padding before A32 code does not raise the section's alignment. The first instruction does.
    Section& section = as->section_at(as->current_section());
    uint64_t alignment = std::max<uint64_t>(section.alignment, 2);
    if (!thumb)
        as->align({4, 0}, line.statement());
    section.alignment = alignment;
}

bool ArmEncoder::define_alias(std::string_view name, Scanner& text) const {
    bool is_double = text.accept_name(".dn"), is_quad = !is_double && text.accept_name(".qn");
    if (!is_double && !is_quad && !text.accept_name(".req"))
        return false;
    Operand meaning;
    Parser parser(line, aliases_, text);
    if (!parser.accept_register(meaning, is_double ? takes_double : is_quad ? takes_quad : ~0u)) {
        if (!is_double && !is_quad)
            text.fail_expected("a register");
        Location start = text.location();
        uint8_t number = check_range(start, "the register's number", line.read_constant(text), 0, is_quad ? 15 : 31);
        meaning = operand(is_quad ? q(number) : d(number));
    }
    text.expect_end();

    const Operand* old = aliases_.find(name);
    Register current = old ? old->reg : standard_register(name);
    if (current && current != meaning.reg)
        as->warn(name, fmt::format("`{}` already names {}, and keeps that meaning", name, register_name(current)));
    if (!current)
        edit(this).aliases_.set(name, meaning);
    return true;
}

void ArmEncoder::drop_alias(Scanner& operands) {
    std::string_view name = operands.name();
    if (aliases_.find(name))
        aliases_.drop(name);
    else if (!standard_register(name))
        fail(name, "`{}` is not an alias of a register", name);
}

void ArmEncoder::raw_instructions(Scanner& operands, unsigned demanded_size) const {
    if (demanded_size && !is_thumb())
        fail({}, "A32 has instructions of only one width: use `.inst`");
    do {
        Location start = operands.location();
        int64_t bits = line.read_constant(operands);
        unsigned size = demanded_size ? demanded_size : is_thumb() && fits_unsigned(bits, 16) ? 2 : 4;
        if (!fits_either(bits, 8 * size))
            fail(operands.since(start), "{:#x} does not fit in {} bits", bits, 8 * size);
        if (is_thumb() && !demanded_size && uint32_t(bits) >= 0xe800 && uint32_t(bits) < 0xe8000000)
            throw Error{operands.since(start), "the width of this instruction is not clear",
                        "use `.inst.n` or `.inst.w`"};
        as->begin_instruction();
        put(uint32_t(bits), size, is_thumb());
        advance_block();
    } while (operands.accept(','));
}

// A word of an unwind table that is written by hand: one free bit, and a distance.
void ArmEncoder::relative_word(Scanner& operands) const {
    Location start = operands.location();
    int64_t top_bit = check_range(start, "the top bit", line.read_constant(operands), 0, 1);
    operands.expect(',');
    start = operands.location();
    Value target = line.reader().expression(operands);
    as->begin_data();
    line.put(top_bit << 31, 4);
    line.fixup(R_ARM_PREL31, target, 4, start);
}

void ArmEncoder::thumb_set(Scanner& operands) const {
    std::string_view name = line.reader().symbol_name(operands);
    if (name.empty())
        operands.fail_expected("a name");
    operands.expect(',');
    Value value = line.reader().expression(operands);
    SymbolId symbol = as->assign(as->symbol_copying_name(name), value, true, name);
    as[symbol].target_flags |= thumb_function;
}

bool ArmEncoder::directive(std::string_view name, Scanner& operands) const {
    struct Row {
        std::string_view name;
        void (*run)(const ArmEncoder& self, Scanner& operands);
    };
    using Self = const ArmEncoder&;
    using Text = Scanner&;
    // clang-format off
    static constexpr Row rows[] = {
        {".arm",            [](Self self, Text) { self.switch_mode(false); }},
        {".thumb",          [](Self self, Text) { self.switch_mode(true); }},
        {".force_thumb",    [](Self self, Text) { self.switch_mode(true); }},
        {".thumb_func",     [](Self self, Text) { self.switch_mode(true), *self.next_label_is_function_ = true; }},
        {".code",           [](Self self, Text text) { self.select_width(text); }},
        {".syntax",         [](Self self, Text text) { self.select_syntax(text); }},
        {".arch",           [](Self self, Text text) { self.select(&Processor::select_architecture, text); }},
        {".cpu",            [](Self self, Text text) { self.select(&Processor::select_cpu, text); }},
        {".fpu",            [](Self self, Text text) { self.select(&Processor::select_fpu, text); }},
        {".arch_extension", [](Self self, Text text) { self.select(&Processor::select_extension, text); }},
        {".object_arch",    [](Self self, Text text) { self.edit(&self).claim_architecture(text); }},
        {".eabi_attribute", [](Self self, Text text) { self.edit(&self).attributes_.read(*self.as, text); }},
        {".float16_format", [](Self self, Text text) { self.edit(&self).select_half_format(text); }},
        {fasmarm::classes_directive, [](Self self, Text text) { self.edit(&self).select_classes(text); }},
        {".ltorg",          [](Self self, Text) { self.as->flush_literals(); }},
        {".pool",           [](Self self, Text) { self.as->flush_literals(); }},
        {".even",           [](Self self, Text) { self.as->align({2, 0}, self.line.statement()); }},
        {".inst",           [](Self self, Text text) { self.raw_instructions(text, 0); }},
        {".inst.n",         [](Self self, Text text) { self.raw_instructions(text, 2); }},
        {".inst.w",         [](Self self, Text text) { self.raw_instructions(text, 4); }},
        {".rel31",          [](Self self, Text text) { self.relative_word(text); }},
        {".unreq",          [](Self self, Text text) { self.edit(&self).drop_alias(text); }},
        {".thumb_set",      [](Self self, Text text) { self.thumb_set(text); }},
        {".tlsdescseq",     [](Self self, Text text) { self.mark_descriptor_sequence(text); }},
    };
    // clang-format on
    static constexpr NameTable table(rows);
    if (const Row* row = table.find(name))
        row->run(*this, operands);
    else if (!unwind_->directive(name, operands))
        return false;
    operands.expect_end();
    return true;
}

void ArmEncoder::select(void (Processor::*choose)(std::string_view), Scanner& operands) const {
    // Some compilers say it again before each function.
    Processor chosen = processor_;
    (chosen.*choose)(operands.rest());
    if (chosen == processor_)
        return;
    edit(this).processor_ = std::move(chosen);
    edit(this).settings_changed();
}

void ArmEncoder::claim_architecture(Scanner& operands) {
    attributes_.claimed_architecture = &find_architecture(operands.rest());
    settings_changed();
}

void ArmEncoder::select_width(Scanner& operands) const {
    Location start = operands.location();
    int64_t width = line.read_constant(operands);
    if (width != 16 && width != 32)
        fail(start, "`.code` takes 16 or 32");
    switch_mode(width == 16);
}

void ArmEncoder::select_syntax(Scanner& operands) const {
    bool is_unified = operands.accept_name("unified");
    if (!is_unified && !operands.accept_name("divided"))
        operands.fail_expected("`unified` or `divided`");
    if (is_unified == bool(state & in_unified))
        return;
    state ^= in_unified;
    edit(this).settings_changed();
}

void ArmEncoder::select_half_format(Scanner& operands) {
    bool is_ieee = operands.accept_name("ieee");
    if (!is_ieee && !operands.accept_name("alternative"))
        operands.fail_expected("`ieee` or `alternative`");
    if (!has_half_format_)
        set_half_format(is_ieee);
    else if (is_ieee == traits.half_has_no_infinity)
        as->warn(line.statement(), "an object has one format of half precision, so the earlier choice stays");
}

void ArmEncoder::set_half_format(bool is_ieee) {
    has_half_format_ = true;
    traits.half_has_no_infinity = !is_ieee;
    attributes_.set_half_format(is_ieee);
}

void ArmEncoder::mark_descriptor_sequence(Scanner& operands) const {
    Location start = operands.location();
    Value symbol = line.reader().expression(operands);
    line.fixup(is_thumb() ? R_ARM_THM_TLS_DESCSEQ16 : R_ARM_TLS_DESCSEQ, symbol, 0, start);
}

void ArmEncoder::on_label(SymbolId label) const {
    if (!is_thumb())
        return;
    if (state & it_bits && !line.preferences().allows_label_in_it_block)
        as->report({line.statement(),
                    state & in_vector_block ? "a VPT block cannot span a label" : "an IT block cannot span a label"});
    state &= ~in_automatic_block;
    Symbol& symbol = as[label];
    symbol.target_flags |= thumb_label;
    if (*next_label_is_function_ && !(symbol.flags & Symbol::temporary) &&
        as->section_at(as->current_section()).flags & SectionFlag::code) {
        symbol.target_flags |= thumb_function;
        *next_label_is_function_ = false;
    }
}

void ArmEncoder::on_end_of_source() {
    auto kind_of = [](uint32_t bits) { return bits & in_vector_block ? "VPT" : "IT"; };
    if (state & it_bits)
        as->report({as->state_changed_at(), fmt::format("the source ends inside this {} block", kind_of(state))});
    for (const auto& [section, block] : *interrupted_blocks_)
        as->report({block.location, fmt::format("the section ends inside this {} block", kind_of(block.bits))});
    unwind_->on_end_of_source();
}

void ArmEncoder::on_layout_done() {
    if (line.options().preferences.whole_instruction_set)
        processor_.reopen_stand_ins();
    attributes_.write(*as, processor_, FeatureSet(features_used.all()));
    update_architecture_note(*as, features_of_flags_);
}

uint32_t ArmEncoder::elf_flags() const { return uint32_t{eabi_version_} << 24; }

} // namespace tenon::arm
