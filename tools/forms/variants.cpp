#include "variants.h"

namespace tenon::tools {

std::string Variant::expanded(const Row& row, std::string text) const {
    constexpr std::string_view name_characters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789";
    for (size_t at = 0; (at = text.find('$', at)) != text.npos;) {
        bool is_bracketed = text[at + 1] == '(';
        size_t start = at + 1 + is_bracketed,
               end = std::min(text.find_first_not_of(name_characters, start), text.size());
        std::string name = text.substr(start, end - start);
        auto found = std::find_if(macros.rbegin(), macros.rend(), [&](const Macros* one) { return one->count(name); });
        if (found == macros.rend())
            row.fail("`" + text.substr(at, end - at) + "` has no value in one of this row's variants");
        text.replace(at, end + is_bracketed - at, (*found)->at(name));
    }
    return text;
}

Variants::Variants(const std::vector<Row>& rows) {
    std::vector<std::string> names;
    for (const Row& row : rows) {
        if (row[0] == "variant") {
            alternatives_[row.columns.at(1)].push_back(words_from(row, 2));
        } else if (row[0] == "columns") {
            names = words_from(row, 1);
        } else if (row[0].starts_with('$') && row.columns.size() <= 2) {
            plain_[row.columns[0].substr(1)] = row[1];
        } else if (row[0].starts_with('$')) {
            for (size_t i = 1; i < row.columns.size(); ++i)
                if (!row[i].empty())
                    columns_[names.at(i - 1)][row.columns[0].substr(1)] = row[i];
        }
    }
    for (const auto& [name, macros] : columns_)
        alternatives_.try_emplace(name, 1);
}

std::vector<Variant> Variants::of(const std::vector<std::string>& words) const {
    std::vector<Variant> all = {{{&plain_}, {}}};
    for (const std::string& word : words)
        apply(all, word, "");
    return all;
}

// Inside a variant's own row, its name is a plain word. So a variant can add to the feature of the same name.
void Variants::apply(std::vector<Variant>& all, const std::string& word, const std::string& inside) const {
    size_t equals = word.find('=');
    auto named = word == inside ? alternatives_.end() : alternatives_.find(word);
    std::vector<std::vector<std::string>> choices;
    if (named != alternatives_.end())
        choices = named->second;
    else if (equals == word.npos && word.find('/') != word.npos)
        for (const std::string& one : split(word, '/'))
            choices.push_back({one});
    for (Variant& variant : all) {
        if (auto column = columns_.find(word); column != columns_.end() && word != inside)
            variant.macros.push_back(&column->second);
        if (word[0] == '$' && equals != word.npos)
            variant.macros.push_back(
                &assignments_.emplace(word, Macros{{word.substr(1, equals - 1), word.substr(equals + 1)}})
                     .first->second);
        else if (choices.empty())
            variant.words.push_back(word);
    }
    if (choices.empty())
        return;
    std::vector<Variant> before = std::exchange(all, {});
    for (const Variant& variant : before)
        for (const std::vector<std::string>& choice : choices) {
            std::vector<Variant> grown = {variant};
            for (const std::string& next : choice)
                apply(grown, next, word);
            all.insert(all.end(), grown.begin(), grown.end());
        }
}

} // namespace tenon::tools
