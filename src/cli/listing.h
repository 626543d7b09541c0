#pragma once

#include "assembler/assembler.h"

namespace tenon::cli {

/// Shows each line of source that is assembled beside its offset and bytes. A macro's bytes go with its call.
class Listing final : public Observer {
public:
    explicit Listing(Assembler& assembler) : as_(assembler) {}

    /// After `Assembler::finish`.
    std::string text(const Object& object) const;

private:
    struct Statement {
        Location location;
        Position start, end;
    };

    void on_pass() override { statements_.clear(); }
    void on_statement(Location location) override;
    void on_section(SectionId, int32_t) override { end_statement(); }
    void on_end_of_source() override { end_statement(); }
    void end_statement();

    Assembler& as_;
    std::vector<Statement> statements_;
    bool open_ = false;
};

} // namespace tenon::cli
