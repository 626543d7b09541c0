#include "assembler/passes.h"

namespace tenon {

void Passes::repeat(const std::function<void()>& pass, const std::function<void()>& restart) {
    Diagnostics::Mark before = context_.diagnostics.mark();
    for (pass_number_ = 1;; ++pass_number_) {
        pass();
        if (!unsettled_)
            return;
        context_.diagnostics.rewind(before);
        if (pass_number_ >= context_.options.limits.passes) {
            unsettled_->note =
                fmt::format("it was still changing after {} passes; `--limit passes=N` allows more", pass_number_);
            throw FatalError{std::move(*unsettled_)};
        }
        context_.options.limits.watch(unsettled_->span);
        unsettled_.reset();
        restart();
    }
}

void Passes::unsettle(std::string_view what, Span location) {
    if (!unsettled_)
        unsettled_ =
            Error{location.begin ? location : context_.statement(),
                  what.empty() ? "an address never settles" : fmt::format("the value of `{}` never settles", what)};
}

} // namespace tenon
