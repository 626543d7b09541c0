#include "dialect/gnu/lookahead.h"

#include "dialect/gnu/parser.h"

#include <chrono>
#include <thread>

namespace tenon::gnu {

using Line = LineCache::Line;

namespace {

// Up to the first label after an instruction. By then a compiler has chosen its instruction set.
std::string_view first_lines(std::string_view text) {
    constexpr size_t longest = 64 << 10;
    size_t size = 0;
    for (bool has_code = false; size < longest && !(has_code && !is_space(text[size]));) {
        size_t line_break = text.find('\n', size);
        if (line_break == text.npos || line_break + 1 == text.size())
            break;
        Scanner line(text.substr(size, line_break - size));
        has_code |= is_space(text[size]) && is_letter(line.peek());
        size = line_break + 1;
    }
    return text.substr(0, size);
}

} // namespace

/// All that belongs to the second thread.
class Lookahead::Reader {
public:
    Reader(const Assembler& original, const SourceOptions& options, size_t source_size)
        : as_(without_description(original.options), original.encoder_factory(), diagnostics_),
          parser_(as_, expressions_, options) {
        cache_.expect_source(source_size);
    }

    /// False if there is no telling what state the source is in.
    bool start(std::string_view text) {
        if (!parser_.run_first_lines(first_lines(text)))
            return false;
        as_.switch_to(as_.section(standard_section(".text")));
        cache_.clear();
        cache_.leave_out_symbols(); // Those lines are the parser's.
        usual_ = cache_.context();
        empty_ = as_.checkpoint();
        return true;
    }

    void lose_track() { learns_ = false; }

    /// Once `is_awaited`, it leaves new lines to the parser, which evens out the work of the two threads.
    void read(const char* text, const char* end, Slot& slot, auto is_awaited) {
        LineRoom measured;
        bytes_.truncate(0);
        errors_ = 0;
        Line* out = lines_.data();
        for (std::span<const Line> lines;
             !(lines = measure_lines(text, end, as_.encoder().traits.comment, measured)).empty();) {
            has_time_ = !is_awaited();
            learns_ &= has_time_;
            out = join(lines, text, out);
        }
        empty_.state = as_.encoder().state;
        as_.rewind(empty_);
        empty_.symbols = as_.symbol_count();

        slot.lines.assign(lines_.data(), out + lines_fetched_ahead);
        slot.bytes.assign(bytes_.data(), bytes_.tail() + LineCache::Runs::longest);
        slot.runs = {slot.bytes.data(), {usual_.edits, usual_.state, cache_.context().features_used}};
    }

private:
    static AssemblerOptions without_description(AssemblerOptions options) {
        options.debug_source = false;
        return options;
    }

    // Copies the lines to `out`, with runs in place of those that are only bytes. Gives the new end.
    Line* join(std::span<const Line> lines, const char*& next, Line* out) {
        constexpr size_t most_of_one_line = sizeof(ByteVector);
        bytes_.reserve(lines.size() * most_of_one_line);
        uint8_t* bytes = bytes_.tail();
        const char* text = next;
        uint32_t run_size = 0, run_bytes = 0, run_mark = Line::whole;
        prefetch_first(lines, cache_);
        for (const Line& measured : lines) {
            Line line = measured;
            cache_.prefetch((&measured)[lines_fetched_ahead]);
            std::optional<LineCache::Outcome> known = cache_.outcome(line, text);
            if (!known || !known->mark || !is_usual()) {
                known = learn(line, text, known) ? cache_.outcome(line, text) : std::nullopt;
                if (!known || !known->mark) {
                    *out++ = measured;
                    run_mark = Line::whole;
                    text += line.size;
                    continue;
                }
            }
            uint32_t size = known->bytes.size();
            uint32_t extends = (run_mark == known->mark) & (run_bytes + size <= LineCache::Runs::longest);
            run_size = (run_size & -extends) + line.size;
            run_bytes = (run_bytes & -extends) + size;
            run_mark = known->mark;
            out -= extends;
            *out++ = Line::of(run_size, 0, 0, run_bytes, known->mark);
            std::memcpy(bytes, known->bytes.data(), most_of_one_line);
            bytes += size;
            text += line.size;
        }
        bytes_.commit(bytes);
        next = text;
        return out;
    }

    // Inside something like an IT block it is not, and the instructions are only followed, to find the end.
    bool is_usual() { return as_.encoder().state == usual_.state && cache_.edits() == usual_.edits; }

    // Says whether the line may now be known as bytes.
    [[gnu::always_inline]] bool learn(Line line, const char* text, const std::optional<LineCache::Outcome>& known) {
        // Where it has passed over lines, it may be inside such a block, at least up to the next label.
        learns_ |= has_time_ & (*text > ' ');
        bool was_usual = is_usual();
        if (known)
            as_.encoder().state = known->state;
        if (known || (was_usual && (!learns_ || !line.is_whole())))
            return false;
        // Short directives come again, while long ones have names or numbers in them.
        constexpr size_t short_line = 20;
        if ((!try_line(line, text) && line.text_size > short_line) || !was_usual || !is_usual())
            return false;
        cache_.note_seen(line, text);
        return true;
    }

