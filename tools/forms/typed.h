// The tables behind the typed layer's functions. include/tenon/detail/typed.h has their shape.
#pragma once

#include "table.h"

#include <cstring>
#include <set>

namespace tenon::tools {

class TypedRows {
public:
    /// The first `size` bytes of a form, and zeros for its padding.
    template <typename Form>
    static std::string letters_of(const Form& form, size_t size = sizeof(Form)) {
        unsigned char bytes[sizeof form] = {};
        std::memcpy(bytes, &form, size);
        std::string letters;
        for (unsigned char byte : bytes)
            letters += {char('a' + byte / 16), char('a' + byte % 16)};
        return letters;
    }

    /// Gives the row's number.
    size_t add_row(const std::string& name, const std::string& letters, size_t mnemonic, unsigned suffix = 0) {
        return rows_.add(braced('"' + name + "\",\"" + letters + "\"," + listed(letters.size(), mnemonic, suffix)));
    }
    /// A name that is there already keeps its meaning.
    void add_function(const std::string& name, size_t row, unsigned condition = 0) {
        if (taken_.insert(identifier(name)).second)
            names_ += " \\\n    FUNCTION(" + identifier(name) + ", " + std::to_string(row) + ", " +
                      std::to_string(condition) + ")";
    }
    /// One that takes its condition as an argument.
    void add_conditional(const std::string& name, size_t row) {
        names_ += " \\\n    CONDITIONAL(" + identifier(name) + ", " + std::to_string(row) + ")";
    }

    /// A public header, with `tables` before the rows.
    std::string header(const std::string& includes, const std::string& space, const std::string& tables,
                       const std::string& macro) const {
        return "#pragma once\n\n" + includes + "\nnamespace tenon::" + space + "::planning {\n\n" + tables +
               array("inline constexpr detail::TypedRow rows", rows_.text()) + "\n}\n\n#define " + macro +
               "(FUNCTION, CONDITIONAL)" + names_ + "\n";
    }

private:
    Pool rows_;
    std::string names_;
    std::set<std::string> taken_;
};

} // namespace tenon::tools
