// Turns src/target/aarch64/forms/*.txt into the tables that src/target/aarch64/form.h describes.
#include "aarch64_notation.h"

#include <set>

namespace tenon::aarch64 {
namespace {

using namespace tools;
using std::to_string;

constexpr std::string_view hazard_names[] = {
    "", "write_back", "load_pair", "load_pair_write_back", "store_status", "distinct", "reads", "writes"};

uint32_t hex(std::string_view text) { return static_cast<uint32_t>(std::stoul(std::string(text), nullptr, 16)); }

struct Entry {
    std::string mnemonic;
    uint32_t bits = 0;
    std::string needs;
    int hazard = 0;
    std::vector<Spelling> operands = {};
};

struct KeywordEntry {
    int set;
    std::string name;
    unsigned number;
    std::string needs;
    unsigned traits;
};

class AArch64Generator {
public:
    explicit AArch64Generator(const std::vector<Row>& rows) {
        for (const Row& row : rows)
            if (row[0].starts_with('$'))
                macros_[row.columns[0].substr(1)] = row;
        std::string file, needs;
        for (const Row& row : rows) {
            if (row.file != file || row[0] == "needs")
                needs = row[0] == "needs" ? row[1] : "";
            file = row.file;
            if (row[0].starts_with('%'))
                add_keywords(row, needs);
            else if (row[0] != "needs" && !row[0].starts_with('$'))
                add_row(row, needs);
        }
        for (auto& [name, number] : mnemonics_)
            number = mnemonic_count_++;
    }

    Outputs outputs() {
        return {{"aarch64/forms.inc", forms() + names() + keyword_tables()}, {"tenon/aarch64_mnemonics.h", header()}};
    }

private:
    // A macro has one text, or one for each size of element.
    std::string macro(const Row& row, const std::string& name, Variant variant) const {
        auto found = macros_.find(name);
        if (found == macros_.end())
            row.fail("$" + name + " is not defined");
        return std::string(found->second[found->second.columns.size() == 2 ? 1 : 1 + variant.size]);
    }

