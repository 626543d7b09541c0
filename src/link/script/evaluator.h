// Evaluates a script's expressions during one pass of layout. What lies ahead still has the values of the pass
// before, so faults are only collected: they count if they are still there once nothing moves.
#pragma once

#include "link/context.h"

namespace tenon::linker {

struct ScriptValue {
    /// Inside an output section, a plain number is an offset from its start.
    enum class Kind : uint8_t { number, absolute, relative };

    /// For a relative value too, this is the whole address.
    uint64_t value = 0;
    Kind kind = Kind::number;
    OutputSection* section = nullptr;
};

/// The part of the data that the loader makes read-only. Its size is known from the pass before.
struct RelroSpan {
    uint64_t start = 0, size = 0, alignment = 1;
    bool open = false;
};

class Evaluator {
public:
    Evaluator(Link& link, RelroSpan earlier_relro) : link_(link), earlier_relro_(earlier_relro) {}

    ScriptValue evaluate(const Expression& expression);
    uint64_t number(const Expression* expression, uint64_t otherwise) {
        return expression ? evaluate(*expression).value : otherwise;
    }
    /// The address that an assignment means here.
    ScriptValue address(const Expression& expression, bool numbers_are_offsets);
    void assign(Symbol& symbol, const Expression& expression);
    void fault(Error error) { faults.push_back(std::move(error)); }

    uint64_t dot = 0;
    /// The section that is being laid out, if any, and the last one that was.
    OutputSection *current = nullptr, *previous = nullptr;
    RelroSpan relro;
    bool read_size_of_headers = false;
    std::vector<Error> faults;

private:
    ScriptValue symbol_value(const Expression& expression);
    ScriptValue section_property(const Expression& expression);
    ScriptValue arithmetic(const Expression& expression);
    uint64_t operate(const Expression& expression, uint64_t left, uint64_t right);
    uint64_t start_data_segment(uint64_t page_size);
    uint64_t end_relro(uint64_t end);
    /// The symbol as it is at this point of the script. Null if only a later assignment defines it.
    const Symbol* before_script(const Symbol* symbol) const;
    ScriptValue at_dot(uint64_t value) const;

    Link& link_;
    RelroSpan earlier_relro_;
    NameMap<bool> assigned_;
};

MemoryRegion* find_region(Link& link, std::string_view name);

} // namespace tenon::linker
