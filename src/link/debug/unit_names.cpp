#include "link/debug/unit_names.h"

#include "support/format.h"

#include <algorithm>

namespace tenon::linker {
namespace {

// clang-format off
enum DwarfTag : uint8_t {
    class_tag = 0x02, enumeration_tag = 0x04, member_tag = 0x0d, structure_tag = 0x13, typedef_tag = 0x16,
    union_tag = 0x17, inlined_call_tag = 0x1d, module_tag = 0x1e, base_type_tag = 0x24, constant_tag = 0x27,
    enumerator_tag = 0x28, function_tag = 0x2e, variable_tag = 0x34, namespace_tag = 0x39,
};
// clang-format on

// Real scopes and chains of origins are far shorter. This ends a loop in a corrupt file.
constexpr unsigned most_steps_to_a_name = 200;

// An entry that may be indexed, or give its name to one that is.
struct NamedEntry {
    uint64_t offset;
    /// The offsets of the entry that it completes and of its scope, or 0.
    uint64_t origin, scope;
    std::string_view name;
    /// 0 if it is not indexed.
    uint8_t attributes;
    bool is_external;
};

bool has_scoped_names(const dwarf::Entry& root) {
    constexpr uint64_t c_languages[] = {0x01, 0x02, 0x0c, 0x1d, 0x2c, 0x3e};
    return std::ranges::count(c_languages, root.language.number) == 0;
}

// Functions and variables are static unless an entry on the way to their name says otherwise.
uint8_t attributes_of(const dwarf::Entry& entry, bool has_scopes) {
    uint8_t static_in_c = has_scopes ? 0 : IndexedName::is_static;
    switch (entry.declaration.number && !entry.location ? 0 : entry.tag) {
    case base_type_tag:
    case typedef_tag: return IndexedName::type | IndexedName::is_static;
    case class_tag:
    case structure_tag:
    case union_tag:
    case enumeration_tag: return IndexedName::type | static_in_c;
    case namespace_tag:
    case module_tag: return IndexedName::type;
    case enumerator_tag: return IndexedName::variable | static_in_c;
    case constant_tag:
    case variable_tag: return IndexedName::variable | IndexedName::is_static;
    case inlined_call_tag:
    case function_tag: return IndexedName::function | IndexedName::is_static;
    default: return 0;
    }
}

std::vector<NamedEntry> named_entries(dwarf::Unit& unit) {
    struct Scope {
        uint64_t offset = 0;
        bool is_in_function = false;
    };
    bool has_scopes = has_scoped_names(unit.root());
    std::vector<Scope> scopes(1);
    std::vector<NamedEntry> found;
    while (std::optional<dwarf::Entry> entry = unit.next()) {
        Scope scope = scopes.back();
        uint64_t tag = entry->tag;
        if (!tag && scopes.size() > 1)
            scopes.pop_back();
        bool is_function = tag == function_tag || tag == inlined_call_tag;
        uint8_t attributes = attributes_of(*entry, has_scopes);
        bool is_kept = (attributes || entry->declaration) && (is_function || !scope.is_in_function);
        std::string_view name = is_kept ? unit.text(entry->name) : "";
        if (tag == namespace_tag && name.empty())
            name = "(anonymous namespace)";
        if (is_kept)
            found.push_back({entry->offset, unit.reference(entry->origin), scope.offset, name, attributes,
                             entry->external.number != 0});
        bool is_scope = is_kept && has_scopes && !is_function && (!name.empty() || entry->origin) &&
                        (tag != enumeration_tag || entry->enum_class.number);
        if (entry->has_children)
            scopes.push_back({is_scope ? entry->offset : scope.offset, scope.is_in_function || is_function});
    }
    return found;
}

// The number of the unit of `.debug_info` that holds an offset.
size_t unit_at(const std::deque<IndexedUnit>& units, uint64_t offset) {
    return std::ranges::partition_point(units,
                                        [&](const IndexedUnit& one) {
                                            return !one.unit.is_in_types && one.unit.offset + one.unit.size <= offset;
                                        }) -
           units.begin();
}

class NameFinder {
public:
    explicit NameFinder(std::deque<IndexedUnit>& units) : units_(units), entries_(units.size()) {}

    void read_tree(size_t number) {
        if (units_[number].names.empty())
            entries_[number] = named_entries(units_[number].unit);
    }

    void add_names(size_t number) {
        std::string text;
        for (const NamedEntry& entry : entries_[number]) {
            text.clear();
            bool is_external = false;
            if (entry.attributes && spell(number, entry, text, is_external, 0))
                units_[number].names.push_back(
                    {units_[number].text.copy(text),
                     uint8_t(entry.attributes & ~(is_external ? IndexedName::is_static : 0))});
        }
    }

private:
    // After link-time optimisation, a function's name is in another unit than its code.
    const NamedEntry* find(size_t& number, uint64_t offset) const {
        if (!units_[number].unit.is_in_types)
            number = unit_at(units_, offset);
        if (number == units_.size())
            return nullptr;
        auto found = std::ranges::lower_bound(entries_[number], offset, {}, &NamedEntry::offset);
        return found != entries_[number].end() && found->offset == offset ? &*found : nullptr;
    }

    bool spell(size_t number, const NamedEntry& entry, std::string& text, bool& is_external, unsigned steps) const {
        is_external |= entry.is_external;
        if (uint64_t next = entry.origin ? entry.origin : entry.scope) {
            const NamedEntry* other = steps < most_steps_to_a_name ? find(number, next) : nullptr;
            if (other && entry.origin)
                return spell(number, *other, text, is_external, steps + 1);
            if (other && spell(number, *other, text, is_external, steps + 1))
                text += "::";
        }
        text += entry.name;
        return !entry.name.empty();
    }

    std::deque<IndexedUnit>& units_;
    std::vector<std::vector<NamedEntry>> entries_;
};

// gdb fails to parse some names with operators or lambdas, and keeps those as they are. So they get both spellings.
void respell_templates(IndexedUnit& one) {
    for (size_t i = one.names.size(); i--;) {
        std::string_view given = one.names[i].text;
        std::string canonical = given.find('<') == given.npos ? "" : canonical_name(given);
        if (canonical.empty() || canonical == given)
            continue;
        if (given.find("operator") != given.npos || given.find("<lambda") != given.npos)
            one.names.push_back(one.names[i]);
        one.names[i].text = one.text.copy(canonical);
    }
}

} // namespace

void find_names(Workers& workers, const dwarf::Sections& sections, std::deque<IndexedUnit>& units) {
    std::vector<std::vector<dwarf::Block>> lists(units.size() + 1);
    for (dwarf::Bytes section : {sections.public_names, sections.public_types}) {
        for (ByteReader rest(section); !rest.at_end();) {
            dwarf::Block list(rest);
            list.contents.take(2);
            size_t number = unit_at(units, list.contents.number(list.offset_size));
            list.contents.take(list.offset_size);
            lists[number].push_back(list);
        }
    }
    NameFinder finder(units);
    workers.run(units.size(), [&](size_t number) {
        for (dwarf::Block& list : lists[number]) {
            while (list.contents.number(list.offset_size)) {
                uint8_t attributes = list.contents.number(1);
                units[number].names.push_back({list.contents.string(), attributes});
            }
        }
        finder.read_tree(number);
    });
    workers.run(units.size(), [&](size_t number) {
        finder.add_names(number);
        respell_templates(units[number]);
    });
}

} // namespace tenon::linker
