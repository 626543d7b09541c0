// Keeps literals and short branches within their reach. Every so many bytes, the new fixups and items are looked at.
// When one that still waits is about to lose its reach, an island is laid down between two calls: a jump over it, the
// literals, and for each label a jump at which the waiting branches are then aimed. Small functions never get to a
// look.
#pragma once

#include "arch/idioms.h"
#include "assembler/assembler.h"
#include "tenon/emitter.h"

#include <map>

namespace tenon::emit {

class Islands {
public:
    Islands(Emitter::State& state, Register spare);

    /// Whether `look` must come before `room` more bytes.
    bool are_due(uint64_t room) const { return interval_ && uint32_t(progress() - looked_at_) + room >= interval_; }
    void look(uint64_t room);
    /// The data before this place is complete, so an island may follow it.
    void end_data() { end_of_data_ = as_.position(); }
    /// No island comes here, or into the next `size` bytes.
    void hold(uint64_t size);
    /// The code counts its own bytes, so the function cannot have islands. Throws if it has one.
    void keep_out();
    /// The next call loads a floating-point literal, for which the pool may be too large already.
    void expect_real_literal();
    /// Branches that go too far back get their jumps here at the latest.
    void end_function() {
        if (!watches_.empty() || are_due(0))
            lay_last();
        are_kept_out_ = function_has_one_ = false;
    }

private:
    /// An instruction whose label is not defined yet, or is too far back.
    struct Reference {
        Position place;
        /// Of its item, or else of its fixup.
        uint32_t index;
        uint32_t reach;
        bool is_item, is_literal, is_too_far;
    };
    /// What is known of a stream.
    struct Watch {
        size_t fixups_seen = 0, literal_count = 0;
        /// The most that the first n items can take.
        std::vector<uint64_t> growth = {0};
        std::vector<Reference> waiting;
        /// An island must end before this.
        uint64_t deadline = UINT64_MAX;
        bool has_too_far = false;

        /// The most that an offset can be.
        uint64_t at_most(Position place) const { return place.offset + growth[place.items]; }
    };

    /// It grows at least as quickly as the code, but for padding.
    /// Counting an item as its own size saves every call a division.
    uint32_t progress() const { return as_.stream().bytes.size() + as_.stream().items.size() * sizeof(Item); }
    uint64_t bytes_still_held() const;
    bool is_held() const { return bytes_still_held() || as_.position() == held_from_; }
    Watch& scan();
    void consider(Watch& watch, Reference reference, Value value, uint16_t relocation);
    Value& value_of(const Reference& reference) const;
    void drop_settled(Watch& watch) const;
    bool is_urgent(const Watch& watch, uint64_t room) const;
    void lay(Watch& watch);
    void lay_last();

    Emitter::State& state_;
    Assembler& as_;
    const IslandRules& rules_;
    Register spare_;
    uint64_t interval_;
    uint32_t looked_at_ = 0;
    Position held_from_, end_of_data_;
    uint64_t held_size_ = 0;
    /// Of all the loads so far.
    uint64_t shortest_literal_reach_ = UINT64_MAX;
    bool are_kept_out_ = false, function_has_one_ = false;
    std::map<StreamId, Watch> watches_;
};

} // namespace tenon::emit
