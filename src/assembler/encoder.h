// The two interfaces that keep dialects and targets apart. A target implements Encoder, and reads expressions
// through the ExpressionReader that the dialect implements.
#pragma once

#include "assembler/comment_marks.h"
#include "assembler/recording.h"
#include "object/relocation.h"
#include "support/scanner.h"

#include <memory>
#include <string>

namespace tenon {

class ExpressionReader {
public:
    /// Reads as much as makes an expression. It stops at `,`, at a bracket that it did not open, and at anything else
    /// that cannot continue one, such as the `(` of `8(%rax)` or the `!` of `[r0, #4]!`.
    virtual Value expression(Scanner& text) = 0;
    /// Reads one number, symbol or bracketed expression, with any signs before it.
    virtual Value term(Scanner& text) { return expression(text); }
    /// Reads an expression in which registers may be added and scaled.
    virtual LinearValue address(Scanner& text) { return expression(text); }
    /// Reads an expression that may have a fraction. A dialect whose expressions are all integers takes nothing.
    virtual std::optional<double> real(Scanner& /*text*/) { return std::nullopt; }
    /// Reads a quoted string.
    virtual std::string string(Scanner& text) { text.fail_expected("an operand that is not a string"); }
    /// Reads the name of a symbol.
    virtual std::string_view symbol_name(Scanner& text) { return text.name(); }
    /// The size that the dialect attaches to the last `address`, as fasm's labels have one. 0 is none.
    virtual unsigned implied_size() const { return 0; }

    /// Whether it keeps to the rules in recording.h. If not, a line that has an expression is never repeated.
    bool is_recorded = false;

protected:
    ~ExpressionReader() = default;
};

/// Where an instruction is printed to.
class PrintContext {
public:
    /// Appends an expression, without its modifier.
    virtual void value(Value value) = 0;

    std::string out;
    bool intel_syntax = false;

protected:
    ~PrintContext() = default;
};

/// What a target's item can know during one sweep of layout. Sweeps go through a section from its start.
struct Reach {
    /// Where the item starts, as an offset into its section, or as an address if the section has an origin.
    int64_t address = 0;
    /// Whether the item's value is a place in the same section. If so, `target` is that place, on the assumption that
    /// a place ahead has moved by `stretch`.
    bool in_section = false;
    int64_t target = 0;
    /// The symbol that the value comes down to. With none, `target` is the constant value.
    const Symbol* symbol = nullptr;
    bool ahead = false;
    /// How far the item has moved in this sweep.
    int64_t stretch = 0;
    /// Whether an alignment lies between the item and a target ahead. It may absorb the stretch.
    bool crosses_alignment = false;
    /// `stretch`, rounded toward zero by the largest such alignment.
    int64_t aligned_stretch = 0;
    /// The largest alignment in the section.
    uint64_t alignment = 1;
    /// Before the first sweep, when nothing has an address. Give the size to start from.
    bool estimating = false;
    /// With passes: the target is not defined yet, and may be anywhere.
    bool unknown = false;
};

/// When `Encoder::relax` would leave an item as it now is. Real code takes dozens of sweeps, in each of which few items
/// change, so layout asks only about the others.
struct Steadiness {
    static constexpr int32_t nearest = INT32_MIN, furthest = INT32_MAX;

    /// `target - address` lies in here. The range is empty if the encoder does not say.
    int32_t low = 1, high = 0;
    /// These bits of that distance are as they are now.
    uint8_t distance_bits = 0;
    /// These bits of the stretch are 0, so they have not changed in the address either. -1 is all.
    int8_t stretch_bits = 0;
    enum Waiting : uint8_t {
        no,
        /// The stretch must be positive.
        while_stretched,
        /// The same, and the range is for the distance less the stretch.
        behind_stretch,
    } waiting = no;

    static constexpr Steadiness always() { return {nearest, furthest}; }
};

struct TargetTraits {
    const RelocationTable* relocations = nullptr;

    // The syntax of GNU source.
    CommentMarks comment;
    /// The size of `.word`.
    uint8_t word_size = 4;
    /// Whether `.align 3` means eight bytes.
    bool align_is_exponent = true;
    /// What `.align` and `.align 0` mean, as an exponent.
    uint8_t default_alignment = 0;
    /// Besides those of names, the characters that keep a blank beside them as a separator of macro arguments.
    std::string_view argument_chars;
    /// The target's own letter among a section's flags, and its bit.
    char section_flag_letter = 0;
    uint64_t section_flag = 0;
    /// Sections, and families of them, to which the target's ABI gives a type and flags.
    std::span<const SectionSpec> standard_sections;
    /// What follows a symbol to give it a modifier: `@` for `f@plt`, `(` for `f(plt)`, or 0 for nothing.
    char modifier_mark = 0;

