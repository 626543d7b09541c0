#include "emit/frame_state.h"

namespace tenon::emit {

void FrameTracker::apply(const UnwindRule& rule) {
    using enum UnwindRule::Kind;
    switch (rule.kind) {
    case def_cfa: state.base = rule.reg, state.offset = rule.offset; break;
    case def_cfa_register: state.base = rule.reg; break;
    case def_cfa_offset: state.offset = rule.offset; break;
    case adjust_cfa_offset: state.offset = wrapping_add(state.offset, rule.offset); break;
    case offset: state.saved[rule.reg] = rule.offset; break;
    case rel_offset: state.saved[rule.reg] = wrapping_subtract(rule.offset, state.offset); break;
    case undefined: state.is_outermost |= rule.reg == return_address_; [[fallthrough]];
    case restore:
    case same_value: state.saved.erase(rule.reg); break;
    case remember_state: remembered_.push_back(state); break;
    case restore_state:
        if (!remembered_.empty()) {
            state = std::move(remembered_.back());
            remembered_.pop_back();
        }
        break;
    case startproc:
    case endproc:
    case sections:
    case label: break;
    default: ++state.other_rules;
    }
}

} // namespace tenon::emit
