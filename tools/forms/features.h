// The rows `feature`, `bundle` and `kind`.
#pragma once

#include "details.h"

#include <bitset>

namespace tenon::tools {

class Features {
public:
    using Set = std::bitset<256>;

    explicit Features(const std::vector<Row>& rows);

    static bool takes(const Row& row) { return row[0] == "feature" || row[0] == "bundle" || row[0] == "kind"; }
    /// Empty if there is no such feature.
    Set find(const std::string& name) const;
    /// Gives each distinct set that something needs its index in `needs`. The empty one has 0.
    size_t index_of_needs(const Set& set) { return needs_.add(text_of(set) + ","); }

    std::string declarations() const;
    std::string definitions() const;

private:
    struct Entry {
        const Row* row;
        std::string kind, name;
        /// The column that names what it implies. The description and the advice follow.
        size_t column;
        Set own, all;
        /// `all`, less what only comes with it.
        Set required;
        Details details;
        enum { fresh, visiting, done } state = fresh;
    };

    static std::string text_of(const Set& set);
    void resolve(Entry& entry);
    Entry& named(const Row& row, const std::string& name, const Entry& user);

    /// The single features come first.
    std::vector<Entry> entries_;
    size_t count_ = 0;
    Pool needs_;
};

} // namespace tenon::tools
