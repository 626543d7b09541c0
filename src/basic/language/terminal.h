// Standard input and output, as PRINT, INPUT and VDU see them.
#pragma once

#include "basic/language/error.h"

#include <csignal>
#include <optional>
#include <vector>

namespace tenon::basic {

/// Set from a signal handler when the user presses Ctrl-C.
class EscapeKey {
public:
    void press() {
        pressed_ = 1;
        wants_attention_ = 1;
    }
    /// Ends the program even if it traps errors.
    void press_for_good() {
        pressed_ = for_good;
        wants_attention_ = 1;
    }
    void release() {
        wants_attention_ = is_tracing_;
        pressed_ = 0;
    }
    /// The interpreter asks before each statement. TRACE shares the answer, and so costs nothing while it is off.
    bool wants_attention() const { return wants_attention_; }
    void set_tracing(bool is_on) {
        wants_attention_ = is_tracing_ = is_on;
        if (pressed_)
            wants_attention_ = 1;
    }
    /// Raises "Escape", once for each press.
    void check() {
        if (pressed_) [[unlikely]] {
            if (pressed_ == for_good)
                fault(Fault::fatal, "Escape");
            release();
            fault(Fault::escape, "Escape");
        }
    }

    /// How long a wait may go on before it looks again, in case the key came just before the wait began.
    static constexpr int patience_ms = 100;

private:
    static constexpr int for_good = 2;
    volatile std::sig_atomic_t pressed_ = 0, wants_attention_ = 0;
    bool is_tracing_ = false;
};

class Terminal {
public:
    explicit Terminal(EscapeKey& escape);
    Terminal(const Terminal&) = delete;
    ~Terminal();

    void print(std::string_view text);
    void spaces(int64_t count);
    void flush();
    /// Goes to standard error, after all that was printed.
    void report(std::string_view text);
    /// Copies what is printed to a file, or with an empty path stops doing so.
    void spool(const std::string& path);

    /// One byte for the BBC's screen driver. Its text codes become ANSI sequences.
    void vdu(uint8_t code);
    /// Puts back the colours and the cursor, if the program changed them.
    void restore();

    /// Empty at the end of the input.
    std::optional<std::string> read_line();
    /// -1 if no key comes in time. A negative time waits for ever.
    int read_key(int64_t centiseconds);
    void sleep(int64_t centiseconds);

    size_t column = 0;
    size_t row = 0;
    /// All look the same.
    uint8_t mode = 7;
    /// WIDTH: a new line starts at this column, unless it is 0.
    size_t width = 0;

private:
    bool write_output();
    void control(std::string_view sequence);
    void carry_out_vdu();
    bool wait_for_input(int descriptor, int64_t centiseconds);
    bool refill();

    EscapeKey& escape_;
    bool interactive_;
    bool restyled_ = false;
    int spool_ = -1;
    std::string output_;
    std::string input_;
    size_t input_used_ = 0;
    std::vector<uint8_t> vdu_queue_;
};

} // namespace tenon::basic
