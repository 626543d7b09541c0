#include "dialect/nasm/lines.h"

#include "support/name_table.h"

namespace tenon::nasm {
namespace {

struct RoleName {
    std::string_view name;
    Role role;
};

constexpr RoleName role_names[] = {
    {"else", Role::else_},   {"endif", Role::endif},   {"macro", Role::macro},       {"imacro", Role::macro},
    {"rmacro", Role::macro}, {"irmacro", Role::macro}, {"endmacro", Role::endmacro}, {"endm", Role::endmacro},
    {"rep", Role::rep},      {"endrep", Role::endrep},
};
constexpr NameTable role_table(role_names);

Role role_of(std::string_view line) {
    if (line[0] != '%')
        return Role::plain;
    std::string_view name(line.data() + 1, identifier_end(line.data() + 1) - line.data() - 1);
    if (const RoleName* row = role_table.find(name))
        return row->role;
    return equal_ignoring_case(name.substr(0, 2), "if")     ? Role::if_
           : equal_ignoring_case(name.substr(0, 4), "elif") ? Role::elif
                                                            : Role::plain;
}

// Conditionals, macros and loops are each matched without regard to the others, as they are when NASM skips or stores
// them.
void link_blocks(std::vector<Line>& lines) {
    std::vector<Line*> conditionals, macros, loops;
    for (Line& line : lines) {
        Role role = line.role;
        if (role == Role::plain)
            continue;
        std::vector<Line*>& open = role <= Role::endif ? conditionals : role <= Role::endmacro ? macros : loops;
        if (role != Role::if_ && role != Role::macro && role != Role::rep && !open.empty()) {
            open.back()->skip = &line - open.back();
            open.pop_back();
        }
        if (role != Role::endif && role != Role::endmacro && role != Role::endrep)
            open.push_back(&line);
    }
}

} // namespace

std::vector<Line> split_lines(std::string_view text, Sources& sources) {
    if (text.ends_with('\x1a')) // The end-of-file mark of DOS.
        text.remove_suffix(1);
    auto take_line = [&] {
        std::string_view line = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(line.size() + 1, text.size()));
        line.remove_suffix(line.ends_with('\r'));
        return line;
    };

    std::vector<Line> lines;
    lines.reserve(text.size() / 32);
    while (!text.empty()) {
        std::string_view line = take_line();
        if (line.ends_with('\\')) {
            Location origin = line.data();
            std::string joined;
            for (; line.ends_with('\\'); line = take_line())
                joined += line.substr(0, line.size() - 1);
            line = sources.arena.copy(joined.append(line));
            sources.add_expansion(line, origin);
        }
        line = trim(line);
        if (!line.empty() && line[0] != ';')
            lines.push_back({.text = line.data(), .size = static_cast<uint32_t>(line.size()), .role = role_of(line)});
    }
    link_blocks(lines);
    return lines;
}

} // namespace tenon::nasm
