// The RISC-V encoder, for RV32 and RV64.
//
// A RISC-V linker shortens calls and address loads, so no distance in code is final until then. By default, therefore,
// every branch gets a relocation, alignment is a run of no-ops for the linker to trim, and a difference of labels is a
// pair of relocations. In code that is self-contained and not to be relaxed, all of that is settled here.
#pragma once

#include "arch/riscv/architecture.h"
#include "arch/riscv/forms.h"
#include "arch/riscv/relocations.h"
#include "assembler/core.h"
#include "object/attributes.h"

#include <map>

namespace tenon::riscv {

class RiscvEncoder final : public Encoder {
public:
    explicit RiscvEncoder(AssemblerCore& assembler);

    // operands.cpp
    bool parse(Scanner& text, Instruction& instruction) const override;
    bool is_mnemonic(std::string_view word) const override;
    Register find_register(std::string_view name) const override;
    unsigned dwarf_register(Scanner& text) const override;

    // encode.cpp
    void encode(const Instruction& instruction) const override;
    void emit_exit(SymbolId exit) override;

    // print.cpp
    void print(const Instruction& instruction, PrintContext& context) override;
    std::string print_preamble(bool intel_syntax) override;

    // directives.cpp
    bool directive(std::string_view name, Scanner& operands) const override;
    void on_end_of_source() override;

    // attributes.cpp
    void on_layout_done() override;
    uint32_t elf_flags() const override;

    // relax.cpp
    unsigned relax(Item& item, const Reach& reach, Steadiness& steady) const override;
    void emit_item(const Item& item, const Reach& reach) const override;
    void pad_code(std::span<uint8_t> padding, uint8_t style) const override;
    bool align_code(const Alignment& wanted, Location location) const override;
    void on_label(SymbolId label) const override;

    // fixups.cpp
    uint16_t data_fixup(unsigned size, Value value, Location location) const override;
    uint16_t relative_twin(uint16_t type) const override;
    void resolve(const Fixup& fixup) const override;
    bool leaves_distances_to_linker() const override { return linker_relaxes_; }
    bool keeps_difference(const Symbol& /*symbol*/) const override { return true; }
    void on_leb_distance(Value value, bool is_signed, Location location) const override;
    void fix_distance(unsigned width, SymbolId to, SymbolId from) const override;

private:
    /// What `.option push` saves.
    struct Options {
        Architecture architecture;
        /// Extensions that the architecture lacks are added to it as they are used.
        bool open_ended = false;
        bool pic = false;
        bool relax = true;
    };
    /// What layout will need to know of the code so far.
    struct Runs {
        /// Where the current run of instructions of fixed size starts, and by symbol how far into its run a label is.
        Position start;
        std::vector<uint16_t> offsets;
        /// Counts the places so far that the linker may shorten. A label in code has this, modulo 255 and plus 1, as
        /// its `target_flags`.
        uint32_t shortenings = 0;
        /// Whether any alignment in code is done by layout, and not left to the linker.
        bool pads_here = false;
    };
    /// A difference of labels as a LEB128 number. Whether the linker has a say is known only once the labels are.
    struct LebDistance {
        SymbolId place;
        Value value;
        bool is_signed;
        Location location;
    };
    enum FixupFlags : uint16_t { relaxable = 1 };
    enum PaddingStyle : uint8_t { pad_with_nops, pad_with_zeros };

    // operands.cpp
    void parse_operands(Scanner& text, const isa::MnemonicRow& row, Instruction& instruction) const;
    void parse_operand(Scanner& text, const uint32_t (&syntax)[2], Operand& operand) const;
    bool parse_name(Scanner& text, const uint32_t (&syntax)[2], Operand& operand) const;
    [[gnu::cold]] bool parse_other(Scanner& text, Keyword kind, Operand& operand) const;
    Value parse_value(Scanner& text) const;
    bool names_a_symbol(std::string_view name) const;
    bool brackets_a_symbol(Scanner text) const;

    // encode.cpp
    Match choose(const Instruction& instruction) const;
    void lay_down(const Match& match, const Instruction& instruction) const;
    void expand(const Match& match, const Instruction& instruction) const;
    void put(uint32_t word) const { line.put(word, size_of_word(word)); }
    void put(Mnemonic mnemonic, std::initializer_list<Operand> operands) const;
    void put_with_fixup(uint32_t word, uint16_t type, Value value, Location location) const;
    void put_after_auipc(uint32_t word, uint16_t high_type, const Operand& address) const;
    void put_call(uint32_t word, const Operand& callee) const;
    void put_constant(Register destination, int64_t number) const;
    void put_not_less(uint32_t word, const Instruction& instruction) const;

    // relax.cpp
    void put_branch(uint32_t word, bool is_jump, const Operand& target) const;
    /// Comes after an instruction whose size may still change, here or else in the linker.
    void end_run(bool linker_may_shorten) const {
        runs_->start = as->position();
        runs_->shortenings += linker_may_shorten && options_.relax;
    }
    Value settled(Value value) const;

    // fixups.cpp
    void relocate_leb(const LebDistance& leb) const;
    bool resolve_difference(const Fixup& fixup) const;
    bool resolve_low_half(const Fixup& fixup) const;
    bool resolve_relative(const Fixup& fixup) const;
    void resolve_immediate(const Fixup& fixup) const;

    // directives.cpp
    void read_machine_flag(std::string_view flag, std::string_view& architecture);
    void set_architecture(std::string_view text, Span where);
    void check_word_size() const;
    void options_changed();
    void declare(const FeatureSet& needs);
    void option_directive(Scanner& operands);
    void option_arch(Scanner& operands);

    // attributes.cpp
    void choose_abi(std::string_view name);
    void choose_privileged_edition(std::string_view name);
    void attribute_directive(Scanner& operands);
    void set_file_architecture(std::string_view text, Span where);
    void check_abi();

    // insn.cpp
    void insn_directive(Scanner& operands) const;
    void raw_insn(Scanner& operands) const;

    bool has_origin() const { return line.options().passes && line.has_origin(); }

    /// What instructions may use, and the part of it that the architecture names.
    FeatureSet usable_, declared_;
    const bool linker_relaxes_;
    Options options_;
    std::vector<Options> pushed_;
    /// Each architecture that has been in force, by its mapping symbol.
    std::map<std::string, CodeMode> modes_;

    Edition edition_ = Edition::v2_2;
    /// Empty to follow `base_features_`.
    std::string_view abi_;
    /// The architecture of the whole file.
    FeatureSet base_features_;
    Location architecture_location_ = nullptr;
    /// The bits of e_flags that stay once any part of the source has needed them.
    uint32_t sticky_flags_ = 0;
    uint8_t text_alignment_ = 4;
    /// Whether compression has been turned off after some instruction.
    bool follows_compressed_code_ = false;
    bool writes_attributes_ = true;
    Attributes attributes_;

    Unrecorded<Runs> runs_{line};
    Unrecorded<std::vector<LebDistance>> leb_distances_{line};
    /// By section and offset, the distance of each `auipc` that was settled here. Nothing marks one whose low half
    /// came first, and so needs the relocation.
    Unrecorded<std::map<std::pair<SectionId, uint64_t>, std::optional<int64_t>>> high_halves_{line};
};

} // namespace tenon::riscv
