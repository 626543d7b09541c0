// What RUN does with the blocks before the first line runs: it checks them all, and assembles those that it can.
#include "basic/assembly/encoding.h"

#include <algorithm>

namespace tenon::basic {
namespace {

// Values are not known yet, so once an instruction has read one, only a mistake in BASIC's syntax is sure to be real.
void check_instruction(Interpreter& in, Encoding& encoding, const BlockItem& item, bool is_modal) {
    bool has_values = false, has_unknowns = false;
    OperandReader operands(in, item, [&](const BlockItem::Operand& operand) {
        bool is_constant = operand.term.is_constant();
        has_values = true;
        has_unknowns |= !is_constant;
        return is_constant;
    });
    try {
        encoding.parse(operands);
        if (!has_values && !is_modal)
            encoding.encode(operands, Memory::default_start);
    } catch (BasicError& error) {
        if (!has_unknowns || error.number != Fault::assembly)
            throw;
    }
}

void check_block(Interpreter& in, const Block& block, Encoding* encoding, bool is_modal) {
    using ItemKind = BlockItem::Kind;
    for (const BlockItem& item : block.items) {
        try {
            if (item.kind == ItemKind::instruction)
                check_instruction(in, *encoding, item, is_modal);
            else if (item.kind != ItemKind::label)
                OperandReader(in, item, [](const BlockItem::Operand&) {
                    return false;
                }).values(item.kind != ItemKind::align, item.kind == ItemKind::save ? 3 : 1);
        } catch (BasicError& error) {
            error.site = item;
            throw;
        }
    }
}

void check_block_for(Interpreter& in, const Block& block, Target target, bool& is_modal) {
    Encoding encoding(target);
    encoding.run_passes([&] {
        for (const BlockItem& item : block.items)
            is_modal |= item.kind == BlockItem::Kind::instruction && encoding.is_directive(item);
        check_block(in, block, &encoding, is_modal || target == Target::arm);
        return true;
    });
}

} // namespace

void Assembly::check(const Unit& unit) {
    if (unit.block_error)
        throw *unit.block_error;
    // Which area a block goes into is not known yet, so it may be for any target that the program names. A mistake
    // is reported for the last one that was named, as the likeliest.
    std::set<Target> named;
    for (const Block* block : unit.blocks)
        if (block->names_target)
            named.insert(block->target);
    std::optional<Target> last_named;
    bool is_modal = false;
    for (const Block* block : unit.blocks) {
        if (block->names_target)
            last_named = block->target;
        if (!block->has_instructions) {
            check_block(in_, *block, nullptr, false);
            continue;
        }
        std::set<Target> candidates = block->names_target ? std::set<Target>() : named;
        candidates.insert(block->target);
        std::optional<BasicError> mistake;
        for (Target target : candidates) {
            try {
                check_block_for(in_, *block, target, is_modal);
                mistake.reset();
                break;
            } catch (BasicError& error) {
                // The target that got furthest is the one that was meant.
                auto progress = [](const BasicError& of) {
                    return std::pair(of.site.line->number, of.site.text.data());
                };
                if (!mistake || progress(error) > progress(*mistake) ||
                    (progress(error) == progress(*mistake) && target == last_named))
                    mistake = error;
            }
        }
        if (mistake)
            throw *mistake;
    }
}

bool Assembly::are_fixed(const std::vector<Variable*>& variables) const {
    return std::all_of(variables.begin(), variables.end(),
                       [&](const Variable* variable) { return fixed_->contains(variable); });
}

void Assembly::assemble_ahead(const Unit& unit) {
    using StepKind = AheadStep::Kind;
    Variable& cursor = in_.variables.resident('P');
    claim_cursor();
    std::set<const Variable*>& known = fixed_.emplace();
    known.insert(&cursor);
    for (const Block* block : unit.blocks)
        known.insert(block->labels.begin(), block->labels.end());
    auto last_block =
        std::find_if(unit.ahead.rbegin(), unit.ahead.rend(), [](const AheadStep& step) { return step.block; });

    try {
        for (const AheadStep& step : std::span(unit.ahead.begin(), last_block.base())) {
            bool is_constant = step.is_certain && step.variable && are_fixed(step.uses);
            if (step.kind == StepKind::block) {
                if (!step.is_certain || !known.contains(&cursor))
                    break;
                in_.site = step.block;
                assemble(*step.block);
            } else if (step.kind == StepKind::change) {
                known.erase(step.variable);
            } else if (!is_constant) {
                known.erase(step.variable);
                known.erase(&cursor);
            } else {
                Datum value = step.value();
                if (step.kind == StepKind::dim)
                    value = Datum::of(step.reserved->emplace(in_.memory.allocate_through(value.integer())));
                step.variable->assign(value);
                cursor.assign(value);
                known.insert({step.variable, &cursor});
            }
        }
    } catch (NeedsTheRun&) {
    } catch (
        BasicError& error) { // The run will meet it again, where ON ERROR can trap it, unless the block is below END.
        if (error.number == Fault::escape)
            in_.escape.press();
        else if (error.site.line)
            ahead_error = error;
    }
    fixed_.reset();
    in_.memory.begin_run();
    code_end_ = 0;
    cursor.assign(Datum::of(automatic_cursor_ = Memory::default_start));
    cursor_is_chosen = false;
}

} // namespace tenon::basic
