// Where BASIC meets the assembler: an item's operands become values, and an instruction becomes bytes.
//
// The assembler sees no symbols. Labels are BASIC's variables, so every operand reaches it as a constant.
#pragma once

#include "assembler/assembler.h"
#include "basic/assembly/block.h"
#include "basic/language/parser.h"

namespace tenon::basic {

using Bytes = std::vector<uint8_t>;

inline bool is_thumb(Assembler& assembler) { return assembler.encoder().mode->mapping_symbol == "$t"; }

class OperandReader final : public ExpressionReader {
public:
    /// `prepare` sees each expression first, and says whether to work it out. If not, it counts as 0.
    using Prepare = std::function<bool(const BlockItem::Operand&)>;

    OperandReader(Interpreter& in, const BlockItem& item, Prepare prepare)
        : in_(in), item_(item), prepare_(std::move(prepare)) {}

    /// The operands of a directive.
    std::vector<Datum> values(size_t least, size_t most);
    /// What EQUB or one of its kind lays down.
    Bytes data();
    /// The expression that starts at `offset` in the item's source. `offset` moves past it.
    Datum read(size_t& offset, Parser::Level level = Parser::Level::disjunction);

    Value expression(Scanner& text) override { return scan(text, Parser::Level::disjunction); }
    Value term(Scanner& text) override { return scan(text, Parser::Level::factor); }
    LinearValue address(Scanner& text) override;
    std::optional<double> real(Scanner& text) override;

    const BlockItem& item() const { return item_; }

    /// For an instruction: whose registers to know, and the text that the Scanner is over.
    Assembler* assembler = nullptr;
    Location scanned = nullptr;
    /// Whether an operand in or before square brackets has named a variable.
    bool address_has_variable = false;
    bool calls_library = false;

private:
    const BlockItem::Operand& compile(size_t offset, Parser::Level level);
    std::string native_name(std::string_view operand) const;
    Value scan(Scanner& text, Parser::Level level);
    Register accept_register(Scanner& text) const;

    Interpreter& in_;
    const BlockItem& item_;
    Prepare prepare_;
    std::deque<Held> held_;
};

class Encoding {
public:
    explicit Encoding(Target target);

    /// Calls `pass` until it says that it has settled.
    void run_passes(const std::function<bool()>& pass);

    // Within a pass.

    /// Repeats the area's directives up to `address`.
    void catch_up(const Area& area, int64_t address);
    /// Whether the item is one of the target's directives, written without its dot, rather than an instruction.
    bool is_directive(const BlockItem& item);
    Bytes encode(OperandReader& operands, int64_t address);
    /// Only reads the instruction.
    void parse(OperandReader& operands);
    Bytes no_operations(size_t size);
    unsigned alignment() { return assembler_.encoder().mode->alignment; }
    bool is_thumb() { return basic::is_thumb(assembler_); }
    /// The assembler's warnings since the last call.
    std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

private:
    template <typename Work>
    void with_text(OperandReader& operands, std::string_view text, Work work);
    std::string_view with_real_operand(OperandReader& operands);
    bool directive(Scanner& text);
    /// False if it was a directive, which is now done.
    bool read_instruction(Scanner& text, Instruction& instruction);

    Diagnostics diagnostics_;
    Assembler assembler_;
    std::vector<std::string> warnings_;
    /// By offset in the assembler's section.
    std::map<uint64_t, const Site*> items_;
};

} // namespace tenon::basic
