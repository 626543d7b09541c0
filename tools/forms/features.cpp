#include "features.h"

namespace tenon::tools {

Features::Features(const std::vector<Row>& rows) {
    std::string kind = "extension";
    for (const Row& row : rows) {
        if (row[0] == "kind")
            kind = row[1];
        if (row[0] != "feature")
            continue;
        if (count_ == Set().size() || find(row.columns.at(1)).any())
            row.fail("this feature is one too many, or has a row already");
        entries_.push_back({&row, kind, row.columns[1], 2, Set().set(count_++)});
    }
    for (const Row& row : rows)
        if (row[0] == "bundle")
            entries_.push_back({&row, row.columns.at(1), row.columns.at(2), 3});
    for (Entry& entry : entries_)
        resolve(entry);
    index_of_needs({});
}

Features::Set Features::find(const std::string& name) const {
    int index = index_named(entries_, name);
    return index >= 0 && size_t(index) < count_ ? entries_[index].own : Set();
}

// A plain name is a feature if there is one, and otherwise the first bundle of that name. `kind:name` is exact.
Features::Entry& Features::named(const Row& row, const std::string& name, const Entry& user) {
    for (Entry& entry : entries_)
        if (&entry != &user && (entry.name == name || entry.kind + ":" + entry.name == name))
            return entry;
    row.fail("there is no feature or bundle `" + name + "`");
}

void Features::resolve(Entry& entry) {
    if (entry.state == Entry::visiting)
        entry.row->fail("`" + entry.name + "` implies itself");
    if (std::exchange(entry.state, Entry::visiting) == Entry::fresh) {
        bool is_bundle = entry.own.none();
        entry.all = entry.required = entry.own;
        for (const std::string& word : words_of((*entry.row)[entry.column])) {
            if (entry.details.take(word))
                continue;
            bool removes = word[0] == '-', brings = word[0] == '+';
            Entry& other = named(*entry.row, word.substr(removes || brings), entry);
            resolve(other);
            entry.all = removes ? entry.all & ~other.own : entry.all | other.all;
            if (!brings)
                entry.required |= other.required;
            if (is_bundle)
                entry.own = removes ? entry.own & ~other.own : entry.own | other.own;
        }
    }
    entry.state = Entry::done;
}

std::string Features::text_of(const Set& set) {
    std::string words;
    for (Set rest = set; rest.any(); rest >>= 64)
        words += (words.empty() ? "" : ",") + std::to_string((rest & Set(UINT64_MAX)).to_ullong()) + "u";
    return "isa::FeatureSet(" + words + ")";
}

std::string Features::declarations() const {
    std::string text;
    Set every;
    for (size_t i = 0; i < entries_.size(); ++i) {
        const Entry& entry = entries_[i];
        every |= entry.own;
        text += "namespace " + (i < count_ ? "feature" : identifier(entry.kind) + "s") + " { inline constexpr auto " +
                identifier(entry.name) + " = " + text_of(i < count_ ? entry.own : entry.all) + "; }\n";
    }
    return text + "inline constexpr auto every_feature = " + text_of(every) + ";\n" +
           "extern const isa::FeatureTable feature_table;\n"
           "/// By a row's index in the table.\nextern const FeatureDetails feature_details[];\n"
           "/// What forms and keywords need, by their index.\nextern const isa::FeatureSet needed_features[];\n";
}

std::string Features::definitions() const {
    std::string rows, details;
    for (const Entry& entry : entries_) {
        rows += braced(quoted(entry.kind) + quoted(entry.name) + text_of(entry.own) + "," + text_of(entry.all) + "," +
                       quoted(std::string((*entry.row)[entry.column + 1])) +
                       quoted(std::string((*entry.row)[entry.column + 2])) + text_of(entry.all & ~entry.required)) +
                "\n";
        details += entry.details.text("FeatureDetails") + ",\n";
    }
    return array("constexpr isa::FeatureRow feature_rows", rows) +
           "constexpr isa::FeatureTable feature_table(feature_rows, " + std::to_string(count_) + ");\n" +
           array("constexpr FeatureDetails feature_details", details) +
           array("constexpr isa::FeatureSet needed_features", needs_.text());
}

} // namespace tenon::tools