    /// In a section of code, an instruction after data that leaves it misaligned gets padding. Otherwise that is an
    /// error.
    bool pads_before_instructions = false;
    /// An alignment in code gets the mapping symbol of code even if the source gives it a fill.
    bool marks_fill_as_code = false;
    /// The end of a section of code is padded to its alignment, up to this many bytes.
    uint32_t end_padding = 0;
    /// A pool keeps its literals in order of use, instead of sorting them by size. It is a row of words, which all its
    /// literals share. A subsection's pools stay as aligned as its longest literal so far. The section asks for only 4.
    bool keeps_literal_order = false;
    /// Padding right after an instruction is in that instruction's mode, even if another has been chosen since.
    bool pads_like_code_before = false;
    /// A distance to a constant that is defined later is left to the linker under the constant's name.
    bool names_fixed_targets = false;
    /// A double has its more significant word first.
    bool swaps_words_of_double = false;
    /// Half precision uses its largest exponent for numbers.
    bool half_has_no_infinity = false;
    /// Whether `Encoder::on_label` is called.
    bool watches_labels = false;
    /// In code, an alignment that has this fill gets the target's best padding instead. 0 for none.
    uint8_t nop_fill = 0;
    /// No item's size depends on a place further away than this.
    uint32_t relaxation_reach = 0;
    /// If not 0, every item starts from this size, and `Encoder::relax` is not asked for an estimate.
    uint8_t starting_size = 0;
    /// What an item's size can depend on, besides the distance to its target and whatever its Steadiness waits for.
    enum class Stretch : uint8_t {
        matters,
        /// `Reach::aligned_stretch`, and the address's last two bits.
        is_rounded,
        /// Nothing.
        only_delays,
    } stretch = Stretch::matters;

    // Unwind and line tables.
    uint8_t code_alignment_factor = 1;
    int8_t data_alignment_factor = -4;
    uint8_t return_address_register = 0;
    /// On entry to a function, the frame address is `stack_register + initial_frame_offset`.
    /// If that offset is not 0, the return address is just below the frame address.
    uint8_t stack_register = 0;
    uint8_t initial_frame_offset = 0;
    uint8_t minimum_instruction_size = 1;
    /// Where distances are left to the linker: those in data are too, and one in an unwind table has this much to
    /// spare.
    bool leaves_distances_in_data = false;
    uint8_t spare_distance = 0;
};

/// The target's own bits for what instructions have needed so far. They are only ever set, and are read when the source
/// has ended, so a line that is repeated need not set them again.
class FeaturesUsed {
public:
    void operator|=(uint64_t bits) const { bits_ |= bits; }
    uint64_t all() { return bits_; }

private:
    friend class LineCache;
    mutable uint64_t bits_ = 0;
};

/// The assembler holds its encoder as const, so that the line cache can rely on it: see recording.h. A plain member is
/// a setting, and changes through `edit`. One that instructions or labels change is `Unrecorded`, or lives in `state`.
class Encoder {
public:
    explicit Encoder(AssemblerCore& assembler) : line(assembler), as(line) {}
    virtual ~Encoder() = default;

    // Instructions.

    /// Reads a statement, from its prefixes or mnemonic to its last operand, into a fresh `instruction`.
    /// This is syntax only: what depends on values or changes state belongs in `encode`.
    /// False if the statement was something else that is now done, such as `name .req r0`.
    virtual bool parse(Scanner& text, Instruction& instruction) const = 0;
    /// Lays the instruction down, or throws before it has changed anything.
    virtual void encode(const Instruction& instruction) const = 0;
    /// Appends GNU syntax that assembles to the same bytes, whatever dialect the instruction was read in.
    /// It is called just before `encode`.
    virtual void print(const Instruction& instruction, PrintContext& context) = 0;
    /// The directives that put GNU as in the state that this encoder starts in, each on a line.
    virtual std::string print_preamble(bool /*intel_syntax*/) { return {}; }

    /// Appends a directive that is about to be carried out, or nothing if GNU as must not see it.
    virtual void print_directive(std::string_view name, std::string_view operands, PrintContext& context) {
        context.out.append(name).append(operands.empty() ? "" : " ").append(operands);
    }
    /// Whether a symbol of this name has to be quoted in printed operands.
    virtual bool is_reserved_word(std::string_view name, bool /*intel_syntax*/) const {
        return bool(find_register(name));
    }

