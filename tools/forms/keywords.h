// The rows `keyword`, which give names to numbers, and `public`.
#pragma once

#include "features.h"

#include <optional>

namespace tenon::tools {

class Keywords {
public:
    /// `words` are the row's last column, and its defaults.
    void add(const Row& row, const std::vector<std::string>& words, Features& features);
    /// Of any set.
    std::optional<uint32_t> number_of(const std::string& name) const;

    /// For the public header: an enum for each set that a `public` row names, and its overload of `keyword`.
    std::string public_enums(const std::vector<Row>& rows) const;
    std::string declarations() const;
    std::string definitions() const;

private:
    struct Entry {
        std::string name;
        uint32_t number;
        size_t needs;
        std::string traits;
    };

    std::map<std::string, std::vector<Entry>> sets_;
};

} // namespace tenon::tools
