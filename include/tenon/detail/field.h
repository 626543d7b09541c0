// Where an operand's number or register goes in an instruction. A field checks it, inserts it and extracts it again.
// The generator makes these from the tables, in the notation of docs/tables.md.
#pragma once

#include "tenon/detail/bit_runs.h"

namespace tenon::isa {

enum class Misfit : uint8_t {
    none,
    shape, ///< It is not the kind of thing that the slot takes.
    value, ///< It is, but its number does not fit.
};

struct Field {
    /// The numbers that fit lie in here, and are `bias` plus a multiple of `step`. None fits a field that is absent.
    int32_t low = 1, high = 0;
    /// Most numbers need only be rotated left and masked. For the others, `mask` is 0.
    uint32_t mask = 0;
    uint8_t rotation = 0;
    bool is_nonzero = false;
    /// What is stored is `bias - number`, and not `number - bias`.
    bool is_reversed = false;
    uint16_t step = 1;
    int16_t bias = 0;
    /// They see the number undivided, unless the step is no power of two.
    BitRuns runs = {};

    constexpr explicit operator bool() const { return low <= high; }

    constexpr bool fits(int64_t number) const {
        if (number < low || number > high)
            return false;
        if (mask) [[likely]]
            return !(number & (step - 1));
        return (number || !is_nonzero) && (step == 1 || int32_t(number - bias) % step == 0);
    }

    constexpr uint32_t insert(int64_t number) const {
        return mask ? place(uint64_t(number)) : insert_in_pieces(number);
    }
    /// Puts bits that need no more work into the runs.
    constexpr uint32_t place(uint64_t stored) const {
        return mask ? std::rotl(uint32_t(stored), rotation) & mask : uint32_t(scatter(runs, stored));
    }
    [[gnu::noinline]] constexpr uint32_t insert_in_pieces(int64_t number) const {
        int64_t stored = is_reversed ? bias - number : number - bias;
        return uint32_t(scatter(runs, uint64_t(step & (step - 1) ? stored / step : stored)));
    }

    /// The bits say what the number is up to a multiple of their span, and the range says the rest.
    constexpr int64_t extract(uint32_t word) const {
        int64_t scale = std::has_single_bit(step) ? 1 : step;
        int64_t stored = int64_t(gather(runs, word)) * scale, span = scale << width_of(runs);
        int64_t number = is_reversed ? bias - stored : bias + stored;
        return high - ((high - number) % span + span) % span;
    }
};

struct RegisterField {
    /// A bit for each number that fits. None fits a field that is absent.
    uint64_t allowed = 0;
    /// Most numbers need only be masked and multiplied, which may put them in several places. Otherwise `mask` is 0.
    uint32_t spread = 0;
    uint8_t mask = 0;
    std::array<BitRun, 4> runs = {};

    constexpr explicit operator bool() const { return allowed != 0; }
    constexpr bool fits(unsigned number) const { return number < 64 && allowed >> number & 1; }
    constexpr uint32_t insert(unsigned number) const {
        return mask ? (number & mask) * spread : uint32_t(scatter(runs, number));
    }

    /// The lowest number that fits and has these bits. If there is none, one that does not fit.
    constexpr uint8_t extract(uint32_t word) const {
        unsigned number = 0;
        while (number < 64 && !(fits(number) && insert(number) == (word & mask_of(runs))))
            ++number;
        return uint8_t(number);
    }
};

} // namespace tenon::isa
