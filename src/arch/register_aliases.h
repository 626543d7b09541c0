// The names that `.req` gives to registers.
#pragma once

#include "support/arena.h"
#include "support/name_map.h"
#include "support/text.h"

#include <optional>

namespace tenon {

/// An alias is known as it was written, and in all lower and all upper case.
template <typename Meaning>
class RegisterAliases {
public:
    bool empty() const { return meanings_.empty(); }
    const Meaning* find(std::string_view name) const {
        const std::optional<Meaning>* meaning = empty() ? nullptr : meanings_.find(name);
        return meaning && *meaning ? &**meaning : nullptr;
    }

    void set(std::string_view name, const std::optional<Meaning>& meaning) {
        for (const std::string& spelling : {std::string(name), to_upper(name), to_lower(name)}) {
            std::optional<Meaning>* known = meanings_.find(spelling);
            (known ? *known : meanings_[names_.copy(spelling)]) = meaning;
        }
    }
    void drop(std::string_view name) { set(name, std::nullopt); }

private:
    NameMap<std::optional<Meaning>> meanings_;
    Arena names_;
};

} // namespace tenon
