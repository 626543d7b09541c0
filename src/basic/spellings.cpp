#include "basic/spellings.h"

#include <algorithm>
#include <map>

namespace tenon::basic {

bool Spellings::separate(Variables& variables, bool has_small_keywords) const {
    struct Name {
        /// Whether each is set.
        std::map<std::string_view, bool> spellings;
        std::map<const void*, std::string_view> by_company;
        bool has_clash = false;
        /// A routine has one spelling as a local, and uses another too.
        bool reaches_past_local = false;
    };
    std::map<const Variable*, Name> names;
    for (const Use& use : uses)
        if (!use.variable->name.starts_with(use.spelling))
            names[use.variable];
    for (const Use& use : uses) {
        auto name = names.find(use.variable);
        if (name == names.end())
            continue;
        name->second.spellings[use.spelling] |= use.sets;
        if (auto local = name->second.by_company.find(use.routine); local != name->second.by_company.end())
            name->second.reaches_past_local |= local->second != use.spelling;
        if (use.company)
            name->second.has_clash |=
                name->second.by_company.emplace(use.company, use.spelling).first->second != use.spelling;
    }
    std::erase_if(names, [](const auto& name) { return name.second.spellings.size() < 2; });
    size_t unset = std::erase_if(names, [](const auto& name) {
        const auto& spellings = name.second.spellings;
        return !std::all_of(spellings.begin(), spellings.end(), [](const auto& each) { return each.second; });
    });
    // That could be a slip of the shift key, unless the program makes no other.
    bool minds_case = unset == 0 && !has_small_keywords;
    if (std::none_of(names.begin(), names.end(), [&](const auto& name) {
            return name.second.has_clash || (name.second.reaches_past_local && minds_case);
        }))
        return false;
    for (const auto& name : names)
        variables.separate_spellings(*name.first);
    return true;
}

} // namespace tenon::basic
