// Constants for `l32r`, which only reaches backwards. So a literal goes into a section of its own that the linker puts
// before the code, or into a pool at an earlier place in the code, which grows as the source goes on.
#pragma once

#include "assembler/core.h"

#include <map>
#include <tuple>

namespace tenon::xtensa {

class LiteralPools {
public:
    explicit LiteralPools(AssemblerCore& assembler);

    /// Where literals go: a section, or else a pool.
    struct Home {
        SectionId section = 0;
        uint32_t pool = 0;
    };

    /// `.literal_position`: starts a pool that nothing runs into.
    void mark_position();
    /// `.literal`: makes `name` the place of these words.
    void define(SymbolId name, std::span<const Value> words, Location location, bool reachable);
    /// The place of a literal for the instruction that comes next. Equal literals share a place, except that
    /// `tenon as` leaves that to the linker, as GNU as does.
    Value find_or_add(Value value, Location location);
    /// The same in two steps, for when it is known only later whether the literal is needed. Not with passes.
    Home home(bool reachable = true);
    Value find_or_add(Home home, Value value, Location location);

    bool holds_literals(SectionId section) const;
    uint64_t pool_size(const Item& item, const Reach& reach) const;
    void emit_pool(const Item& item);

    bool in_text;
    /// From `.begin literal_prefix`: stands for the current section's name.
    std::string_view prefix;

private:
    struct Word {
        Value value;
        Location location;
    };
    struct Pool {
        /// From the pool's end backwards, so that a new word moves no other.
        std::vector<Word> words;
        SectionId section = 0;
        Position start;
        Value end;
        /// Code runs into it, so it starts with a jump.
        bool skipped = false;
    };

    SectionId literal_section();
    Home open_pool(bool skipped, std::vector<Word> words = {});
    Value add(Home home, std::span<const Value> words, Location location, SymbolId name = 0);

    AssemblerCore& as_;
    std::vector<Pool> pools_;
    std::map<StreamId, uint32_t> last_pool_;
    std::map<std::pair<SectionId, std::string_view>, SectionId> section_for_;
    std::vector<bool> is_literal_section_;
    std::map<std::tuple<SectionId, uint32_t, int64_t, SymbolId, SymbolId, uint8_t>, Value> places_;
};

} // namespace tenon::xtensa
