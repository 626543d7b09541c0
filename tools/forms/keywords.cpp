#include "keywords.h"

#include <numeric>

namespace tenon::tools {
namespace {

// `a(0-2)b` is `a0b a1b a2b`.
std::vector<std::string> members_of(const std::string& family) {
    size_t open = family.find('('), dash = family.find('-'), close = family.find(')');
    if (open == family.npos)
        return {family};
    std::vector<std::string> names;
    for (int i = std::stoi(family.substr(open + 1)); i <= std::stoi(family.substr(dash + 1)); ++i)
        names.push_back(family.substr(0, open) + std::to_string(i) + family.substr(close + 1));
    return names;
}

// A number with dots is the end of Arm's op0.op1.CRn.CRm.op2.
uint32_t first_number(const std::string& text) {
    constexpr unsigned widths[] = {2, 3, 4, 4, 3};
    std::vector<std::string> parts = split(text, '.');
    uint32_t number = 0;
    for (size_t i = 0; i < parts.size(); ++i)
        number = number << widths[std::size(widths) - parts.size() + i] | std::stoul(parts[i], nullptr, 0);
    return number;
}

std::string lower_case(std::string name) {
    std::transform(name.begin(), name.end(), name.begin(), [](char c) { return char(std::tolower(c)); });
    return name;
}

std::string camel_case(const std::string& name) {
    std::string text;
    for (const std::string& word : split(name, '_'))
        text += char(std::toupper(word[0])) + word.substr(1);
    return text;
}

} // namespace

void Keywords::add(const Row& row, const std::vector<std::string>& words, Features& features) {
    Features::Set needs;
    std::string traits = "0";
    for (const std::string& word : words) {
        needs |= features.find(word);
        traits += features.find(word).any() ? "" : "|trait::" + word;
    }
    std::vector<std::string> start = split(row[2], '+');
    uint32_t number = first_number(start.at(0)), step = start.size() > 1 ? std::stoul(start[1]) : 1;
    for (const std::string& family : split(row[3], ' '))
        for (const std::string& name : members_of(family)) {
            if (name != ".")
                sets_[row.columns[1]].push_back({name, number, features.index_of_needs(needs), traits});
            number += step;
        }
}

std::optional<uint32_t> Keywords::number_of(const std::string& name) const {
    for (const auto& [set, entries] : sets_)
        if (int index = index_named(entries, name); index >= 0)
            return entries[index].number;
    return std::nullopt;
}

std::string Keywords::public_enums(const std::vector<Row>& rows) const {
    std::string text;
    for (const Row& row : rows)
        for (const std::string& set : row[0] == "public" ? words_from(row, 1) : std::vector<std::string>()) {
            if (!sets_.contains(set))
                row.fail("there is no set of keywords `" + set + "`");
            text += "\nenum class " + camel_case(set) + " : uint16_t {\n";
            for (const Entry& entry : sets_.at(set))
                text += "    " + identifier(entry.name) + " = " + std::to_string(entry.number) + ",\n";
            text += "};\nconstexpr Operand keyword(" + camel_case(set) + " name) { return keyword(KeywordSet::" + set +
                    ", static_cast<unsigned>(name)); }\n";
        }
    return text;
}

std::string Keywords::declarations() const {
    std::string text;
    for (const auto& [set, entries] : sets_)
        text += "namespace keywords { extern const isa::Keywords " + set + "; }\n";
    return text;
}

std::string Keywords::definitions() const {
    std::string text;
    for (const auto& [set, given] : sets_) {
        const std::vector<Entry>& entries = given;
        std::vector<size_t> by_name(entries.size()), by_number(entries.size());
        std::iota(by_name.begin(), by_name.end(), 0);
        std::iota(by_number.begin(), by_number.end(), 0);
        std::ranges::stable_sort(by_name, {}, [&](size_t at) { return lower_case(entries[at].name); });
        std::ranges::sort(by_number, {},
                          [&](size_t at) { return std::pair(entries[by_name[at]].number, by_name[at]); });
        std::string rows;
        for (size_t at : by_name)
            rows +=
                braced(quoted(entries[at].name) + listed(entries[at].number, entries[at].needs) + entries[at].traits) +
                "\n";
        text += array("constexpr isa::Keyword " + set + "_rows", rows) +
                array("constexpr uint16_t " + set + "_by_number", listed_all(by_number)) +
                "constexpr isa::Keywords keywords::" + set + "{" + set + "_rows, " + set + "_by_number};\n";
    }
    return text;
}

} // namespace tenon::tools
