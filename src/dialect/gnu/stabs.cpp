// The debug information that came before DWARF.
#include "dialect/gnu/parser.h"

namespace tenon::gnu {

// An entry is the offset of a string, a type, a spare byte, a description and a value.
void Parser::stab(Scanner& text, int letter) {
    std::string name, section = ".stab";
    if (letter == 'x') {
        section = expressions_.string(text);
        text.expect(',');
    }
    if (letter == 's' || letter == 'x') {
        name = expressions_.string(text);
        text.expect(',');
    }
    int64_t type = constant_in(text, "the type", -128, 255);
    text.expect(',');
    int64_t other = constant_in(text, "the second field", -128, 255);
    text.expect(',');
    int64_t description = constant_in(text, "the description", -32768, 65535);
    if (letter != 'd')
        text.expect(',');
    Value value = letter == 'd' ? as_.here() : expression(text);

    Location here = as_.statement();
    StabTable& table = stabs_[section];
    auto add_entry = [&](std::string_view string, int64_t fields, Value last) {
        uint32_t offset = string.empty() ? 0 : table.string_bytes + !table.string_bytes;
        if (offset) {
            std::string stored = std::string(!table.string_bytes, '\0').append(string) + '\0';
            table.string_bytes += stored.size();
            in_section({section + "str", SectionKind::names}, 0, [&] { as_.bytes(stored); });
        }
        in_section(standard_section(section), 0, [&] {
            table.section = as_.current_section();
            as_.section_at(table.section).alignment = 4;
            as_.data(offset, 4, here);
            as_.data(fields, 4, here);
            as_.data(last, 4, here);
        });
        ++table.count;
    };
    if (!table.count) {
        SourcePosition position = as_.diagnostics.sources.outermost_position(here).value_or(SourcePosition{"-"});
        add_entry(file_name_.empty() ? position.file : std::string_view(file_name_), 0, 0);
    }
    add_entry(name, (type & 0xff) | (other & 0xff) << 8 | (description & 0xffff) << 16, value);
}

// A table's first entry counts the others, and the bytes of their strings.
void Parser::finish_stabs() {
    for (const auto& entry : stabs_) {
        const StabTable& table = entry.second;
        ByteBuffer counts;
        counts.put(table.count - 1, 2);
        counts.put(table.string_bytes, 4);
        if (table.count)
            as_.diagnostics.attempt([&] { as_.patch(table.section, 6, counts.span()); });
    }
}

} // namespace tenon::gnu
