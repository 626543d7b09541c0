#include "basic/language/spellings.h"

#include <map>

namespace tenon::basic {

bool Spellings::separate(Variables& variables) const {
    struct Spelling {
        bool is_set = false, is_used = false;
    };
    struct Name {
        std::map<std::string_view, Spelling> spellings;
        bool has_clash = false;
        std::map<const void*, std::string_view> by_company;
    };
    std::map<const Variable*, Name> names;
    for (const Use& use : uses)
        if (!use.variable->name.starts_with(use.spelling))
            names[use.variable];
    for (const Use& use : uses) {
        auto found = names.find(use.variable);
        if (found == names.end())
            continue;
        Name& name = found->second;
        Spelling& spelling = name.spellings[use.spelling];
        (use.sets ? spelling.is_set : spelling.is_used) = true;
        if (use.company)
            name.by_company.emplace(use.company, use.spelling);
        for (const void* company : {use.company, use.routine})
            if (auto first = name.by_company.find(company); first != name.by_company.end())
                name.has_clash |= first->second != use.spelling;
    }
    std::erase_if(names, [](const auto& name) { return name.second.spellings.size() < 2; });
    bool has_clash = false;
    for (auto& [variable, name] : names) {
        for (const auto& [text, spelling] : name.spellings) {
            // This writer counts on case being ignored.
            if (!spelling.is_set)
                return false;
            name.has_clash &= spelling.is_used;
        }
        has_clash |= name.has_clash;
    }
    if (has_clash)
        for (const auto& name : names)
            variables.separate_spellings(*name.first);
    return has_clash;
}

} // namespace tenon::basic
