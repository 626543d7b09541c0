// Counts the passes over a source, and knows whether it needs another.
#pragma once

#include "assembler/context.h"

#include <functional>

namespace tenon {

class Passes {
public:
    /// From 1.
    uint32_t pass_number() const { return pass_number_; }

protected:
    friend class SymbolTable;

    explicit Passes(const AssemblerContext& context) : context_(context) {}

    /// Calls `pass` until it leaves nothing unsettled, and `restart` in between.
    void repeat(const std::function<void()>& pass, const std::function<void()>& restart);
    /// Asks for another pass, because something that the dialect predicted was wrong. `what` names it.
    void unsettle(std::string_view what, Span location = {});

private:
    const AssemblerContext& context_;
    uint32_t pass_number_ = 0;
    std::optional<Error> unsettled_;
};

} // namespace tenon
