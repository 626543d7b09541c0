// A second thread that reads ahead in a long source. It measures the lines, and joins those that are only bytes into
// runs, which the parser lays down without looking at their text.
//
// It has an assembler of its own, to which it gives the source's first lines, and after those only instructions and
// numbers. So it knows nothing of sections, symbols or conditions, and what it makes is a guess: the parser takes a run
// only if it gets to the run's first line with the same settings and state. The result never depends on the thread.
#pragma once

#include "dialect/dialect.h"
#include "dialect/gnu/measure.h"
#include "support/heap.h"
#include "support/process.h"

#include <atomic>

namespace tenon::gnu {

class Lookahead {
public:
    /// For less source than this, the thread is hardly under way before the work is done.
    static constexpr size_t smallest_source = 200 << 10;

    Lookahead(const Assembler& assembler, std::string_view text, const SourceOptions& options);
    Lookahead(const Lookahead&) = delete;
    ~Lookahead();

    struct Piece {
        /// Empty unless they are ready, and start where the parser is.
        std::span<const LineCache::Line> lines;
        LineCache::Runs runs;
        const char* end = nullptr;
    };
    /// The piece of the text that the parser has come to. It lasts until the next one is asked for.
    Piece piece_at(const char* at);
    void stop();

private:
    class Reader;
    static constexpr size_t piece_size = 16 << 10, slot_count = 32, stopped = SIZE_MAX;

    /// Holds one piece after another.
    struct alignas(64) Slot {
        Slot();

        size_t piece = 0;
        /// With `lines_fetched_ahead` more.
        std::vector<LineCache::Line> lines;
        std::vector<uint8_t> bytes;
        LineCache::Runs runs;
    };

    const char* start_of(size_t piece) const;
    bool wait_for(size_t piece);
    void work();

    const Assembler& assembler_;
    const std::string_view text_;
    const char* piece_end_;
    /// Whether the last piece came in time. If not, the thread may have no processor, and is not worth waiting for.
    bool keeps_up_ = false;
    /// The piece that the parser is in.
    alignas(64) std::atomic<size_t> current_ = 0;
    /// The thread is done with the pieces before this one.
    alignas(64) std::atomic<size_t> ready_ = 0;
    alignas(64) PageFetcher pages_;
    Slot slots_[slot_count];
    std::unique_ptr<Reader> reader_;
    SideThread thread_;
};

} // namespace tenon::gnu
