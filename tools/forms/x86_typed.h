// Makes tenon/x86_typed.h: the forms and names that Intel syntax has in 64-bit mode.
#pragma once

#include "typed.h"
#include "x86_rows.h"

namespace tenon::x86 {

class TypedTables {
public:
    /// Takes a form of the mnemonic whose names come next. `is_usual` is whether it serves where nothing gives a size.
    void add_form(const Entry& entry, Form completed, bool is_usual);
    void add_name(const string& mnemonic, size_t number, const string& name, unsigned condition, unsigned suffix);
    void end_mnemonic() { forms_.clear(); }

    string header() const;

private:
    struct Kept {
        string letters;
        uint16_t suffixes;
        bool has_operands;
    };

    std::vector<Kept> forms_;
    Pool types_;
    TypedRows rows_;
    string last_conditional_;
};

} // namespace tenon::x86
