// What `^` gives. Variables do not live in BASIC's memory, so the address of one is that of a mirror.
#pragma once

#include "basic/language/code.h"

namespace tenon::basic {

class Pointers {
public:
    explicit Pointers(Memory& memory) : memory_(memory) {}

    int64_t address_of(const Place& place);
    /// Of a string variable's characters, which a zero follows.
    int64_t address_of_text(Variable& string);
    /// Of a word that holds its own address.
    int64_t address_of(Routine& routine);
    /// Null if `^` did not give this address.
    const Routine* routine_at(int64_t address) const;
    void reset();

private:
    /// What `!^a()` is.
    size_t number_of(const std::shared_ptr<Array>& array);
    Mirror mirror_of(Variable& variable);
    int64_t address_of_elements(const std::shared_ptr<Array>& array);

    Memory& memory_;
    std::map<const Variable*, Area*> variables_, texts_;
    struct Elements {
        std::weak_ptr<Array> array;
        Area* area;
    };
    std::deque<Elements> arrays_;
    std::map<const Array*, size_t> array_numbers_;
    std::vector<std::shared_ptr<Array>> numbered_arrays_;
    std::map<int64_t, const Routine*> routines_;
};

/// Makes a structure variable stand for the bytes at another address, as a pointer does.
void move_structure(Variable& structure, int64_t address, const Layout* layout = nullptr);

} // namespace tenon::basic
