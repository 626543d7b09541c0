// A direct call is three bytes shorter than a long one. Closing that gap must leave aligned what follows: the next
// function, a loop, and any branch target that lies within one word and so is fetched in one cycle. So calls go in
// groups that, with some instructions made narrower or wider, add up to the alignment. The choices are GNU ld's.
#include "arch/xtensa/forms.h"
#include "arch/xtensa/link.h"
#include "arch/xtensa/relocations.h"

#include <algorithm>

namespace tenon::xtensa {
namespace {

using linker::Site;

constexpr int32_t gap_size = 3, long_call_size = 6;

// The same instruction in the other width, or 0. A label's bits are left to its relocation.
uint32_t twin_of(uint32_t word) {
    using enum Mnemonic;
    constexpr std::pair<Mnemonic, Mnemonic> pairs[] = {{add, add_n},   {addi, addi_n}, {l32i, l32i_n}, {s32i, s32i_n},
                                                       {movi, movi_n}, {mov, mov_n},   {ret, ret_n},   {retw, retw_n}};
    if ((word & 0x8f) == 0x8c)
        return wide_zero_test(word);
    for (auto [wide, narrow] : pairs) {
        const Form &from = form_of(word & 8 ? narrow : wide), &to = form_of(word & 8 ? wide : narrow);
        if ((word & from.bits) != from.bits || (word ^ from.bits) & 0xf)
            continue;
        Instruction instruction = isa::unpack<Isa>(from, word);
        Numbers numbers = {};
        for (unsigned i = 0; i < from.use_count; ++i) {
            const Operand& operand = instruction.operands[i];
            numbers[i] = operand.kind == OperandKind::reg ? operand.reg.number : operand.value.constant;
        }
        bool is_no_op = wide == mov && numbers[0] == numbers[1];
        if (Packed twin = pack(to, numbers); pack(from, numbers).word == word && !twin.misfit && !is_no_op)
            return twin.word;
    }
    return 0;
}

bool lies_in_one_word(uint32_t offset, uint32_t size) { return offset / 4 == (offset + size - 1) / 4; }

// Something in a block that can change its size, or that must stay aligned.
struct Step {
    enum Kind : uint8_t { call, narrowing, widening, target, loop };

    Kind kind;
    uint32_t offset;
    /// The number of a call's relocation, a twin's word, or the size of the instruction that must stay aligned.
    uint32_t detail;
    bool is_taken = false;

    int32_t saving() const { return !is_taken ? 0 : kind == call ? gap_size : kind == narrowing ? 1 : -1; }
    bool is_fence() const { return kind >= target; }
};

// A reference within the section.
struct Branch {
    uint32_t from, to, relocation;
};

class GapCloser {
public:
    GapCloser(linker::Link& link, CodeSection& code)
        : link_(link), code_(code), section_(code.section), alignment_(section_.header->alignment) {}

    void run() {
        std::span<const Object::Relocation> all = section_.relocations();
        for (uint32_t i = 0; i < all.size(); ++i) {
            Site site(link_, section_, i);
            if (section_.notes[i] == call_after_no_op)
                calls_.push_back({Step::call, uint32_t(site.offset), i});
            else if (site.type() == R_XTENSA_SLOT0_OP && site.symbol->section == &section_ && !site.note())
                by_source_.push_back({uint32_t(site.offset), uint32_t(goal_offset(site)), i});
        }
        by_goal_ = by_source_;
        std::ranges::stable_sort(by_goal_, {}, &Branch::to);
        for (uint32_t done = 0; const Step& call : calls_) {
            const Stretch* stretch = code_.stretch_at(call.offset);
            if (call.offset >= done && stretch && may_change(*stretch))
                done = close_in_block(stretch, call.offset);
        }
    }

private:
    static bool may_change(const Stretch& stretch) {
        return stretch.has(Stretch::instructions) && !stretch.has(Stretch::stays_as_it_is);
    }
    static bool runs_into(const Stretch& a, const Stretch& b) {
        return may_change(a) && may_change(b) && a.end() == b.offset && !a.has(Stretch::aligns);
    }

