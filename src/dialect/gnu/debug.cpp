// Directives that describe the code to debuggers and unwinders.
#include "dialect/gnu/parser.h"

namespace tenon::gnu {

void Parser::file(Scanner& text, int) {
    if (text.peek() == '"')
        return as_.file_name(file_name_ = expressions_.string(text));
    SourceFile file{static_cast<uint32_t>(constant_in(text, "a file's number", 0, UINT32_MAX))};
    std::string first = expressions_.string(text), second;
    bool has_folder = text.peek() == '"';
    if (has_folder)
        second = expressions_.string(text);
    file.folder = has_folder ? std::string_view(first) : std::string_view();
    file.name = has_folder ? second : first;
    if (text.accept_name("md5")) {
        __uint128_t sum = expressions_.number(text);
        file.md5.emplace();
        for (uint8_t& byte : *file.md5)
            byte = static_cast<uint8_t>(std::exchange(sum, sum << 8) >> 120);
    }
    as_.source_file(file);
}

void Parser::loc_mark_labels(Scanner& text, int) { marks_labels_ = constant(text) != 0; }

uint32_t RecordedDirectives::dwarf_register(Scanner& text) {
    Scanner ahead = text;
    // Without `%`, a name is a register unless it has been given a value.
    bool is_number = !ahead.accept('%');
    if (is_number && is_letter(ahead.peek()))
        is_number = as[as->find_symbol(ahead.name())].kind == SymbolKind::constant;
    return is_number ? constant_in(text, "a register's number", 0, INT32_MAX) : line.encoder().dwarf_register(text);
}

void RecordedDirectives::cfi(Scanner& text, int kind) {
    using Kind = UnwindRule::Kind;
    constexpr uint32_t no_pointer = 0xff;
    UnwindRule rule{static_cast<Kind>(kind)};
    switch (rule.kind) {
    case Kind::startproc: rule.offset = text.accept_name("simple"); break;
    case Kind::sections:
        for (; !text.done(); text.accept(','))
            if (text.accept_name(".eh_frame"))
                rule.offset |= 1;
            else if (text.accept_name(".debug_frame"))
                rule.offset |= 2;
            else if (text.accept_name(".sframe"))
                rule.offset |= 4;
            else
                text.fail_expected("`.eh_frame`, `.debug_frame` or `.sframe`");
        break;
    case Kind::def_cfa:
    case Kind::offset:
    case Kind::val_offset:
    case Kind::rel_offset:
    case Kind::in_register:
    case Kind::val_encoded_addr:
        rule.reg = dwarf_register(text);
        text.expect(',');
        rule.offset = rule.kind == Kind::in_register ? dwarf_register(text) : constant(text);
        if (rule.kind == Kind::val_encoded_addr) {
            text.expect(',');
            rule.value = expression(text);
        }
        break;
    case Kind::def_cfa_offset:
    case Kind::adjust_cfa_offset: rule.offset = constant(text); break;
    case Kind::def_cfa_register:
    case Kind::same_value:
    case Kind::return_column: rule.reg = dwarf_register(text); break;
    case Kind::restore:
    case Kind::undefined:
    case Kind::escape:
        do {
            if (rule.kind == Kind::escape)
                rule.value = expression(text);
            else
                rule.reg = dwarf_register(text);
            line.unwind(rule);
        } while (text.accept(','));
        return;
    case Kind::personality:
    case Kind::lsda:
        rule.reg = constant_in(text, "the encoding", 0, no_pointer);
        if (rule.reg != no_pointer) {
            text.expect(',');
            rule.value = expression(text);
        }
        break;
    case Kind::label: rule.value = Value::of(read_symbol(text)); break;
    default: break;
    }
    line.unwind(rule);
}

} // namespace tenon::gnu
