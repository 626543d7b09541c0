// Compares tenon with its reference on sources that were made at random, and so may have bad lines.
#pragma once

#include "harness/harness.h"

#include "tenon/tenon.h"

#include <set>

namespace tenon::test {

class Rivals {
public:
    /// Each source is `before`, then some parts of one or more lines each, and then `after`.
    Rivals(Target target, Dialect dialect, const Words& flags = {}, std::string before = {}, std::string after = {});

    /// A part that only one of the two refuses, or how their outputs for the other parts differ. Empty if they agree.
    /// What the reference warns about is left out, and so is a value that it cuts short where tenon says that it does
    /// not fit.
    std::string disagreement(const Words& parts);

    /// Of all the parts so far, the share whose output has been compared.
    double share_compared() const { return double(compared_) / double(seen_); }

private:
    struct Verdict {
        int status = 0;
        /// The parts with errors, those with warnings, and those whose error is about the size of a value.
        std::set<std::string> refused, doubted, too_large;
        std::string messages;
    };

    Verdict judge(const Words& assembler, const Words& parts);
    std::string only_tenon_takes(const Words& parts, const std::set<std::string>& refused,
                                 const std::set<std::string>& left_out);
    std::string output_difference() const;

    Scratch folder_;
    Words reference_, ours_;
    std::string before_, after_;
    size_t seen_ = 0, compared_ = 0;
};

} // namespace tenon::test
