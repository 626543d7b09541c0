// A macro's body is cut once into runs of text and the parameters between them. Expanding it only copies.
#pragma once

#include "support/name_map.h"
#include "support/scanner.h"

#include <optional>
#include <span>
#include <vector>

namespace tenon::gnu {

class Parser;

struct MacroSyntax {
    /// `.altmacro` is on.
    bool alternate = false;
    /// See TargetTraits.
    std::string_view argument_chars;
};

/// Reads the arguments of a macro call or a repeat, as GNU as splits them.
class ArgumentReader {
public:
    ArgumentReader(Scanner& operands, MacroSyntax syntax, Parser& parser);

    bool done() const { return text.at >= text.end; }
    /// One argument, without the quotes around it.
    std::string argument();
    /// Takes the blank or comma after an argument.
    void separator();

    /// Over a copy of the operands, with only the blanks that separate.
    Scanner text;

private:
    void read_quoted(std::string& out);
    void read_bare(std::string& out);

    std::string squeezed_;
    /// A copy of its end that lasts, once one is needed.
    std::string_view kept_;
    MacroSyntax syntax_;
    Parser& parser_;
    Location location_;
};

/// `text` without the blanks that GNU as drops before it looks at a line.
std::string squeeze_blanks(std::string_view text, std::string_view argument_chars);

class Macro {
public:
    struct Parameter {
        std::string name;
        std::string default_value = {};
        bool required = false;
        bool takes_rest = false;
    };

    std::string_view name;
    std::string_view body;

    void add_parameter(Parameter parameter);
    void read_parameters(ArgumentReader& reader);
    /// One value for each parameter.
    std::vector<std::string> read_arguments(ArgumentReader& reader, bool alternate) const;

    /// Appends the body to `out`, unless that would make it longer than `room`. `number` is the value of `\@`.
    [[nodiscard]] bool expand(std::span<const std::string> arguments, uint64_t number, bool alternate, uint64_t room,
                              std::string& out);

private:
    /// Text, and then what is put after it.
    struct Piece {
        enum class Kind : uint8_t { nothing, parameter, number, local };
        std::string_view text;
        Kind kind;
        uint32_t index = 0;
    };

    std::optional<uint32_t> parameter_index(std::string_view word) const;
    void cut_body(bool alternate);

    std::vector<Parameter> parameters_;
    HashIndex parameter_numbers_;
    std::vector<Piece> pieces_;
    std::optional<bool> cut_for_alternate_;
};

} // namespace tenon::gnu
