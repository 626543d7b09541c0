// Evaluates a script's expressions during one pass of layout. What lies ahead still has the values of the pass
// before, so faults are only collected: they count if they are still there once nothing moves.
#pragma once

#include "link/context.h"

namespace tenon::linker {

struct ScriptValue {
    /// Arithmetic works on a relative value's offset in its section. A number that is assigned inside an output section
    /// is an offset from its start.
    enum class Kind : uint8_t { number, absolute, relative };

    /// For a relative value too, this is the whole address.
    uint64_t value = 0;
    Kind kind = Kind::number;
    /// An absolute value has one if it comes from `.`, so that its symbol is listed with the section before it.
    OutputSection* section = nullptr;

    uint64_t base() const { return kind == Kind::relative && section ? section->address : 0; }
};

/// The part of the data that the loader makes read-only.
struct RelroSpan {
    uint64_t start = 0, size = 0, alignment = 1;
    bool open = false;
    /// An option gave one of its sections an address, so they cannot be protected as one.
    bool is_scattered = false;
};

/// What a pass leaves to the next.
struct Hindsight {
    RelroSpan relro;
    /// The script's symbols. Unlike their `Symbol`, these lack the bit that marks a Thumb function.
    NameMap<ScriptValue> values;
};

class Evaluator {
public:
    Evaluator(Link& link, Hindsight earlier) : link_(link), earlier_(std::move(earlier)) {}

    ScriptValue evaluate(const Expression& expression);
    uint64_t number(const Expression* expression, uint64_t otherwise) {
        return expression ? evaluate(*expression).value : otherwise;
    }
    /// The address that an assignment means here.
    ScriptValue address(const Expression& expression);
    void assign(Symbol& symbol, const Expression& expression);
    /// Regions come before all else, but see the constants that the whole script and the command line define.
    void measure_regions();
    void fault(Error error) { faults.push_back(std::move(error)); }
    Hindsight hindsight() && { return {relro, std::move(assigned_)}; }

    uint64_t dot = 0;
    /// The section that is being laid out, if any, and the last one that was.
    OutputSection *current = nullptr, *previous = nullptr;
    /// The commands after the one that is being run.
    std::span<const Command> ahead;
    RelroSpan relro;
    bool read_size_of_headers = false;
    std::vector<Error> faults;

private:
    ScriptValue symbol_value(const Expression& expression);
    ScriptValue section_property(const Expression& expression);
    ScriptValue arithmetic(const Expression& expression);
    ScriptValue constant(uint64_t value) const;
    ScriptValue at_dot(uint64_t value) const;
    bool is_defined(std::string_view name) const;
    bool has_mode_bit(const Symbol& symbol) const;
    uint64_t start_data_segment(uint64_t page_size);
    uint64_t end_relro(uint64_t end);
    /// The definition that an input gives, whether or not the script replaces it.
    const Symbol* from_input(std::string_view name) const;

    Link& link_;
    Hindsight earlier_;
    NameMap<ScriptValue> assigned_;
    bool is_measuring_regions_ = false;
    /// The symbols that the value of the current assignment comes from: how many, and the last.
    size_t source_count_ = 0;
    const Symbol* source_ = nullptr;
};

MemoryRegion* find_region(Link& link, std::string_view name);

/// The branch that `a ? b : c` takes, if that is known before layout. Otherwise null.
const Expression* known_branch(Link& link, const Expression& choice);

} // namespace tenon::linker
