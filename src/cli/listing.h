// Shows each line of source that was assembled beside its address and bytes. A macro's bytes go with its call.
#pragma once

#include "dialect/nasm/nasm.h"
#include "emit/statement_log.h"
#include "link/link.h"

namespace tenon::cli {

/// It points into the assembler's Sources.
class Listing {
public:
    Listing() = default;
    /// After `Assembler::finish`. The addresses and bytes are the object's, until something places the `ranges`.
    Listing(const Assembler& assembler, const StatementLog& log, const Object& object);

    void place_in(const nasm::FlatImage& image);
    std::string text() const;

    /// One for each of the lines.
    std::vector<PlacedRange> ranges;

private:
    std::vector<SourcePosition> lines_;
};

} // namespace tenon::cli
