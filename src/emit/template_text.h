// A template as text: cutting it into statements, and reading one with its holes filled.
#pragma once

#include "dialect/gnu/expressions.h"
#include "tenon/template.h"

namespace tenon::emit {

/// The names that `@data` and `@glob` become.
inline constexpr std::string_view data_name = ".L.data", glob_name = ".L.glob";
/// The names to which a branch's number is added: the start of the instruction, and address 0.
inline constexpr std::string_view here_name = ".L.here", zero_name = ".L.zero";

struct TemplateStatement {
    enum class Kind : uint8_t { label, instruction, directive };

    Kind kind;
    /// A label has no colon here. Each hole is `hole_mark`, for the arguments from `first_argument` on.
    std::string marked;
    uint32_t first_argument = 0;
    /// As it was written.
    std::string_view source;

    static constexpr char hole_mark = 1;
    uint32_t hole_count() const;
};

/// The sources are views of `text`.
std::vector<TemplateStatement> split_template(std::string_view text, const Encoder& encoder);

/// The statement with registers and conditions spelt out, and names for its other arguments.
std::string fill_holes(Target target, const TemplateStatement& statement, std::span<const Argument> arguments);

/// GNU expressions, in which the names that `fill_holes` made stand for the arguments.
class TemplateReader : public gnu::Expressions {
public:
    explicit TemplateReader(Assembler& assembler) : Expressions(assembler) { is_recorded = false; }

    /// Parses a statement that `fill_holes` gave. An argument that is a whole operand goes where its name was.
    /// `places`, if given, learns which operand each of those became. False if it was no instruction.
    bool parse(std::string_view filled, Instruction& instruction,
               std::vector<std::pair<uint32_t, uint8_t>>* places = nullptr);

    std::span<const Argument> arguments;

protected:
    /// What any other name stands for.
    virtual Value named(std::string_view name) = 0;

private:
    Value symbol_value(std::string_view name) final;

    /// For each operand argument that has been read, its number and the symbol that stands in for it.
    std::vector<std::pair<uint32_t, SymbolId>> stand_ins_;
};

/// The value without the mark of the emitter that gave it out.
inline Value unmarked(Value value) {
    if (value.minus & detail::owner_mark)
        value.minus = 0;
    return value;
}

/// Puts a whole operand in the place of its stand-in, keeping a size that the text gave.
inline void put_operand(Operand& place, const Operand& given) {
    uint8_t shape = given.shape || given.kind != OperandKind::memory ? given.shape : place.shape;
    Location location = place.location;
    place = given;
    place.value = unmarked(given.value);
    place.shape = shape;
    place.location = location;
}

} // namespace tenon::emit
