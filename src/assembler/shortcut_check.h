// A mode for tests, which TENON_CHECK_SHORTCUTS turns on in the environment. Each source is also assembled with no
// shortcuts at all, and the process aborts unless the object and the messages are the same.
#pragma once

#include "assembler/assembler.h"

namespace tenon {

class ShortcutCheck {
public:
    /// A dialect reads its whole source through this. Gives `read(assembler)`.
    static auto run(Assembler& assembler, auto read) {
        if (is_wanted(assembler)) [[unlikely]]
            begin(assembler, [&](Assembler& general) { read(general); });
        return read(assembler);
    }

    Object finish(Assembler& assembler) const;

private:
    /// What an assembler has made, as text that says where two of them differ.
    using Description = std::vector<std::string>;

    static bool is_wanted(const Assembler& assembler);
    static void begin(Assembler& assembler, const std::function<void(Assembler&)>& read);
    Description describe(const Object& object, const Diagnostics& diagnostics) const;

    Diagnostics::Mark start_;
    Description expected_;
};

} // namespace tenon
