// The screen, the keyboard and files.
#include "basic/language/compiler.h"
#include "basic/language/numbers.h"
#include "basic/language/star_commands.h"
#include "basic/language/structures.h"
#include "support/text.h"

namespace tenon::basic {
namespace {

NumberFormat current_format(Interpreter& in) { return NumberFormat(in.variables.resident('@').value.integer()); }

void print_value(Interpreter& in, Datum value, bool padded, bool hexadecimal) {
    if (value.is_string())
        return in.terminal.print(value.text());
    NumberFormat format = current_format(in);
    std::string text;
    hexadecimal ? append_hexadecimal(text, value) : append_number(text, value, format);
    if (padded && text.size() < format.width)
        text.insert(0, format.width - text.size(), ' ');
    in.terminal.print(text);
}

void tab_to(Terminal& terminal, int64_t column) {
    if (column < int64_t(terminal.column))
        terminal.print("\n");
    terminal.spaces(std::max<int64_t>(column, 0) - int64_t(terminal.column));
}

std::string typed_line(Terminal& terminal, bool ask) {
    terminal.print(ask ? "?" : "");
    std::optional<std::string> line = terminal.read_line();
    if (!line)
        fault(Fault::end_of_file, "The input has ended");
    return *line;
}

void store_typed(const Place& place, const std::string& text) {
    if (place.holds_string())
        return place.store(Datum::of(text));
    Lexer lexer(text);
    place.store(lexer.peek() == '&' || lexer.peek() == '%' ? lexer.number() : leading_number(text));
}

} // namespace

// `'`, TAB and SPC, which PRINT and INPUT share. Empty if none of them comes next.
std::function<void()> Compiler::print_layout() {
    Terminal& terminal = in.terminal;
    if (accept('\''))
        return [&terminal] { terminal.print("\n"); };
    if (accept_keyword("SPC"))
        return [&terminal, count = factor()] { terminal.spaces(count().integer()); };
    if (!accept_keyword("TAB"))
        return {};
    expect('(');
    Term column = expression(), row = accept(',') ? expression() : Term();
    expect(')');
    if (!row)
        return [&terminal, column] { tab_to(terminal, column().integer()); };
    return [&terminal, column, row] {
        for (int64_t byte : {int64_t{31}, column().integer(), row().integer()})
            terminal.vdu(uint8_t(byte));
    };
}

void Compiler::print_statement() {
    if (peek() == '#') {
        Term number = channel();
        std::vector<Term> values;
        while (accept(','))
            values.push_back(expression());
        return emit([&channels = in.channels, number, values] {
            int64_t channel = number().integer();
            for (const Term& term : values) {
                Datum value = term();
                channels[channel].put_value(value);
            }
        });
    }
    bool padded = true, hexadecimal = false, ends_line = true;
    while (!at_statement_end()) {
        ends_line = peek() != ';';
        if (accept(';')) {
            padded = hexadecimal = false;
        } else if (accept(',')) {
            padded = true;
            hexadecimal = false;
            emit([&in = in] {
                if (size_t width = current_format(in).width)
                    in.terminal.spaces(int64_t((width - in.terminal.column % width) % width));
            });
        } else if (accept('~')) {
            hexadecimal = true;
        } else if (bool new_line = peek() == '\''; std::function<void()> layout = print_layout()) {
            emit(layout);
            hexadecimal &= !new_line;
        } else {
            emit([&in = in, value = expression(), padded, hexadecimal] {
                print_value(in, value(), padded, hexadecimal);
            });
        }
    }
    if (ends_line)
        emit([&terminal = in.terminal] { terminal.print("\n"); });
}

void Compiler::input_statement() {
    if (peek() == '#') {
        Term number = channel();
        std::vector<Assignable*> nodes;
        while (accept(','))
            nodes.push_back(target().assignable);
        return emit([&channels = in.channels, number, nodes] {
            int64_t channel = number().integer();
            std::string text;
            for (Assignable* node : nodes) {
                Place place = node->locate();
                place.store(channels[channel].get_value(text, place.holds_string()));
            }
        });
    }
    // LINE is a variable's name if nothing follows it.
    Location start = location();
    bool whole_lines = accept_unreserved("LINE") && !at_statement_end() && peek() != ',' && *at != '(';
    at = whole_lines ? at : start;
    input(whole_lines);
}

void Compiler::input(bool whole_lines) {
    // What was typed and not used yet, last item first.
    auto& typed = unit.make<std::vector<std::string>>();
    emit([&typed] { typed.clear(); });
    bool ask = true;
    while (!at_statement_end()) {
        if (accept(',') || accept(';')) {
            ask = true;
        } else if (std::function<void()> layout = print_layout()) {
            emit(layout);
            ask = false;
        } else if (peek() == '"') {
            emit([&in = in, &typed, prompt = quoted_string()] {
                in.terminal.print(prompt);
                typed.clear();
            });
            ask = false;
        } else {
            emit([&terminal = in.terminal, &typed, node = target().assignable, ask, whole_lines] {
                Place place = node->locate();
                if (whole_lines)
                    return store_typed(place, typed_line(terminal, ask));
                if (typed.empty()) {
                    std::string line = typed_line(terminal, ask);
                    std::vector<std::string_view> items = split_at_commas(line);
                    typed.assign(items.rbegin(), items.rend());
                }
                std::string item = unquoted(typed.back());
                typed.pop_back();
                store_typed(place, item);
            });
        }
    }
}

void Compiler::bput_statement() {
    Term number = channel();
    expect(',');
    do {
        Term term = expression();
        emit([&channels = in.channels, number, term, ends_line = !accept(';')] {
            int64_t which = number().integer();
            Datum value = term();
            Channel& channel = channels[which];
            char byte = value.is_string() ? '\n' : char(value.integer());
            if (value.is_string())
                channel.put(value.text());
            if (!value.is_string() || ends_line)
                channel.put({&byte, 1});
        });
    } while (accept(','));
}

void Compiler::close_statement() {
    emit([&channels = in.channels, number = channel()] { channels.close(number().integer()); });
}

void Compiler::file_assignment(void (Channel::*set)(int64_t)) {
    Term number = channel();
    expect('=');
    emit([&channels = in.channels, number, set, term = expression()] {
        int64_t channel = number().integer(), value = term().integer();
        (channels[channel].*set)(value);
    });
}

void Compiler::ptr_statement() {
    if (!accept('('))
        return file_assignment(&Channel::seek);
    StructurePath* structure = as_structure(factor());
    if (!structure || !structure->is_variable())
        fault(Fault::type_mismatch, "Type mismatch: PTR= takes a channel or a structure");
    expect(')');
    expect('=');
    emit([structure, address = Term(expression())] { move_structure(structure->variable, address().integer()); });
}

void Compiler::emit_vdu(std::vector<uint8_t> codes, Term last) {
    emit([&terminal = in.terminal, codes, last] {
        int64_t parameter = last ? last().integer() : 0;
        for (uint8_t code : codes)
            terminal.vdu(code);
        if (last)
            terminal.vdu(uint8_t(parameter));
    });
}

void Compiler::vdu_statement() {
    while (!at_statement_end()) {
        Term value = expression();
        // `;` sends two bytes, and `|` follows one with enough zeros to end any code.
        unsigned size = accept(';') ? 2 : 1;
        emit([&terminal = in.terminal, value, size] {
            int64_t word = value().integer();
            for (unsigned i = 0; i < size; ++i)
                terminal.vdu(uint8_t(word >> 8 * i));
        });
        if (accept('|'))
            emit_vdu(std::vector<uint8_t>(9));
        accept(',');
    }
}

void Compiler::cls_statement() { emit_vdu({12}); }

void Compiler::colour_statement() {
    Term colour = expression();
    if (accept_unreserved("TINT"))
        expression();
    if (peek() != ',')
        return emit_vdu({17}, colour);
    // The palette is the terminal's, so a change to it is ignored, as with VDU 19.
    while (accept(','))
        expression();
}

void Compiler::mode_statement() { emit_vdu({22}, expression()); }
void Compiler::cursor_off_statement() { emit_vdu({23, 1, 0, 0, 0, 0, 0, 0, 0, 0}); }

void Compiler::width_statement() {
    emit([&terminal = in.terminal, width = expression()] { terminal.width = std::max<int64_t>(width().integer(), 0); });
}

void Compiler::wait_statement() {
    // On its own it waits for the next frame of a 50 Hz screen.
    Term time = at_statement_end() ? unit.constant(Datum::of(int64_t{2})) : expression();
    emit([&terminal = in.terminal, time] { terminal.sleep(time().integer()); });
}

void Compiler::oscli_statement() {
    emit([&in = in, command = expression()] { run_star_command(in, command().text()); });
}

void Compiler::star_command() {
    emit([&in = in, command = rest()] { run_star_command(in, command); });
    at = end;
}

} // namespace tenon::basic
