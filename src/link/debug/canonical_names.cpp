// gdb spells a template's arguments in one way, and looks for that spelling in the index: `pair<char const*, long>` for
// the compiler's `pair<const char*, long int>`.
#include "link/debug/unit_names.h"
#include "support/text.h"

#include <algorithm>

namespace tenon::linker {
namespace {

constexpr std::pair<std::string_view, std::string_view> integer_spellings[] = {
    {"long long unsigned int", "unsigned long long"}, {"long long int", "long long"},
    {"long unsigned int", "unsigned long"},           {"long int", "long"},
    {"short unsigned int", "unsigned short"},         {"short int", "short"},
    {"__int128 unsigned", "unsigned __int128"},
};

} // namespace

std::string canonical_name(std::string_view name) {
    constexpr std::string_view qualifier = "const ", anonymous = "(anonymous namespace)";
    std::string out;
    out.reserve(name.size());
    // For each open bracket, whether the argument's `const` is yet to be written.
    std::vector<bool> owes_const(1);
    bool starts_type = false;
    while (!name.empty()) {
        if (starts_type && name.starts_with(qualifier)) {
            owes_const.back() = true;
            name.remove_prefix(qualifier.size());
            continue;
        }
        auto* integer = std::ranges::find_if(integer_spellings,
                                             [&](auto row) { return starts_type && name.starts_with(row.first); });
        if (integer != std::end(integer_spellings) || (name[0] == '(' && name.starts_with(anonymous))) {
            auto [given, spelling] =
                integer != std::end(integer_spellings) ? *integer : std::pair(anonymous, anonymous);
            out += spelling;
            name.remove_prefix(given.size());
            starts_type = false;
            continue;
        }
        if (size_t word =
                std::ranges::find_if_not(name, [](char c) { return is_word_char(c) || c == ':'; }) - name.begin()) {
            out += name.substr(0, word);
            name.remove_prefix(word);
            starts_type = false;
            continue;
        }
        char c = name[0];
        name.remove_prefix(1);
        if (owes_const.back() && std::string_view("*&,>()[").find(c) != std::string_view::npos) {
            bool has_blank = out.ends_with(' ');
            out += !has_blank ? " const" : c == '>' ? "const" : "const ";
            owes_const.back() = false;
        }
        out += c;
        if (c == '<' || c == '(')
            owes_const.push_back(false);
        else if ((c == '>' || c == ')') && owes_const.size() > 1)
            owes_const.pop_back();
        starts_type = c == '<' || c == '(' || c == ',' || (c == ' ' && starts_type);
    }
    return out;
}

} // namespace tenon::linker