    std::string expanded(const Row& row, std::string text, Variant variant) const {
        for (size_t at = 0; (at = text.find('$')) != text.npos;) {
            size_t end = std::min(text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789", at + 1), text.size());
            text.replace(at, end - at, macro(row, text.substr(at + 1, end - at - 1), variant));
        }
        return text;
    }

    void add_row(const Row& row, const std::string& section_needs) {
        Entry common{row.columns[0], hex(row[2]), section_needs};
        for (const std::string& word : split(row[4], ' ')) {
            if (int hazard = index_in(hazard_names, word); hazard > 0)
                common.hazard = hazard;
            else
                common.needs += " " + word;
        }
        std::vector<std::string> words = split(row[3].empty() ? "d none" : row[3], ' ');
        std::string vectors = words[0][0] == 'v' ? words[0] : "";
        std::string letters = words.at(!vectors.empty());
        bool general = letters[0] == 'w' || letters[0] == 'x';
        std::string scheme = words.size() > 1u + !vectors.empty() ? words.back() : general ? "sf" : "size";
        for (char letter : letters) {
            auto size = static_cast<unsigned>(std::string_view(general ? "  wx" : "bhsdq").find(letter));
            for (bool full : {false, true})
                if (full || (!vectors.empty() && (size < 3 || vectors != "v")))
                    add_variant(row, common, {size, full}, vectors, scheme);
        }
    }

    void add_variant(const Row& row, Entry entry, Variant variant, const std::string& vectors,
                     const std::string& scheme) {
        std::vector<std::string> change = split(macro(row, scheme, variant), '+');
        if (change.empty())
            row.fail("$" + scheme + " lacks one of the sizes");
        entry.bits ^= hex(change[0]) ^ (!vectors.empty() && variant.full) << 30;
        if (change.size() > 1)
            entry.needs += " " + change[1];
        entry.mnemonic = expanded(row, entry.mnemonic, variant);
        if (vectors == "v2" && variant.full)
            entry.mnemonic += '2';

        Notation notation(row, variant);
        std::vector<Entry> growing = {entry};
        for (std::string operand : split(expanded(row, std::string(row[1]), variant), ',')) {
            if (size_t mark = operand.find('?'); mark != operand.npos && !operand.starts_with('[')) {
                for (Entry shorter : growing) {
                    shorter.bits |= hex("0" + operand.substr(mark + 1));
                    add_entry(shorter);
                }
                operand.resize(mark);
            }
            std::vector<Entry> longer;
            for (const Spelling& spelling : notation.read(operand))
                for (Entry next : growing) {
                    next.operands.push_back(spelling);
                    next.bits |= spelling.bits;
                    longer.push_back(next);
                }
            growing = longer;
        }
        for (const Entry& complete : growing)
            add_entry(complete);
    }

    void add_entry(const Entry& entry) {
        uint64_t classes = 0;
        for (unsigned i = 0; i < entry.operands.size(); ++i)
            classes = key_with(classes, i, class_of(entry.operands[i].sample));
        auto [group, is_new] = group_index_.emplace(std::pair(entry.mnemonic, classes), groups_.size());
        if (is_new)
            groups_.emplace_back(classes, std::vector<Entry>());
        groups_[group->second].second.push_back(entry);
        mnemonics_[entry.mnemonic];
        for (unsigned i = 0; i < entry.operands.size(); ++i) {
            uint16_t &all = syntax_[entry.mnemonic].at(i),
                     more = syntax_of(entry.operands[i].sample) | entry.operands[i].syntax;
            all |= all & syntax_keyword_set ? more & ~syntax_keyword_set : more;
        }
    }

    static uint16_t syntax_of(const Operand& sample) {
        switch (sample.kind) {
        case OperandKind::reg:
            return bank_of(sample.reg) >= Bank::z && !sample.shape ? syntax_register | syntax_bare_sve_register
                                                                   : syntax_register;
        case OperandKind::immediate: return syntax_number;
        case OperandKind::real: return syntax_real;
        case OperandKind::memory: return syntax_address;
        case OperandKind::shift: return syntax_shift;
        case OperandKind::condition: return syntax_condition;
        case OperandKind::keyword: return sample.shape;
        default: return 0;
        }
    }

    // `%set  first  names  traits`. The number goes up by one for each name, and `.` skips one.
    void add_keywords(const Row& row, std::string needs) {
        constexpr std::string_view trait_names[] = {"read_only", "write_only", "with_register",
                                                    "alone",     "one_bit",    "four_bits"};
        constexpr unsigned widths[] = {2, 3, 4, 4, 3};
        int set = index_in(keyword_set_names, row[0].substr(1));
        if (set < 0)
            row.fail("there is no such set of keywords");
        std::vector<std::string> start = split(row[1], '+'), parts = split(start[0], '.');
        unsigned number = 0, traits = 0, step = start.size() > 1 ? std::stoi(start[1]) : 1;
        for (size_t i = 0; i < parts.size(); ++i)
            number = number << widths[std::size(widths) - parts.size() + i] | std::stoi(parts[i]);
        for (const std::string& word : split(row[3], ' ')) {
            if (int trait = index_in(trait_names, word); trait >= 0)
                traits |= 1 << trait;
            else
                needs += " " + word;
        }
        for (const std::string& family : split(row[2], ' '))
            for (const std::string& name : members(family)) {
                if (name != ".")
                    keywords_.push_back({set, name, number, needs, traits});
                number += step;
            }
    }

    // `a(0-2)b` is `a0b a1b a2b`.
    static std::vector<std::string> members(const std::string& family) {
        size_t open = family.find('('), dash = family.find('-'), close = family.find(')');
        if (open == family.npos)
            return {family};
        std::vector<std::string> names;
        for (int i = std::stoi(family.substr(open + 1)); i <= std::stoi(family.substr(dash + 1)); ++i)
            names.push_back(family.substr(0, open) + to_string(i) + family.substr(close + 1));
        return names;
    }

    static std::string feature_mask(const std::string& needs) {
        std::string mask;
        for (const std::string& name : words_of(needs))
            mask += (mask.empty() ? "feature::" : "|feature::") + name;
        return mask.empty() ? "0" : mask;
    }

    static std::string text_of(const Field& field) {
        std::string runs;
        for (Field::Run run : field.runs)
            runs += braced(listed(run.at, run.width));
        return braced("Codec" + braced(listed(static_cast<int>(field.codec))) + listed(field.detail) + braced(runs) +
                      listed(field.spread, field.low, field.high, field.bias, field.step, field.reversed,
                             field.rotation, field.mask, field.allowed));
    }

    static int place_of(const Field& field) {
        bool is_plain = field.codec == Codec::reg && std::countr_one(field.allowed) >= zero_register;
        return is_plain && std::has_single_bit(field.spread) ? std::countr_zero(field.spread) : Form::no_place;
    }

    static std::string form_text(uint64_t key, const Entry& entry, Pool& fields) {
        std::string places, indexes;
        for (size_t i = 0; i < entry.operands.size(); ++i) {
            places += i < std::size(Form().places) ? listed(place_of(entry.operands[i].field)) : "";
            indexes += listed(fields.add(text_of(entry.operands[i].field)));
        }
        return braced(listed(key) + feature_mask(entry.needs) + "," + listed(entry.bits) + braced(places) +
                      braced(indexes) + "Hazard" + braced(listed(entry.hazard)));
    }

    std::string forms() const {
        const std::string empty_form = "{~0ull},\n";
        std::string forms = empty_form;
        Pool fields;
        std::vector<size_t> slots(1 << form_slot_bits);
        size_t count = 1;
        for (const auto& [classes, entries] : groups_) {
            uint64_t key = classes | mnemonics_.at(entries[0].mnemonic);
            size_t slot = slot_of_key(key);
            while (slots[slot % slots.size()])
                ++slot;
            slots[slot % slots.size()] = count;
            count += entries.size();
            for (const Entry& entry : entries)
                forms += form_text(key, entry, fields) + "\n";
        }
        return array("alignas(32) constexpr Field field_table", fields.text()) +
               array("constexpr Form form_table", forms + empty_form) +
               array("constexpr uint16_t form_slots", listed_all(slots));
    }

    std::string name_row(const std::string& name, const std::string& mnemonic, unsigned condition) {
        return braced(quoted(name) + listed(mnemonics_[mnemonic], condition) + braced(listed_all(syntax_[mnemonic]))) +
               "\n";
    }

    std::string names() {
        std::string text;
        for (const auto& [name, number] : mnemonics_)
            text += name_row(name, name, 0);
        for (const ConditionName& condition : condition_names) {
            std::string suffix(condition.name);
            text += name_row("b." + suffix, "b.cond", condition.number);
            text += name_row("bc." + suffix, "bc.cond", condition.number);
            if (suffix.size() == 2 && suffix != "ul" && condition.number < static_cast<int>(Condition::al))
                text += name_row("b" + suffix, "b.cond", condition.number);
        }
        return array("constexpr MnemonicName mnemonic_names", text);
    }

    std::string keyword_tables() const {
        std::vector<KeywordEntry> sorted = keywords_;
        std::sort(sorted.begin(), sorted.end(), [](const KeywordEntry& a, const KeywordEntry& b) {
            return std::tie(a.set, a.name) < std::tie(b.set, b.name);
        });
        std::set<std::array<size_t, 3>> by_number;
        std::string rows, order, starts;
        for (const KeywordEntry& entry : sorted) {
            by_number.insert({static_cast<size_t>(entry.set), entry.number, by_number.size()});
            rows += braced(quoted(entry.name) + feature_mask(entry.needs) + ",KeywordSet" + braced(listed(entry.set)) +
                           listed(entry.traits, entry.number)) +
                    "\n";
        }
        for (const auto& entry : by_number)
            order += listed(entry[2]);
        for (size_t set = 0; set <= std::size(keyword_set_names); ++set)
            starts += listed(std::distance(by_number.begin(), by_number.lower_bound({set, 0, 0})));
        return array("constexpr Keyword keyword_table", rows) + array("constexpr uint16_t keywords_by_number", order) +
               array("constexpr uint16_t keyword_set_starts", starts);
    }

    static std::string type_name(std::string_view set) {
        std::string name;
        for (const std::string& word : split(set, '_'))
            name += static_cast<char>(word[0] - 'a' + 'A') + word.substr(1);
        return name;
    }

    std::string header() const {
        std::vector<std::string> names;
        for (const auto& [name, number] : mnemonics_)
            names.push_back(name);
        std::string text = "inline constexpr unsigned mnemonic_count = " + to_string(mnemonic_count_) + ";\n";
        for (size_t set = 1; set < std::size(keyword_set_names); ++set) {
            std::string name(keyword_set_names[set]), type = type_name(name);
            text += "\nenum class " + type + " : uint16_t {\n";
            for (const KeywordEntry& entry : keywords_)
                if (entry.set == static_cast<int>(set))
                    text += "    " + entry.name + " = " + to_string(entry.number) + ",\n";
            text += "};\nconstexpr Operand keyword(" + type + " name) { return keyword(KeywordSet::" + name +
                    ", static_cast<unsigned>(name)); }\n";
        }
        return mnemonics_header("aarch64", names, text, "\"tenon/aarch64_operands.h\"");
    }

    std::map<std::string, Row> macros_;
    std::map<std::string, unsigned> mnemonics_;
    unsigned mnemonic_count_ = 0;
    std::map<std::string, std::array<uint16_t, Instruction::max_operands>> syntax_;
    /// The forms of each key, in the order of the files.
    std::vector<std::pair<uint64_t, std::vector<Entry>>> groups_;
    std::map<std::pair<std::string, uint64_t>, size_t> group_index_;
    std::vector<KeywordEntry> keywords_;
};

} // namespace
} // namespace tenon::aarch64

int main(int argc, char** argv) {
    return tenon::tools::run_generator(argc, argv, [](const std::vector<tenon::tools::Row>& rows) {
        return tenon::aarch64::AArch64Generator(rows).outputs();
    });
}
