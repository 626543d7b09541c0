// The macros by name, in any letter case.
//
// A line that the cache remembers as an instruction depends on there being no macro of its first word. Hand-written
// code defines macros all the time, so the table notes which names it has been asked for, and makes the cache forget
// only when it gets one of those.
#pragma once

#include "assembler/recording.h"
#include "dialect/gnu/macro.h"
#include "support/name_table.h"

#include <bitset>

namespace tenon::gnu {

class MacroTable {
public:
    explicit MacroTable(Recorder line) : line_(line) {}

    /// While this holds, there is no need to call `find`.
    bool empty() const { return !is_asked_; }
    /// From now on `empty` is false.
    void take_all_names() { line_.edit(is_asked_) = true; }

    /// Null if there is none. The name is in padded text. A macro lasts as long as the table, even if it is purged.
    Macro* find(std::string_view name) {
        size_t bit = bit_of(PackedName::in_text(name));
        Macro** slot = defined_[bit] ? by_name_.find(in_lower_case(name)) : nullptr;
        if (slot && *slot)
            return *slot;
        missed_[bit] = true;
        return nullptr;
    }

    /// Its name must be new.
    void add(Macro macro) {
        size_t bit = bit_of(PackedName(macro.name));
        if (empty() || missed_[bit]) {
            take_all_names();
            missed_.reset();
        }
        defined_[bit] = true;
        std::string_view name = in_lower_case(macro.name);
        Macro** slot = by_name_.find(name);
        *(slot ? slot : &by_name_[names_.copy(name)]) =
            macros_.emplace_back(std::make_unique<Macro>(std::move(macro))).get();
    }

    /// Where the macro of this name is kept, to look at it or to purge it. Null if there is none.
    Macro** slot_of(std::string_view name) {
        Macro** slot = by_name_.find(in_lower_case(name));
        return slot && *slot ? slot : nullptr;
    }

private:
    static constexpr size_t bit_count = 1 << 12;

    static size_t bit_of(PackedName name) { return name.hash() % bit_count; }
    std::string_view in_lower_case(std::string_view name) {
        return std::ranges::all_of(name, [](char c) { return c == to_lower(c); })
                   ? name
                   : std::string_view(lowered_ = to_lower(name));
    }

    Recorder line_;
    bool is_asked_ = false;
    NameMap<Macro*> by_name_;
    std::vector<std::unique_ptr<Macro>> macros_;
    /// By the hash of a name.
    std::bitset<bit_count> defined_, missed_;
    Arena names_;
    std::string lowered_;
};

} // namespace tenon::gnu
