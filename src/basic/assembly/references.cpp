// References to labels in later blocks. The item gets the most room that it could need, and when the label is set it
// is assembled again, with the values that its other variables had. So any expression of a label can wait.
#include "basic/assembly/encoding.h"

#include <algorithm>

namespace tenon::basic {
namespace {

/// Gives variables other values for as long as it lives.
class Pretence {
public:
    ~Pretence() {
        for (size_t i = truth_.size(); i-- > 0;)
            set(*truth_[i].first, truth_[i].second.get());
    }
    void assume(Variable& variable, Datum value) {
        truth_.emplace_back(&variable, Held(variable.value));
        set(variable, value);
    }

private:
    static void set(Variable& variable, Datum value) {
        value.is_defined() ? variable.assign(value) : variable.undefine();
    }

    std::vector<std::pair<Variable*, Held>> truth_;
};

void set_remembered(ForwardReference& reference, const Variable* label, int64_t value) {
    for (auto& [variable, held] : reference.values)
        if (variable == label)
            held = Held(Datum::of(value));
}

} // namespace

// An instruction is padded to `size`.
Bytes Assembly::assemble_alone(const ForwardReference& reference, size_t size) {
    Pretence pretence;
    for (const auto& [variable, value] : reference.values)
        pretence.assume(*variable, value.get());
    OperandReader operands(in_, *reference.item, [](const BlockItem::Operand&) { return true; });
    if (reference.item->is_data())
        return operands.data();
    Bytes bytes;
    Encoding encoding(*reference.area->target);
    encoding.run_passes([&] {
        encoding.catch_up(*reference.area, reference.store);
        bytes = encoding.encode(operands, reference.address);
        Bytes padding = encoding.no_operations(size - std::min(size, bytes.size()));
        bytes.insert(bytes.end(), padding.begin(), padding.end());
        return true;
    });
    return bytes;
}

size_t Assembly::room_for(const ForwardReference& reference) {
    if (reference.item->is_data() || reference.area->target == Target::aarch64)
        return reference.item->is_data() ? reference.item->size : 4;
    // Just past the reach of the short branches, the far end of the area, and a small number.
    int64_t here = reference.address, to_end = reference.area->grows ? 0x10000 : reference.area->end - reference.store;
    size_t room = 0;
    ForwardReference trial = reference;
    for (int64_t guess : {here, here + 0x7f0, here + (to_end & ~3), int64_t{0}}) {
        for (const Variable* label : reference.awaited)
            set_remembered(trial, label, guess);
        try {
            room = std::max(room, assemble_alone(trial, 0).size());
        } catch (BasicError&) {
            // The instruction cannot reach that far.
        }
    }
    return room ? room : 4;
}

void Assembly::add_reference(ForwardReference reference) {
    for (const Variable* label : reference.awaited)
        waiting_[label].insert(reference.store);
    if (!reference.is_usable)
        unusable_.insert(reference.store);
    references_[reference.store] = std::move(reference);
}

void Assembly::drop_references(int64_t start, int64_t end) {
    references_.erase(references_.lower_bound(start), references_.lower_bound(end));
    unusable_.erase(unusable_.lower_bound(start), unusable_.lower_bound(end));
}

void Assembly::fill(ForwardReference& reference) {
    int64_t store = reference.store;
    unusable_.insert(store);
    try {
        Bytes bytes = assemble_alone(reference, reference.size);
        if (bytes.size() != reference.size)
            throw BasicError{Fault::assembly,
                             fmt::format("This needs {} bytes, and {} were kept for it", bytes.size(), reference.size),
                             "set its label in an earlier block, or in the same one"};
        if (!bytes.empty())
            in_.memory.lay_down(store, bytes);
    } catch (BasicError& error) {
        error.site = *reference.item;
        throw;
    }
    drop_references(store, store + 1);
}

void Assembly::fill_references(Variable& label, int64_t value) {
    auto waiting = waiting_.extract(&label);
    if (!waiting)
        return;
    std::vector<ForwardReference*> ready;
    for (int64_t store : waiting.mapped()) {
        auto found = references_.find(store);
        if (found == references_.end() || !std::erase(found->second.awaited, &label))
            continue;
        set_remembered(found->second, &label, value);
        if (found->second.awaited.empty()) {
            ready.push_back(&found->second);
            unusable_.insert(store);
        }
    }
    for (ForwardReference* reference : ready)
        fill(*reference);
}

void Assembly::require_filled(const Area& area) {
    for (;;) {
        auto open = unusable_.lower_bound(area.start);
        if (open == unusable_.end() || *open >= area.end)
            return;
        // An assignment may have done what no label did.
        ForwardReference& reference = references_.at(*open);
        for (const Variable* label : reference.awaited) {
            if (!label->value.is_defined())
                fault(Fault::unknown_variable, "Label `{}`, which line {} uses, has not been set", label->name,
                      reference.item->line->number);
            set_remembered(reference, label, label->value.integer());
        }
        fill(reference);
    }
}

void Assembly::give_warnings() {
    for (int64_t store : unusable_) {
        ForwardReference& reference = references_.at(store);
        if (!std::exchange(reference.needs_warning, false))
            continue;
        for (const Variable* label : reference.awaited)
            if (!label->value.is_defined() && !label->is_label)
                in_.terminal.report(describe(
                    {Fault::unknown_variable, fmt::format("Unknown label `{}`", label->name), {}, {}, *reference.item},
                    true));
    }
}

} // namespace tenon::basic