    uint32_t word_at(uint32_t offset) const {
        std::span<const uint8_t> bytes = section_.bytes();
        unsigned size = offset < bytes.size() ? size_of_word(bytes[offset]) : 3;
        return offset + size <= bytes.size() ? load_sized(&bytes[offset], size) : 0;
    }

    // A block is the instructions around a call that follow each other with no padding. Gives its end.
    uint32_t close_in_block(const Stretch* first, uint32_t call) {
        const Stretch *last = first, *begin = code_.stretches.data(), *end = begin + code_.stretches.size();
        while (first != begin && runs_into(first[-1], *first))
            --first;
        while (last + 1 != end && runs_into(*last, last[1]))
            ++last;
        bool has_gap = last + 1 != end && last[1].has(Stretch::unreachable) && last[1].offset == last->end();
        steps_.clear();
        if (!list_steps({first, last + 1}))
            return std::max(last->end(), call + 1);
        for (auto from = steps_.begin();;) {
            auto is_kept = [&](const Step& step) {
                return step.kind == Step::loop || (step.is_fence() && !for_size());
            };
            auto fence = std::find_if(from, steps_.end(), is_kept);
            balance({from, fence}, fence == steps_.end() && has_gap);
            if (fence == steps_.end())
                break;
            from = fence + 1;
        }
        if (has_gap || last->end() == section_.bytes().size())
            take_more_calls();
        commit(first->offset, last->end(), has_gap ? last + 1 : nullptr);
        return last->end();
    }

    bool for_size() const { return link_.options.relaxes_for_size; }

    // False if the bytes are not instructions that tenon knows the length of.
    bool list_steps(std::span<const Stretch> block) {
        constexpr uint32_t first_bundle_opcode = 14;
        uint32_t offset = block[0].offset;
        auto call = std::ranges::lower_bound(calls_, offset, {}, &Step::offset);
        for (const Stretch& stretch : block) {
            while (offset < stretch.end()) {
                uint32_t word = word_at(offset), size = size_of_word(word);
                if ((word & 0xf) >= first_bundle_opcode)
                    return false;
                if (offset == stretch.offset && stretch.has(Stretch::branch_target) && lies_in_one_word(offset, size))
                    steps_.push_back({Step::target, offset, size});
                if (call != calls_.end() && call->offset == offset) {
                    steps_.push_back(*call++);
                    size = long_call_size;
                } else if (uint32_t twin = twin_of(word); twin && !(size == 3 && stretch.has(Stretch::stays_wide))) {
                    steps_.push_back({size == 3 ? Step::narrowing : Step::widening, offset, twin});
                } else if (size == 3 && (word & 0x80ff) == 0x8076) {
                    steps_.push_back({Step::loop, offset + size, size_of_word(word_at(offset + size))});
                }
                offset += size;
            }
        }
        return offset == block.back().end();
    }

    // Takes as many calls as the other instructions can make up to a multiple of the alignment.
    void balance(std::span<Step> steps, bool ends_at_gap) const {
        auto count = [&](Step::Kind kind) -> uint32_t { return std::ranges::count(steps, kind, &Step::kind); };
        auto take = [&](Step::Kind kind, uint32_t wanted) {
            for (Step& step : steps)
                if (step.kind == kind && wanted)
                    step.is_taken = wanted--;
        };
        uint32_t narrowings = count(Step::narrowing), widenings = count(Step::widening);
        if (for_size() && ends_at_gap)
            return take(Step::call, UINT32_MAX), take(Step::narrowing, UINT32_MAX);
        for (uint32_t calls = count(Step::call); calls; --calls) {
            uint32_t excess = calls * gap_size % alignment_, lack = -excess % alignment_;
            if (lack <= narrowings)
                return take(Step::call, calls), take(Step::narrowing, narrowings - (narrowings - lack) % alignment_);
            if (excess <= widenings && !for_size())
                return take(Step::call, calls), take(Step::widening, excess);
        }
    }

