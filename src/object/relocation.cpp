#include "object/relocation.h"

#include "support/format.h"

namespace tenon {

int64_t RelocationKind::read(const uint8_t* place) const {
    if (field->extract)
        return field->extract(place);
    return field->mask ? sign_extend(gather(field->runs, load_sized(place, field->size)), width_of(field->runs)) : 0;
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
