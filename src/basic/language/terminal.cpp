#include "basic/language/terminal.h"

#include "basic/language/replace_file.h"
#include "basic/language/value.h"

#include <chrono>
#include <fcntl.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>
#include <utility>

namespace tenon::basic {
namespace {

constexpr size_t terminal_buffer_size = 1 << 14;

struct VduCode {
    uint8_t parameters = 0;
    std::string_view sequence = {};
    bool is_graphics = false;
};

constexpr std::string_view clear_screen = "\033[2J\033[H", plain_style = "\033[0m", show_cursor = "\033[?25h";

// clang-format off
constexpr VduCode vdu_codes[32] = {
    {},            {1},           {},         {},             {},            {0, {}, true}, {},            {0, "\a"},
    {0, "\b"},     {0, "\033[C"}, {},         {0, "\033[A"},  {0, clear_screen}, {0, "\r"}, {},            {},
    {0, {}, true}, {1},           {2, {}, true}, {5},         {0, plain_style}, {},         {1},           {9},
    {8, {}, true}, {5, {}, true}, {},         {0, "\033"},    {4},           {4, {}, true}, {0, "\033[H"}, {2},
};
// clang-format on

/// While it lives, keys arrive one at a time and are not shown.
class SingleKeys {
public:
    SingleKeys() : is_terminal_(tcgetattr(STDIN_FILENO, &before_) == 0) {
        termios single = before_;
        single.c_lflag &= ~(ICANON | ECHO);
        single.c_cc[VMIN] = 1;
        if (is_terminal_)
            tcsetattr(STDIN_FILENO, TCSANOW, &single);
    }
    ~SingleKeys() {
        if (is_terminal_)
            tcsetattr(STDIN_FILENO, TCSANOW, &before_);
    }

private:
    termios before_{};
    bool is_terminal_;
};

} // namespace

Terminal::Terminal(EscapeKey& escape) : escape_(escape), interactive_(isatty(STDOUT_FILENO)) {}

Terminal::~Terminal() {
    write_output();
    if (spool_ >= 0)
        close(spool_);
}

void Terminal::print(std::string_view text) {
    for (char c : text) {
        output_ += c;
        // The later bytes of a UTF-8 character take no room.
        column += uint8_t(c) >= ' ' && (c & 0xc0) != 0x80;
        if (c == '\n' || c == '\r')
            column = 0;
        row += c == '\n';
        if (width && column >= width)
            print("\n");
    }
    if (interactive_ || output_.size() >= terminal_buffer_size)
        flush();
}

void Terminal::spaces(int64_t count) {
    if (count <= 0)
        return;
    check_string_size(count);
    print(std::string(count, ' '));
}

void Terminal::control(std::string_view sequence) {
    output_ += sequence;
    print({});
}

bool Terminal::write_output() {
    bool is_spooled = spool_ < 0 || write_fully(spool_, output_);
    bool is_shown = write_fully(STDOUT_FILENO, output_);
    output_.clear();
    return is_spooled && is_shown;
}

void Terminal::flush() {
    if (!write_output())
        fault(Fault::fatal, "Cannot write the output: {}", std::strerror(errno));
}

void Terminal::report(std::string_view text) {
    if (interactive_ && column)
        output_ += '\n';
    column = 0;
    write_output();
    write_fully(STDERR_FILENO, text);
}

void Terminal::spool(const std::string& path) {
    flush();
    if (spool_ >= 0 && close(std::exchange(spool_, -1)) != 0)
        fault(Fault::file, "Cannot finish the spooled file: {}", std::strerror(errno));
    if (!path.empty() && (spool_ = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)) < 0)
        fault(Fault::file, "Cannot write `{}`: {}", path, std::strerror(errno));
}

void Terminal::vdu(uint8_t code) {
    if (vdu_queue_.empty() && code == 127) {
        column -= column > 0;
        return control("\b \b");
    }
    if (vdu_queue_.empty() && (code >= ' ' || code == '\n'))
        return print(std::string(1, char(code)));
    vdu_queue_.push_back(code);
    if (vdu_queue_.size() > vdu_codes[vdu_queue_[0]].parameters)
        carry_out_vdu();
}

void Terminal::carry_out_vdu() {
    std::vector<uint8_t> bytes = std::exchange(vdu_queue_, {});
    if (vdu_codes[bytes[0]].is_graphics)
        fault(Fault::unsupported, "VDU {} needs graphics, which this BASIC does not have", bytes[0]);
    control(vdu_codes[bytes[0]].sequence);
    switch (bytes[0]) {
    case 8: column -= column > 0; break;
    case 9: ++column; break;
    case 11: row -= row > 0; break;
    case 13: column = 0; break;
    case 12:
    case 30: column = row = 0; break;
    case 17:
        // Colours 8 to 15 are the bright ones, and 128 more is the background.
        restyled_ = true;
        return control(fmt::format("\033[{}m", (bytes[1] & 8 ? 90 : 30) + (bytes[1] & 128 ? 10 : 0) + (bytes[1] & 7)));
    case 22:
        mode = bytes[1];
        column = row = 0;
        control(plain_style);
        return control(clear_screen);
    case 23:
        if (bytes[1] == 1) {
            restyled_ = true;
            control(bytes[2] ? show_cursor : "\033[?25l");
        }
        break;
    case 31:
        column = bytes[1];
        row = bytes[2];
        return control(fmt::format("\033[{};{}H", row + 1, column + 1));
    }
}

void Terminal::restore() {
    vdu_queue_.clear();
    if (std::exchange(restyled_, false) && interactive_)
        output_.append(plain_style).append(show_cursor);
}

bool Terminal::wait_for_input(int descriptor, int64_t centiseconds) {
    using namespace std::chrono;
    flush();
    auto deadline = steady_clock::now() + milliseconds(10 * std::min<int64_t>(centiseconds, INT32_MAX));
    for (;;) {
        escape_.check();
        int64_t left = centiseconds < 0 ? INT32_MAX : ceil<milliseconds>(deadline - steady_clock::now()).count();
        pollfd wanted{descriptor, POLLIN, 0};
        if (poll(&wanted, 1, int(std::max<int64_t>(0, std::min<int64_t>(left, EscapeKey::patience_ms)))) > 0)
            return true;
        if (left <= 0)
            return false;
    }
}

bool Terminal::refill() {
    wait_for_input(STDIN_FILENO, -1);
    input_.resize(terminal_buffer_size);
    input_.resize(std::max<ssize_t>(read(STDIN_FILENO, input_.data(), input_.size()), 0));
    input_used_ = 0;
    escape_.check();
    return !input_.empty();
}

std::optional<std::string> Terminal::read_line() {
    std::string line;
    for (;;) {
        if (input_used_ == input_.size() && !refill()) {
            if (line.empty())
                return std::nullopt;
            break;
        }
        char c = input_[input_used_++];
        if (c == '\n')
            break;
        line += c;
        check_string_size(line.size());
    }
    if (line.ends_with('\r'))
        line.pop_back();
    column = 0;
    ++row;
    return line;
}

int Terminal::read_key(int64_t centiseconds) {
    if (input_used_ == input_.size()) {
        SingleKeys single_keys;
        if (!wait_for_input(STDIN_FILENO, centiseconds) || !refill())
            return -1;
    }
    uint8_t key = input_[input_used_++];
    return key == '\n' ? '\r' : key;
}

void Terminal::sleep(int64_t centiseconds) { wait_for_input(-1, std::max<int64_t>(centiseconds, 0)); }

} // namespace tenon::basic
