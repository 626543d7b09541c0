#pragma once

#include "assembler/assembler.h"
#include "target/aarch64/features.h"
#include "target/aarch64/fields.h"

namespace tenon::aarch64 {

class A64Encoder final : public Encoder {
public:
    explicit A64Encoder(Assembler& assembler);

    // operands.cpp
    bool parse(Scanner& text, Instruction& instruction) override;
    bool is_mnemonic(std::string_view word) const override { return find_mnemonic(word); }
    Register find_register(std::string_view name) const override;
    unsigned dwarf_register(Scanner& text) override;

    // encode_common.cpp
    void encode(const Instruction& instruction) override;

    // fixups.cpp
    uint16_t data_fixup(unsigned size, Value value, Location location) override;
    uint16_t relative_twin(uint16_t type) const override;
    void resolve(const Fixup& fixup) override;

    // print.cpp
    void print(const Instruction& instruction, PrintContext& context) override;
    void print_directive(std::string_view name, std::string_view operands, PrintContext& context) override;
    std::string print_preamble(bool intel_syntax) override;

    // directives.cpp
    bool directive(std::string_view name, Scanner& operands) override;
    void emit_exit(SymbolId exit) override;
    void pad_code(std::span<uint8_t> padding, uint8_t style) override;

private:
    friend class OperandParser;

    /// An instruction that waits for layout to give its operands their values.
    struct Postponed {
        Instruction instruction;
        Features features;
    };

    template <unsigned... position>
    void encode_common(const Instruction& instruction);
    void encode_any(const Instruction& instruction);
    void encode_from(const Instruction& instruction, const Form* form, uint64_t key);
    void postpone_or_refuse(const Instruction& instruction);
    void put_with_hazard(const Instruction& instruction, Hazard hazard, uint32_t word);
    void finish_reference(Packing& packing);
    bool insert_known_target(Packing& packing, Value target, uint64_t offset);
    void resolve_postponed(const Fixup& fixup);
    void check_hazard(const Instruction& instruction, Hazard hazard);

    void apply_flag(std::string_view flag);
    void set_features(Features features);
    void define_alias(std::string_view name, Scanner& text);
    void remove_alias(Scanner& text);
    void set_alias(std::string_view name, Register reg);

    Features features_ = default_features;
    Features initial_features_ = default_features;
    NameMap<Register> aliases_;
    Arena alias_names_;
    std::vector<Postponed> postponed_;
};

/// The error for an instruction that no form fits.
Error explain_mismatch(const Instruction& instruction, Features features);

/// Appends a register as GNU syntax has it.
void print_register(std::string& out, Register reg, Shape shape = Shape::none);

} // namespace tenon::aarch64
