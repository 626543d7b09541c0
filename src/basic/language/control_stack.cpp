#include "basic/language/control_stack.h"

namespace tenon::basic {
namespace {

void exchange_storage(Variable& variable, Datum incoming, Storage& storage) {
    if (variable.type == Type::string)
        variable.text.swap(storage.text);
    else
        variable.array.swap(storage.array);
    variable.value = incoming.is_string() ? Datum::of(variable.text) : incoming;
}

[[noreturn, gnu::cold]] void fail_unknown(const Routine& routine) {
    if (routine.error)
        throw *routine.error;
    fault(Fault::unknown_routine, "No such FN or PROC: {}", routine.name);
}

} // namespace

// Neither array is initialised, so only the pages that a program reaches cost anything.
ControlStack::ControlStack(size_t frames)
    : frames_(new Frame[frames]), top_(frames_.get()), last_frame_(top_ + frames - 1),
      saved_(new SavedValue[saved_per_frame * frames]), saved_top_(saved_.get()),
      saved_end_(saved_top_ + saved_per_frame * frames) {
    top_->kind = Frame::Kind::bottom;
    waiting_stored_.type = Type::array;
}

void ControlStack::fail_full() { fault(Fault::no_room, "No room: calls or loops nest too deeply"); }

Storage& ControlStack::push_storage() {
    if (storage_used_ == storage_.size())
        storage_.emplace_back();
    return storage_[storage_used_++];
}

void ControlStack::restore_stored(const SavedValue& saved) {
    if (!saved.variable) {
        std::function<void()> undo = std::move(undos_.back());
        undos_.pop_back();
        return undo();
    }
    Storage& storage = storage_[--storage_used_];
    exchange_storage(*saved.variable, saved.value, storage);
    storage.array.reset();
}

void ControlStack::make_local(Variable& variable) {
    push_saved(&variable, variable.value);
    if (variable.type <= Type::real) {
        variable.value = {uint64_t(variable.type), 0};
        return;
    }
    Datum fresh = variable.type == Type::array ? Datum::undefined() : Datum::zero(variable.type);
    Storage& storage = push_storage();
    storage.text.clear();
    exchange_storage(variable, fresh, storage);
}

void ControlStack::on_leave(std::function<void()> undo) {
    push_saved(nullptr, Datum::undefined());
    undos_.push_back(std::move(undo));
}

void ControlStack::stage(const Variable& parameter, Datum value) {
    if (parameter.type <= Type::real) {
        push_saved(&waiting_number_, value.as_number(parameter.type));
        return;
    }
    if (parameter.type == Type::string)
        value.text();
    else if (parameter.type == Type::byte)
        value = Datum::of(value.integer() & 0xff);
    else if (value.is_defined() && value.array().element() != parameter.element)
        fault(Fault::type_mismatch, "Type mismatch: `{})` has another type of element", parameter.name);
    push_saved(&waiting_stored_, value);
    push_storage().keep(value);
}

// Gives the number of RETURN parameters.
size_t ControlStack::bind(const Routine& routine, std::span<const Parsed> arguments) {
    SavedValue* waiting = saved_top_;
    size_t storage = storage_used_;
    std::vector<Return> returns;
    for (size_t i = 0; i < arguments.size(); ++i) {
        auto [parameter, by_return] = routine.parameters[i];
        if (!by_return) {
            stage(*parameter, arguments[i]());
            continue;
        }
        if (!arguments[i].assignable)
            fault(Fault::arguments, "Argument {} of {} must be a variable, to RETURN a value", i + 1, routine.name);
        Place place = arguments[i].assignable->locate();
        if (place.variable && !place.variable->value.is_defined())
            stage(*parameter, parameter->type == Type::array ? Datum::undefined() : Datum::zero(place.variable->type));
        else
            stage(*parameter, place.load());
        returns.push_back({parameter, std::move(place)});
    }
    for (const Routine::Parameter& parameter : routine.parameters) {
        Variable& variable = *(waiting->variable = parameter.variable);
        Datum incoming = std::exchange(waiting++->value, variable.value);
        if (variable.type <= Type::real)
            variable.value = incoming;
        else
            exchange_storage(variable, incoming, storage_[storage++]);
    }
    returns_.insert(returns_.end(), returns.begin(), returns.end());
    return returns.size();
}

void ControlStack::enter(const Routine& routine, std::span<const Parsed> arguments, Frame::Kind kind,
                         Statement* resume) {
    if (!routine.body) [[unlikely]]
        fail_unknown(routine);
    if (arguments.size() != routine.parameters.size()) [[unlikely]]
        fault(Fault::arguments, "Arguments: {} takes {}, not {}", routine.name, routine.parameters.size(),
              arguments.size());
    if (top_ == last_frame_) [[unlikely]]
        fail_full();
    SavedValue* level = saved_top_;
    size_t returns = 0;
    if (routine.is_plain) [[likely]] {
        const Routine::Parameter* parameters = routine.parameters.data();
        for (size_t i = 0; i < arguments.size(); ++i)
            push_saved(&waiting_number_, arguments[i]().as_number(parameters[i].variable->type));
        for (size_t i = 0; i < arguments.size(); ++i) {
            Datum& cell = (level[i].variable = parameters[i].variable)->value;
            std::swap(cell.tag, level[i].value.tag);
            std::swap(cell.bits, level[i].value.bits);
        }
    } else {
        returns = bind(routine, arguments);
    }
    Frame& frame = push(kind, resume);
    frame.saved = level;
    frame.returns = returns;
}

Statement* ControlStack::leave_returning(Frame call) {
    std::vector<std::pair<Place, Held>> results;
    for (size_t i = returns_.size() - call.returns; i < returns_.size(); ++i)
        results.emplace_back(std::move(returns_[i].place), Held(returns_[i].parameter->value));
    returns_.resize(returns_.size() - call.returns);
    restore_to(call.saved);
    for (const auto& [place, value] : results)
        if (value.get().is_defined())
            place.store(value.get());
    return call.resume;
}

void ControlStack::unwind_to(size_t wanted) {
    for (; depth() > wanted; pop())
        if (top_->is_call()) {
            returns_.resize(returns_.size() - top_->returns);
            restore_to(top_->saved);
        }
    // The arguments of a call that never began.
    const Frame* call = current_call();
    while (saved_top_ != (call ? call->saved : saved_.get()) &&
           (saved_top_[-1].variable == &waiting_number_ || saved_top_[-1].variable == &waiting_stored_))
        restore_to(saved_top_ - 1);
}

void ControlStack::abandon() {
    top_ = frames_.get();
    saved_top_ = saved_.get();
    storage_.clear();
    storage_used_ = 0;
    undos_.clear();
    returns_.clear();
}

} // namespace tenon::basic
