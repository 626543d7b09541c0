// Errors as BASIC has them: numbered, and open to ON ERROR.
#pragma once

#include "support/error.h"

#include <string>

namespace tenon::basic {

/// The numbers are BBC BASIC V's, up to `channel` and `end_of_file`, which are its filing system's.
enum class Fault : int {
    fatal = 0,
    assembly = 1,
    assembler_limit = 2,
    mistake = 4,
    missing_comma = 5,
    type_mismatch = 6,
    not_in_function = 7,
    missing_quote = 9,
    bad_dim = 10,
    no_room_for_dim = 11,
    not_local = 12,
    not_in_procedure = 13,
    unknown_array = 14,
    subscript = 15,
    syntax = 16,
    escape = 17,
    division_by_zero = 18,
    string_too_long = 19,
    too_big = 20,
    negative_root = 21,
    logarithm_range = 22,
    exponent_range = 24,
    unknown_variable = 26,
    missing_bracket = 27,
    bad_constant = 28,
    unknown_routine = 29,
    bad_call = 30,
    arguments = 31,
    not_in_for = 32,
    zero_step = 35,
    missing_to = 36,
    no_room = 37,
    not_in_subroutine = 38,
    on_syntax = 39,
    on_range = 40,
    unknown_line = 41,
    out_of_data = 42,
    not_in_repeat = 43,
    bad_exit = 44,
    missing_hash = 45,
    not_in_while = 46,
    missing_endcase = 47,
    missing_of = 48,
    missing_endif = 49,
    nothing_to_restore = 54,
    file = 189,
    file_not_found = 214,
    channel = 222,
    end_of_file = 223,
    address = 240,
    machine_code = 241,
    job = 242,
    unsupported = 243,
    bad_command = 254,
};

/// One line of a program, or a command at the console, whose number is 0.
struct Line {
    uint32_t number = 0;
    std::string_view text;
    std::string_view file;
};

/// A statement, as far as a message needs it.
struct Site {
    const Line* line = nullptr;
    std::string_view text;
};

struct BasicError {
    Fault number = Fault::fatal;
    std::string message;
    std::string note = {};
    Span span = {};
    /// Filled in by whoever catches it first.
    Site site = {};
};

[[noreturn]] void throw_fault(Fault number, Span span, fmt::string_view format, fmt::format_args arguments);

template <typename... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void
fault_at(Span span, Fault number, fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
    throw_fault(number, span, format, fmt::make_format_args(arguments...));
}

/// An error about the current statement as a whole.
template <typename... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void fault(Fault number, fmt::format_string<const Arguments&...> format,
                                                  const Arguments&... arguments) {
    throw_fault(number, {}, format, fmt::make_format_args(arguments...));
}

/// Runs `work`, which uses the rest of tenon, and gives its errors a number.
template <typename Work>
auto numbering_errors(Fault number, Work&& work) {
    try {
        return work();
    } catch (Error& error) {
        throw BasicError{number, std::move(error.message), std::move(error.note), error.span};
    } catch (FatalError& fatal) {
        throw BasicError{number, std::move(fatal.error.message), std::move(fatal.error.note), fatal.error.span};
    }
}

/// The report with its line and caret. The text that the error's site points into must still exist.
std::string describe(const BasicError& error, bool is_warning = false);

} // namespace tenon::basic
