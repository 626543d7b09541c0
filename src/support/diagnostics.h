#pragma once

#include "support/error.h"
#include "support/sources.h"
#include "tenon/diagnostic.h"

#include <vector>

namespace tenon {

/// Collects the messages of one run. Nothing is printed here: commands print `render()`, and the library returns it.
class Diagnostics {
public:
    void error(Error error) { add(Severity::error, std::move(error)); }
    void warning(Error warning) { add(Severity::warning, std::move(warning)); }

    /// Runs `work`, and records what it throws. Says whether there are no errors so far.
    template <typename Work>
    bool attempt(Work&& work) {
        try {
            work();
        } catch (Error& thrown) {
            error(std::move(thrown));
        } catch (FatalError& thrown) {
            error(std::move(thrown.error));
        }
        return !has_errors();
    }

    bool has_errors() const { return error_count_ != 0 || part_has_errors_; }
    size_t error_count() const { return error_count_; }
    bool empty() const { return entries_.empty() && parts_.empty(); }

    /// A point to `rewind` to, for a pass whose messages turn out not to count.
    struct Mark {
        size_t entries = 0;
        size_t errors = 0;
    };
    Mark mark() const { return {entries_.size(), error_count_}; }
    void rewind(Mark mark);

    /// For adding notes afterwards.
    std::vector<Error*> first_errors(size_t count);

    /// Takes over the messages of a part of the run that had its own.
    void absorb(std::unique_ptr<Diagnostics> part);

    /// The messages, with positions and excerpts. Past `max_kept`, the last one says how many more there were.
    std::vector<Diagnostic> render(bool colour = false) const;

    static constexpr size_t max_kept = 1000;

    Sources sources;
    /// What the source itself asked to have printed.
    std::string output;
    bool warnings_are_errors = false;
    bool ignore_warnings = false;
    /// A warning is thrown as an Error, so that the statement can be taken back.
    bool throws_warnings = false;

private:
    struct Entry {
        Severity severity;
        Error error;
    };

    void add(Severity severity, Error error);
    /// Its own, unless the place is in a part's.
    const Sources& sources_with(Location place) const;

    std::vector<Entry> entries_;
    size_t error_count_ = 0;
    std::vector<std::unique_ptr<Diagnostics>> parts_;
    bool part_has_errors_ = false;
};

/// An error that has no place in any source, as the library throws it.
Failure failure_of(Error error);

} // namespace tenon