    // Where padding can follow, a call may go by itself if it disturbs no alignment, or if one more byte can go with
    // it.
    void take_more_calls() {
        int32_t before = 0;
        for (auto step = steps_.begin(); step != steps_.end(); before += step++->saving())
            if (step->kind == Step::call && !step->is_taken)
                step->is_taken = makes_room({step + 1, steps_.end()}, before + gap_size);
    }

    bool makes_room(std::span<Step> rest, int32_t saved) const {
        // Real blocks are far shorter. The limit keeps the time linear.
        constexpr size_t furthest = 4096;
        for (Step& step : rest.first(std::min(rest.size(), furthest))) {
            if (step.is_fence() && !lies_in_one_word(step.offset - saved, step.detail))
                return false;
            if (alignment_ == 4 && step.kind == (step.is_taken ? Step::widening : Step::narrowing)) {
                step.is_taken = !step.is_taken;
                return true;
            }
            saved += step.saving();
        }
        return rest.size() <= furthest;
    }

    // Keeps the steps, unless the block grew or a branch into or out of it no longer fits.
    void commit(uint32_t start, uint32_t end, const Stretch* gap) {
        size_t first_edit = code_.edits.size(), first_twin = code_.twins.size(), first_cut = moved_.count();
        int32_t before = moved_.removed();
        auto add = [&](Edit edit) {
            code_.edits.push_back(edit);
            moved_.cut(edit.offset, edit.size);
        };
        std::erase_if(steps_, [](const Step& step) { return !step.is_taken; });
        for (const Step& step : steps_) {
            add({step.offset + (step.kind != Step::call), step.saving()});
            if (step.kind != Step::call)
                code_.twins.emplace_back(step.offset, step.detail);
        }
        if (int32_t saved = moved_.removed() - before; gap && saved % alignment_)
            add(code_.refill(*gap, saved));
        int32_t saved = moved_.removed() - before;
        bool keeps_alignment = saved % alignment_ == 0 || end == section_.bytes().size();
        if (saved < 0 || !keeps_alignment || !all_fit(by_source_, &Branch::from, start, end) ||
            !all_fit(by_goal_, &Branch::to, start, end + 1)) {
            moved_.undo_to(first_cut);
            code_.edits.resize(first_edit);
            code_.twins.resize(first_twin);
            return;
        }
        for (const Step& step : steps_) {
            auto branch = std::ranges::lower_bound(by_source_, step.offset, {}, &Branch::from);
            if (step.kind == Step::call)
                section_.notes[step.detail] = call_alone;
            else if (branch != by_source_.end() && branch->from == step.offset)
                section_.notes[branch->relocation] = widened_branch;
        }
    }

    bool all_fit(const std::vector<Branch>& branches, uint32_t Branch::*key, uint32_t start, uint32_t end) const {
        auto fits = [&](const Branch& branch) {
            uint32_t word = word_at(branch.from);
            const isa::Field* field = relative_field(reinterpret_cast<const uint8_t*>(&word));
            int64_t to = moved_.new_offset(branch.to), distance = to - moved_.new_offset(branch.from);
            return field && distance >= field->low && distance <= field->high && !(counts_words(*field) && to % 4);
        };
        return std::all_of(std::ranges::lower_bound(branches, start, {}, key),
                           std::ranges::lower_bound(branches, end, {}, key), fits);
    }

    linker::Link& link_;
    CodeSection& code_;
    linker::InputSection& section_;
    uint32_t alignment_;
    /// The edits so far. Other threads read the section's own addresses meanwhile.
    linker::CutContents moved_;
    std::vector<Step> calls_, steps_;
    std::vector<Branch> by_source_, by_goal_;
};

} // namespace

void close_gaps(linker::Link& link, CodeSection& code) { GapCloser(link, code).run(); }

} // namespace tenon::xtensa
