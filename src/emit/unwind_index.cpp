#include "emit/unwind_index.h"

#include "support/text.h"

#include <algorithm>

namespace tenon::emit {
namespace {

// DWARF's numbers.
constexpr uint32_t arm_stack_pointer = 13, arm_core_count = 16, arm_first_single = 64, arm_first_double = 256;

constexpr std::string_view index_directives[] = {".fnstart",     ".fnend", ".cantunwind", ".personality",
                                                 ".handlerdata", ".save",  ".vsave",      ".pad",
                                                 ".movsp",       ".setfp", ".unwind_raw", ".personalityindex"};

// Registers that one instruction could have pushed.
struct PushedRun {
    int64_t low, high;
    bool are_doubles;
    uint32_t last;
    std::string names;
};

// From the bottom up. Nothing if the index cannot restore one of the registers.
std::optional<std::vector<PushedRun>> pushed_runs(const FrameState& state) {
    std::multimap<int64_t, uint32_t> by_offset;
    for (auto [reg, offset] : state.saved) {
        bool is_single = reg - arm_first_single < 32;
        if (reg == arm_stack_pointer || (reg >= arm_core_count && !is_single && reg - arm_first_double >= 32) ||
            !fits_signed(offset, 32))
            return std::nullopt;
        // Compilers describe a double as its two halves.
        auto twin = state.saved.find(reg ^ 1);
        if (is_single && (twin == state.saved.end() || twin->second != offset + (reg % 2 ? -4 : 4)))
            return std::nullopt;
        if (!is_single || reg % 2 == 0)
            by_offset.emplace(offset, is_single ? arm_first_double + (reg - arm_first_single) / 2 : reg);
    }
    std::vector<PushedRun> runs;
    for (auto [offset, reg] : by_offset) {
        bool is_double = reg >= arm_first_double;
        if (runs.empty() || runs.back().high != offset || runs.back().are_doubles != is_double ||
            reg < runs.back().last || (is_double && reg != runs.back().last + 1))
            runs.push_back({offset, offset, is_double, reg, {}});
        PushedRun& run = runs.back();
        append(run.names, "{}{}{}", run.names.empty() ? "" : ", ", is_double ? 'd' : 'r', reg % arm_first_double);
        run.high += is_double ? 8 : 4;
        run.last = reg;
    }
    return runs;
}

bool index_can_say(const FrameState& state) {
    return !state.other_rules && state.base < arm_core_count - 1 && pushed_runs(state);
}

} // namespace

void UnwindIndex::run(std::string_view directive, const std::string& operands) {
    as_.target_directive(directive, text_.copy(operands));
}

void UnwindIndex::open_entry() {
    run(".fnstart");
    entry_ = as_.position();
}

void UnwindIndex::start() {
    state_ = tracker_.emplace(as_.encoder().traits).state;
    applied_ = 0;
    open_entry();
}

void UnwindIndex::end() {
    if (!entry_)
        return;
    if (tracker_)
        describe(state_);
    run(".fnend");
    tracker_.reset();
    entry_.reset();
    // An entry names its routine to bring in the unwinder. A program that throws has that anyway, and others need none.
    for (std::string_view name : {"__aeabi_unwind_cpp_pr0", "__aeabi_unwind_cpp_pr1"})
        if (SymbolId routine = as_.find_symbol(name);
            routine && !as_[routine].is_defined() && as_[routine].binding != Binding::weak) {
            as_.set_binding(routine, Binding::weak);
            // GNU as refuses the printed text unless something else mentions the weak name.
            as_.assign(as_.new_symbol(), as_.use(routine), false);
        }
}

// Says how a prologue could have come to this state.
void UnwindIndex::describe(const FrameState& state) {
    if (state.is_outermost || !index_can_say(state))
        return run(".cantunwind");
    int64_t place = 0;
    auto pad_to = [&](int64_t lower) {
        if (lower != place)
            run(".pad", fmt::format("#{}", wrapping_subtract(place, lower)));
    };
    std::vector<PushedRun> runs = *pushed_runs(state);
    for (auto pushed = runs.rbegin(); pushed != runs.rend(); place = pushed++->low) {
        pad_to(pushed->high);
        run(pushed->are_doubles ? ".vsave" : ".save", "{" + pushed->names + "}");
    }
    if (state.base == arm_stack_pointer)
        pad_to(wrapping_subtract(0, state.offset));
    else
        run(".setfp", fmt::format("r{}, sp, #{}", state.base, wrapping_subtract(-place, state.offset)));
}

void UnwindIndex::change_to(const FrameState& state) {
    if (state == state_)
        return;
    if (!index_can_say(state) && index_can_say(state_))
        as_.warn(as_.statement(), "`.ARM.exidx` cannot say this, so no exception will pass: use ARM's own directives");
    if (as_.position() != *entry_) {
        describe(state_);
        run(".fnend");
        open_entry();
    }
    state_ = state;
}

void UnwindIndex::follow(std::span<const UnwindRule> rules) {
    if (!tracker_)
        return;
    tracker_->apply(rules.subspan(std::exchange(applied_, rules.size())));
    change_to(tracker_->state);
}

void UnwindIndex::follow_afresh(std::span<const UnwindRule> rules) {
    if (tracker_)
        tracker_.emplace(as_.encoder().traits);
    applied_ = 0;
    follow(rules);
}

bool UnwindIndex::takes_over(std::string_view directive) {
    auto is_this = [&](std::string_view name) { return equal_ignoring_case(directive, name); };
    if (!entry_ || std::ranges::none_of(index_directives, is_this))
        return false;
    bool was_automatic = tracker_.has_value();
    tracker_.reset();
    if (is_this(".fnend"))
        entry_.reset();
    return was_automatic && is_this(".fnstart");
}

} // namespace tenon::emit