    bool try_line(Line line, const char* start) {
        // An exception takes as long as a hundred lines.
        constexpr unsigned most_errors = 4;
        Scanner text(start, start + (line.text_size ? line.text_size : line.size - 1));
        char first = text.peek();
        if (errors_ == most_errors || (first != '.' && !is_letter(first)))
            return false;
        if (Scanner operands = text; first == '.') {
            const Directive* known = find_directive(operands.name());
            if (!known || !known->lays_numbers() || !(is_digit(operands.peek()) || operands.peek() == '-'))
                return false;
        }
        try {
            Lexer lexer({start, line.size}, as_.encoder().traits.comment, as_.diagnostics.sources);
            Lexer::Statement statement = lexer.next();
            if (!is_all_of_line(statement, line, start))
                return false;
            text.end = statement.end;
            first == '.' ? as_.begin_data() : as_.begin_instruction();
            cache_.record(line, start, first != '.',
                          [&] { first == '.' ? parser_.directive(text) : as_.instruction(text); });
        } catch (const Error&) {
            ++errors_;
        }
        return true;
    }

    Diagnostics diagnostics_;
    Assembler as_;
    Expressions expressions_{as_};
    Parser parser_;
    LineCache& cache_ = as_.line_cache();
    LineCache::Context usual_;
    /// What the assembler makes is of no use, and is taken back to here.
    Assembler::Checkpoint empty_ = {};
    /// Each line has a byte at least, and all but the last lie within the piece's stretch.
    std::vector<Line> lines_ = std::vector<Line>(piece_size + 1 + lines_fetched_ahead);
    ByteBuffer bytes_;
    unsigned errors_ = 0;
    bool has_time_ = true, learns_ = false;
};

// The thread's large arrays are made here, where they share the parser's huge pages.
Lookahead::Lookahead(const Assembler& assembler, std::string_view text, const SourceOptions& options)
    : assembler_(assembler), text_(text), piece_end_(start_of(1)),
      reader_(std::make_unique<Reader>(assembler, options, text.size())), thread_([this] { work(); }) {}

Lookahead::Slot::Slot() {
    lines.reserve(piece_size / 16);
    bytes.reserve(piece_size / 4);
}

Lookahead::~Lookahead() { stop(); }

void Lookahead::stop() {
    current_ = stopped;
    piece_end_ = text_.data() + text_.size();
}

// A piece starts after the first line break in its stretch of `piece_size` bytes.
const char* Lookahead::start_of(size_t piece) const {
    size_t line_break = text_.find('\n', piece * piece_size);
    return text_.data() + (line_break == text_.npos ? text_.size() : line_break + 1);
}

Lookahead::Piece Lookahead::piece_at(const char* at) {
    if (at < piece_end_)
        return {.end = piece_end_};
    size_t piece = (at - 1 - text_.data()) / piece_size;
    current_.store(piece, std::memory_order_release);
    pages_.expect(assembler_.spare_room());
    piece_end_ = start_of(piece + 1);
    const Slot& slot = slots_[piece % slot_count];
    if (at != start_of(piece) || !wait_for(piece) || slot.piece != piece)
        return {.end = piece_end_};
    // They are in the other processor's cache, which may be far away.
    for (std::span<const std::byte> memory :
         {std::as_bytes(std::span(slot.lines)), std::as_bytes(std::span(slot.bytes))})
        for (size_t offset = 0; offset < memory.size(); offset += 64)
            __builtin_prefetch(&memory[offset]);
    return {{slot.lines.data(), slot.lines.size() - lines_fetched_ahead}, slot.runs, piece_end_};
}

bool Lookahead::wait_for(size_t piece) {
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::microseconds patience(100);
    auto is_ready = [&] { return ready_ > piece; };
    if (keeps_up_ && !is_ready())
        for (Clock::time_point end = Clock::now() + patience; !is_ready() && Clock::now() < end;) {
        }
    return keeps_up_ = is_ready();
}

void Lookahead::work() try {
    Reader& reader = *reader_;
    if (!reader.start(text_))
        return;
    for (size_t piece = 1; piece * piece_size < text_.size();) {
        pages_.fetch();
        size_t current = current_;
        if (current == stopped)
            return;
        if (current > piece) {
            piece = current + 2;
            reader.lose_track();
        } else if (piece >= current + slot_count) {
            // The parser takes longer than this to empty the slots, and so never has to wake the thread.
            std::this_thread::sleep_for(std::chrono::microseconds(200));
        } else {
            Slot& slot = slots_[piece % slot_count];
            reader.read(start_of(piece), start_of(piece + 1), slot,
                        [&] { return current_.load(std::memory_order_relaxed) >= piece - 1; });
            slot.piece = piece;
            ready_ = ++piece;
        }
    }
} catch (...) { // NOLINT(bugprone-empty-catch): whatever went wrong, the parser meets it too, or does without the help.
}

} // namespace tenon::gnu
