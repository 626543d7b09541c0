// Constants for `l32r`, which only reaches backwards. So a literal goes into a section of its own that the linker puts
// before the code, or into a pool at an earlier place in the code, which grows as the source goes on.
#pragma once

#include "arch/xtensa/outline.h"
#include "assembler/core.h"

#include <map>
#include <tuple>

namespace tenon::xtensa {

class LiteralPools {
public:
    LiteralPools(AssemblerCore& assembler, CodeOutline& outline);

    /// `.literal_position`: starts a pool that nothing runs into.
    void mark_position();
    /// `.literal`: makes `name` the place of these words.
    void define(SymbolId name, std::span<const Value> words, Location location, bool reachable);
    /// The place of a literal for the instruction that comes next. Equal literals share a place, except that
    /// `tenon as` leaves that to the linker, as GNU as does.
    Value find_or_add(Value value, Location location);
    /// The same in two steps, for when it is known only later whether the literal is needed. Not with passes.
    using Reservation = uint32_t;
    Reservation reserve(Location location);
    Value take(Reservation reservation, Value value);
    /// Defines the labels in the pools, once all their words are known.
    void name_pool_words();

    struct Outline {
        uint32_t size;
        bool has_jump;
    };
    Outline outline_of(uint32_t pool) const { return {4 * pools_[pool].used, pools_[pool].skipped}; }
    uint64_t reserved_size(const Item& item) const { return reserved_[item.bits].word.is_used ? 4 : 0; }
    void emit_reserved(const Item& item) { emit_word(reserved_[item.bits].word); }
    bool holds_literals(SectionId section) const;
    uint64_t pool_size(const Item& item, const Reach& reach) const;
    void emit_pool(const Item& item);

    bool in_text;
    /// From `.begin literal_prefix`: stands for the current section's name.
    std::string_view prefix;

private:
    /// Where literals go: a section, or else a pool.
    struct Home {
        SectionId section = 0;
        uint32_t pool = 0;
    };
    struct Word {
        Value value;
        Location location;
        SymbolId label = 0;
        bool is_used = true;
    };
    struct Reserved {
        Home home;
        /// In a pool, the word there at `index` counts.
        Word word;
        uint32_t index = 0;
    };
    struct Pool {
        std::vector<Word> words;
        SectionId section = 0;
        Position start;
        Value end;
        /// Code runs into it, so it starts with a jump.
        bool skipped = false;
        uint32_t used = words.size();
    };

    SectionId literal_section();
    Home home(bool reachable = true);
    Value* shared_place(Home home, Value value);
    template <typename Job>
    void in_section(SectionId id, Location location, const Job& job);
    void emit_word(const Word& word);
    Home open_pool(bool skipped, std::vector<Word> words = {});
    Value add(Home home, std::span<const Value> words, Location location, SymbolId name = 0);

    AssemblerCore& as_;
    CodeOutline& outline_;
    std::vector<Pool> pools_;
    std::vector<Reserved> reserved_;
    std::map<StreamId, uint32_t> last_pool_;
    std::map<std::pair<SectionId, std::string_view>, SectionId> section_for_;
    std::vector<bool> is_literal_section_;
    std::map<std::tuple<SectionId, uint32_t, int64_t, SymbolId, SymbolId, uint8_t>, Value> places_;
};

} // namespace tenon::xtensa
