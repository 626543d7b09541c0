// The Xtensa encoder.
//
// Xtensa source says what it wants, and leaves it to the assembler to find instructions for that: a narrow twin, a
// jump around a far branch, a literal for a large constant. These transformations are on unless a `_` before the
// mnemonic, `.begin no-transform` or `--no-transform` turns them off.
#pragma once

#include "arch/xtensa/forms.h"
#include "arch/xtensa/literals.h"
#include "arch/xtensa/machine_flags.h"
#include "arch/xtensa/outline.h"
#include "arch/xtensa/relocations.h"
#include "assembler/core.h"
#include "tenon/xtensa.h"

namespace tenon::xtensa {

/// For `Item::form`.
enum class Variable : uint8_t { branch, loop, long_jump, pool, padding, reserved_literal };

/// By Modifier.
inline constexpr std::string_view suffix_names[] = {"", "plt", "pcrel", "tpoff", "dtpoff", "tlsfunc", "tlsarg"};

class XtensaEncoder final : public Encoder {
public:
    explicit XtensaEncoder(AssemblerCore& assembler);

    // operands.cpp
    bool parse(Scanner& text, Instruction& instruction) const override;
    bool is_mnemonic(std::string_view word) const override;
    Register find_register(std::string_view name) const override;
    unsigned dwarf_register(Scanner& text) const override;
    uint8_t find_modifier(std::string_view name) const override;

    // print.cpp
    void print(const Instruction& instruction, PrintContext& context) override;
    std::string print_preamble(bool intel_syntax) override;
    void print_modified(Value value, PrintContext& context) const override;

    // encode.cpp
    void encode(const Instruction& instruction) const override;
    void emit_exit(SymbolId exit) override;

    // relax.cpp
    unsigned relax(Item& item, const Reach& reach, Steadiness& steady) const override;
    void emit_item(const Item& item, const Reach& reach) const override;
    void pad_code(std::span<uint8_t> padding, uint8_t style) const override;
    bool align_code(const Alignment& wanted, Location location) const override;
    void on_label(SymbolId label) const override;
    void on_change_of_mode(bool is_code) const override;
    void on_leave_section() const override;

    // fixups.cpp
    uint16_t data_fixup(unsigned size, Value value, Location location) const override;
    uint16_t relative_twin(uint16_t type) const override;
    void resolve(const Fixup& fixup) const override;
    bool keeps_difference(const Symbol& /*symbol*/) const override { return true; }
    bool leaves_distances_to_linker() const override {
        return describes_code_to_linker() && flags_.relocates_local_labels && !(state & distances_are_final);
    }
    void fix_distance(unsigned width, SymbolId to, SymbolId from) const override;
    void on_leb_distance(Value value, bool is_signed, Location location) const override;
    void on_layout_done() override;
    uint32_t elf_flags() const override;

    // directives.cpp
    bool directive(std::string_view name, Scanner& operands) const override;
    void on_end_of_source() override;

private:
    /// The bits of `Encoder::state`.
    enum State : uint32_t {
        transforms = 1,
        long_calls = 2,
        /// The last instruction never goes on to the next.
        unreachable = 4,
        /// The last instruction was not open to transformation, by the linker either.
        in_verbatim_run = 8,
        /// Distances in the code may have gone into plain numbers, as they do in a dialect with passes.
        distances_are_final = 16,
    };
    /// Sets `distances_are_final` in printed source. GNU as has no directive for that, and ignores this label.
    static constexpr std::string_view final_distances_label = ".Lno_link_relax";
    /// A `.begin` whose `.end` has not come yet.
    struct Region {
        std::string_view name;
        bool negated;
        uint32_t old_state;
        std::string_view old_prefix;
        Location location;
    };
    /// A call or `j.l`, which goes through a literal unless its target turns out to be near.
    struct LongJump {
        Value target;
        Position position;
        LiteralPools::Reservation word;
        Location location;
        uint32_t direct, indirect;
        std::optional<Value> literal = {};
    };

    // operands.cpp
    void parse_operand(Scanner& text, const Form& form, unsigned index, Operand& operand) const;
    Operand special_operand(const Form& form, std::string_view name) const;
    void check_needs(uint16_t needs, std::string_view name, Span where) const;

    // encode.cpp
    const Form& checked_form(const Instruction& instruction) const;
    Numbers numbers_of(const Form& form, const Instruction& instruction, bool transform) const;
    void put(uint32_t word) const { line.put(word, size_of_word(word)); }
    void put(Mnemonic mnemonic, const Numbers& numbers) const { put(pack(form_of(mnemonic), numbers).word); }
    void put_relative(uint32_t word, Value target, Location location) const;

    // transform.cpp
    bool transformed(const Instruction& instruction, const Numbers& numbers) const;
    bool put_if_fits(Mnemonic mnemonic, const Numbers& numbers) const;
    bool put_narrowest(Mnemonic narrow, Mnemonic wide, const Numbers& numbers) const;
    bool put_move(int64_t to, int64_t from) const;
    bool put_zero_test(Mnemonic test, const Instruction& comparison, const Numbers& numbers) const;
    bool put_literal_load(int64_t to, Value value, Location location) const;
    bool put_add(const Numbers& numbers, Location location) const;
    bool put_far_load(Mnemonic narrow, Mnemonic wide, const Numbers& numbers, Location location) const;

    // relax.cpp
    void put_transformed_jump(const Instruction& instruction, uint32_t word, const Operand& target) const;
    void put_long_jump(uint32_t direct, uint32_t indirect, const Operand& target) const;
    void settle_long_jumps() const;
    unsigned branch_size(Item& item, const Reach& reach) const;
    unsigned loop_size(Item& item, const Reach& reach) const;
    void emit_branch(const Item& item, const Reach& reach) const;
    void mark_verbatim(bool is_verbatim) const;
    void emit_loop(const Item& item, const Reach& reach) const;
    void emit_long_jump(const LongJump& jump) const;
    void emit_padding(uint64_t size) const;

    // fixups.cpp
    void resolve_operand(const Fixup& fixup) const;
    bool resolve_difference(const Fixup& fixup) const;
    void keep_unrelocated_ranges() const;
    void write_abi_note() const;

    // directives.cpp
    void begin_region(Scanner& operands) const;
    void end_region(Scanner& operands) const;

    Section& section() const { return as->section_at(as->current_section()); }
    /// Whether references within a section get relocations too, as with GNU as.
    bool describes_code_to_linker() const {
        return line.options().preferences.linker_relaxation || !line.options().preferences.self_contained;
    }
    bool has_origin() const { return line.options().passes && line.has_origin(); }

    MachineFlags flags_;
    bool narrows_;
    Unrecorded<CodeOutline> outline_;
    Unrecorded<LiteralPools> literals_;
    Unrecorded<std::vector<Region>> regions_{line};
    Unrecorded<std::vector<LongJump>> long_jumps_{line};
    /// The end of the last zero-overhead loop.
    Unrecorded<std::optional<Value>> loop_end_{line};
};

// explain.cpp
[[noreturn, gnu::cold]] void explain_register(const Form& form, unsigned index, Location where);
[[noreturn, gnu::cold]] void explain_misfit(const Form& form, unsigned index, int64_t number, Location where,
                                            bool transform);

} // namespace tenon::xtensa
