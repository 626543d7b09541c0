// A macro's body is cut once into runs of text and the parameters between them. Expanding it only copies.
#pragma once

#include "support/arena.h"
#include "support/name_map.h"
#include "support/scanner.h"

#include <optional>
#include <span>
#include <vector>

namespace tenon::gnu {

class Parser;

/// The characters between two of which a blank is kept: those of names and strings, and TargetTraits::argument_chars.
class BlankHolders {
public:
    explicit BlankHolders(std::string_view argument_chars);
    bool has(char c) const { return is_name_char(c) || others_[uint8_t(c)]; }

private:
    bool others_[256] = {};
};

struct MacroSyntax {
    /// `.altmacro` is on.
    bool alternate = false;
    const BlankHolders& blank_holders;
};

/// Reads the arguments of a macro call or a repeat, as GNU as splits them. All text that it gives lasts, and is padded.
class ArgumentReader {
public:
    ArgumentReader(Scanner& operands, MacroSyntax syntax, Parser& parser);

    bool done() const { return text.at >= text.end; }
    /// One argument, without the quotes around it.
    std::string_view argument();
    /// Takes the blank or comma after an argument.
    void separator();

    /// Over a copy of the operands, with only the blanks that separate.
    Scanner text;

private:
    void read_quoted(std::string& out);
    std::string_view read_bare();

    /// Whether messages about the copy know where it came from.
    bool has_origin_ = false;
    MacroSyntax syntax_;
    Parser& parser_;
    Location location_;
};

/// A copy of `text` without the blanks that GNU as drops before it looks at a line.
std::string_view squeeze_blanks(std::string_view text, const BlankHolders& holders, Arena& arena);

class Macro {
public:
    struct Parameter {
        std::string_view name;
        std::string_view default_value = {};
        bool required = false;
        bool takes_rest = false;
    };

    std::string_view name;
    std::string_view body;

    void add_parameter(Parameter parameter);
    void read_parameters(ArgumentReader& reader);
    /// One value for each parameter.
    void read_arguments(ArgumentReader& reader, bool alternate, std::vector<std::string_view>& values) const;

    /// The body with the arguments in it, unless that is longer than `room`. `number` is the value of `\@`.
    std::optional<std::string_view> expand(std::span<const std::string_view> arguments, uint64_t number, bool alternate,
                                           uint64_t room, Arena& arena);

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