    /// Whether a statement that starts with this word is an instruction. Prefixes count.
    virtual bool is_mnemonic(std::string_view word) const = 0;
    /// Whether it is an instruction that the dialect's own assembler lacks, and takes operands or none as given.
    /// `is_mnemonic` leaves those out, since source may have a label of such a name.
    virtual bool is_recent_mnemonic(std::string_view /*word*/, bool /*has_operands*/) const { return false; }
    /// No register if there is none of this name. The name has no `%`.
    virtual Register find_register(std::string_view name) const = 0;
    /// For a target whose registers can stand in GNU expressions: reads one, if it comes next.
    virtual Register read_register(Scanner& /*text*/) const { return {}; }
    /// Reads a register's name in a `.cfi_*` directive, and gives its DWARF number.
    virtual unsigned dwarf_register(Scanner& text) const = 0;
    /// The number for `Value::modifier`, or 0 if there is none of this name.
    virtual uint8_t find_modifier(std::string_view /*name*/) const { return 0; }
    /// Appends a value that has a modifier, as a data directive spells it.
    virtual void print_modified(Value value, PrintContext& context) const { context.value(value); }

    /// Carries out a GNU directive of the target's own, such as `.arch` or `.code16`. False if there is none of
    /// this name, which is in lower case. The other dialects change modes through these too.
    virtual bool directive(std::string_view /*name*/, Scanner& /*operands*/) const { return false; }

    /// Ends the process with the status in the first argument register, by a system call or else by calling `exit`.
    virtual void emit_exit(SymbolId exit) = 0;

    // Layout.

    /// The size that an item needs. It may update the item's `form` and `state`.
    virtual unsigned relax(Item& /*item*/, const Reach& /*reach*/, Steadiness& /*steady*/) const { return 0; }
    /// Lays down `item.size` bytes through the assembler, with any fixups. `reach` is exact by now.
    virtual void emit_item(const Item& /*item*/, const Reach& /*reach*/) const {}
    /// Fills padding in code. `style` is that of the CodeMode in which it was asked for.
    virtual void pad_code(std::span<uint8_t> padding, uint8_t style) const = 0;
    /// For a target that leaves alignment in code to the linker: does that, and says so.
    virtual bool align_code(const Alignment& /*alignment*/, Location /*location*/) const { return false; }

    // Fixups.

    /// The type of fixup for `size` bytes of data. Throws if there is none.
    virtual uint16_t data_fixup(unsigned size, Value value, Location location) const = 0;
    /// The type that gives `symbol - place` in the same field as `type`, or 0.
    virtual uint16_t relative_twin(uint16_t type) const = 0;
    /// Turns a fixup, whose value is reduced, into bytes or relocations. The default is `FixupResolver`'s.
    virtual void resolve(const Fixup& fixup) const;
    /// Whether `symbol - other` in data needs a relocation even within a section. Only asked of a symbol that has
    /// `target_flags`, or is an indirect function.
    virtual bool keeps_difference(const Symbol& /*symbol*/) const { return false; }
    /// Whether the distances in unwind and line tables must be relocations.
    virtual bool leaves_distances_to_linker() const { return false; }
    /// If so: makes the last `width` bits that were laid down (6, 8, 16, 32 or 64) follow `to - from`.
    virtual void fix_distance(unsigned /*width*/, SymbolId /*to*/, SymbolId /*from*/) const {}

    // Events.

    virtual void on_label(SymbolId /*label*/) const {}
    /// The current section goes on with instructions or their padding, or else with data.
    virtual void on_change_of_mode(bool /*is_code*/) const {}
    /// A difference of labels is about to become a LEB128 number.
    virtual void on_leb_distance(Value /*value*/, bool /*is_signed*/, Location /*location*/) const {}
    /// The current section is about to change.
    virtual void on_leave_section() const {}
    virtual void on_enter_section(SectionId /*section*/) const {}
    /// The source has ended, and layout is next.
    virtual void on_end_of_source() {}
    /// Layout is done. Sections of data, such as attributes, can still be added.
    virtual void on_layout_done() {}
    /// Adjusts a symbol on its way into the object.
    virtual void finish_symbol(const Symbol& /*symbol*/, Object::Symbol& /*written*/) const {}
    virtual uint32_t elf_flags() const { return 0; }

    TargetTraits traits;

    /// What a name in a GNU expression may be. Each includes those before it.
    enum class Words : uint8_t { symbols, registers, intel } words = Words::symbols;

    /// Never null. It points to a constant, or to something that lives as long as the encoder.
    const CodeMode* mode = nullptr;

    /// What one instruction leaves for the next, such as the rest of an IT block. A line is remembered with the state
    /// before and after it.
    mutable uint32_t state = 0;
    FeaturesUsed features_used;

protected:
    /// `edit(this)` is the encoder without const.
    template <typename Self>
    Self& edit(const Self* self) const {
        return line.edit(*self);
    }

    const Recorder line;
    const Unrecorded<AssemblerCore&> as;
};

using EncoderFactory = std::unique_ptr<Encoder> (*)(AssemblerCore& assembler);

} // namespace tenon
