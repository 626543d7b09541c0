#include "object/relocation.h"

#include "support/format.h"

#include <algorithm>

namespace tenon {

int64_t RelocationKind::read(const uint8_t* place) const {
    if (field->extract)
        return field->extract(place);
    uint64_t word = load_sized(place, field->size), value = 0;
    int width = 0;
    for (BitRun run : field->runs) {
        if (!run.width)
            break;
        value |= bits(word, run.to, run.width) << run.from;
        width = std::max(width, run.from + run.width);
    }
    return width ? sign_extend(value, width) : 0;
}

std::string RelocationKind::explain_misfit(int64_t result) const {
    if (flags & negated)
        result = wrapping_subtract(0, result);
    if (result < range.low || result > range.high)
        return fmt::format("{} is out of range ({} to {})", result, range.low, range.high & -int64_t{multiple});
    if (result & (multiple - 1))
        return fmt::format("{} is not a multiple of {}", result, multiple);
    return fmt::format("{} has no encoding in this instruction", result);
}

} // namespace tenon
