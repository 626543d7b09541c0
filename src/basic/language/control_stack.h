// Loops, subroutines and calls in progress, and the values that LOCAL has put aside.
//
// As on the BBC, scope is dynamic: a name has one cell, and a call saves its old value and restores it. Loops are
// matched as they run, too, since NEXT may be conditional and GOTO may leave.
#pragma once

#include "basic/language/code.h"

#include <functional>

namespace tenon::basic {

struct SavedValue {
    /// Null for an entry that stands for a function in `undos_`.
    Variable* variable;
    Datum value;
};

struct Frame {
    enum class Kind : uint8_t { bottom, for_loop, repeat_loop, while_loop, subroutine, procedure, function };

    bool is_loop() const { return kind >= Kind::for_loop && kind <= Kind::while_loop; }
    bool is_call() const { return kind >= Kind::procedure; }

    Kind kind;
    /// The loop's body, or where to return to.
    Statement* resume;

    // A FOR loop. `counter` is null unless it counts in a plain variable.
    Datum* counter;
    Assignable* counter_place;
    Datum limit, step;
    // A WHILE loop.
    const Term* condition;
    // A call.
    SavedValue* saved;
    size_t returns;
};

class ControlStack {
public:
    static constexpr size_t max_frames = 1 << 20, saved_per_frame = 4;

    explicit ControlStack(size_t frames);

    Frame& top() { return *top_; }
    size_t depth() const { return depth_of(*top_); }
    size_t depth_of(const Frame& frame) const { return &frame - frames_.get(); }
    Frame& push(Frame::Kind kind, Statement* resume) {
        if (top_ == last_frame_) [[unlikely]]
            fail_full();
        Frame& frame = *++top_;
        frame.kind = kind;
        frame.resume = resume;
        return frame;
    }
    void pop() { --top_; }
    /// A loop that GOTO left and that now starts again takes the place of its old frame.
    Frame& push_loop(Frame::Kind kind, Statement* body) {
        return top_->kind == kind && top_->resume == body ? *top_ : push(kind, body);
    }
    /// Drops unfinished loops until the top frame is one that `matches`. Null if there is none.
    template <typename Matches>
    Frame* surface(Matches matches) {
        Frame* frame = top_;
        for (; !matches(*frame); --frame)
            if (!frame->is_loop())
                return nullptr;
        return top_ = frame;
    }
    Frame* surface_kind(Frame::Kind kind) {
        return surface([kind](const Frame& frame) { return frame.kind == kind; });
    }
    /// The innermost PROC or FN, or null.
    Frame* current_call() {
        Frame* frame = top_;
        while (!frame->is_call() && frame->kind != Frame::Kind::bottom)
            --frame;
        return frame->is_call() ? frame : nullptr;
    }

    /// Works out the arguments, and binds them to the parameters.
    void enter(const Routine& routine, std::span<const Parsed> arguments, Frame::Kind kind, Statement* resume);
    /// Ends the call and all that it started, and gives its `resume`.
    Statement* leave(Frame& call) {
        top_ = &call - 1;
        if (call.returns) [[unlikely]]
            return leave_returning(call);
        restore_to(call.saved);
        return call.resume;
    }
    /// Makes the variable 0, empty or, for an array, undefined, until the call ends.
    void make_local(Variable& variable);
    void on_leave(std::function<void()> undo);
    /// After an error: drops the frames above `depth`, and gives their LOCAL variables back.
    void unwind_to(size_t depth);
    /// Drops everything, and leaves the variables as they were at the error, as the BBC does.
    void abandon();

    [[noreturn]] static void fail_full();

private:
    struct Return {
        Variable* parameter;
        Place place;
    };

    SavedValue& push_saved(Variable* variable, Datum value) {
        if (saved_top_ == saved_end_) [[unlikely]]
            fail_full();
        return *saved_top_++ = {variable, value};
    }
    void restore_to(SavedValue* level) {
        while (saved_top_ != level) {
            const SavedValue& saved = *--saved_top_;
            if (saved.variable && saved.variable->type <= Type::real) [[likely]]
                saved.variable->value = {saved.value.tag, saved.value.bits};
            else
                restore_stored(saved);
        }
    }
    void restore_stored(const SavedValue& saved);
    Storage& push_storage();
    void stage(const Variable& parameter, Datum value);
    size_t bind(const Routine& routine, std::span<const Parsed> arguments);
    Statement* leave_returning(Frame call);

    std::unique_ptr<Frame[]> frames_;
    Frame *top_, *last_frame_;
    std::unique_ptr<SavedValue[]> saved_;
    SavedValue *saved_top_, *saved_end_;
    /// One for each saved string or array. Those past `storage_used_` are kept for their capacity.
    std::vector<Storage> storage_;
    size_t storage_used_ = 0;
    std::vector<std::function<void()>> undos_;
    std::vector<Return> returns_;
    /// Arguments wait as saved values of these, so that an error in a later one leaves the parameters alone.
    Variable waiting_number_, waiting_stored_;
};

} // namespace tenon::basic
