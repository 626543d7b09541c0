#pragma once

#include "emit/statement_log.h"

namespace tenon::cli {

/// Shows each line of source that was assembled beside its offset and bytes. A macro's bytes go with its call.
class Listing final : public StatementLog {
public:
    using StatementLog::StatementLog;

    /// After `Assembler::finish`.
    std::string text(const Object& object) const;
};

} // namespace tenon::cli
