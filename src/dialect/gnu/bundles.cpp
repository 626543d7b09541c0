// Bundles are aligned blocks of code whose edges no instruction may cross, as sandboxes that check code require.
#include "dialect/gnu/parser.h"

namespace tenon::gnu {

void Parser::bundle_mode(Scanner& text, int) {
    constexpr int most_bits = 30;
    int64_t exponent = constant_in(text, "the exponent", 0, most_bits);
    if (bundle_locks_)
        fail({}, "the size of bundles cannot change before `.bundle_unlock`");
    if (as_.encoder().leaves_distances_to_linker())
        fail({}, "bundles cannot be kept in code that the linker may shorten");
    as_.announce_directive(".bundle_align_mode", std::to_string(exponent));
    bundle_size_ = exponent ? uint64_t{1} << exponent : 0;
    // As with any macro, each instruction is now offered to `call_macro`, and so costs nothing more in other sources.
    macros_.take_all_names();
}

void Parser::bundle_lock(Scanner&, int locks) {
    if (!bundle_size_)
        fail({}, "this needs a `.bundle_align_mode` before it");
    if (!locks && !bundle_locks_)
        fail({}, "there is no `.bundle_lock` for this");
    as_.announce_directive(locks ? ".bundle_lock" : ".bundle_unlock", {});
    if (locks && !bundle_locks_) {
        bundle_start_ = as_.begin_bundle(bundle_size_);
        bundle_lock_ = as_.statement();
    }
    bundle_locks_ += locks ? 1 : -1;
    if (!bundle_locks_)
        as_.end_bundle(bundle_start_);
}

// Says whether the statement was an instruction that has to be kept within a bundle.
bool Parser::bundled_instruction(Scanner text) {
    if (text.peek() == '.')
        return false;
    Position start = bundle_locks_ ? Position() : as_.begin_bundle(bundle_size_);
    as_.instruction(text);
    if (!bundle_locks_)
        as_.end_bundle(start);
    return true;
}

} // namespace tenon::gnu
