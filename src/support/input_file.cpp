// Reads inputs: a large file by mapping it, and a pipe only once.
#include "support/arena.h"
#include "support/error.h"
#include "support/files.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <map>
#include <mutex>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tenon {
namespace {

// Below this, one `read` is cheaper than mapping and faulting.
constexpr size_t smallest_mapped_file = 32 << 10;
constexpr size_t longest_stream = size_t{1} << 30;

constexpr std::string_view has_changed = " changed while it was being read";

bool serves_one_command = false;

[[noreturn]] void fail_to_read(const std::string& path) { fail({}, "cannot read {}: {}", path, std::strerror(errno)); }

class OpenInput {
public:
    explicit OpenInput(const std::string& path)
        : number(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
        if (number < 0)
            fail_to_read(path);
    }
    OpenInput(const OpenInput&) = delete;
    ~OpenInput() { close(number); }

    const int number;
};

// The result ends with `text_padding` zeros.
std::vector<uint8_t> read_to_end(const std::string& path, size_t expected) {
    OpenInput file(path);
    std::vector<uint8_t> bytes(expected + 1 + text_padding);
    size_t size = 0, longest = expected + longest_stream;
    while (ssize_t count = read(file.number, bytes.data() + size, bytes.size() - text_padding - size)) {
        if (count < 0 && errno != EINTR)
            fail_to_read(path);
        size += std::max<ssize_t>(count, 0);
        if (size >= longest)
            fail({}, "cannot read {}: it is not a file, and has not ended after {} bytes", path, size);
        if (size + text_padding == bytes.size())
            bytes.resize(std::min(2 * size + 4096, longest) + text_padding);
    }
    bytes.resize(size + text_padding);
    return bytes;
}

const std::vector<uint8_t>& remembered_stream(const std::string& path, const struct stat& status) {
    struct Stream {
        std::mutex reading;
        std::vector<uint8_t> bytes;
    };
    static std::mutex finding;
    static std::map<std::pair<dev_t, ino_t>, Stream> streams;
    Stream& stream = (std::lock_guard(finding), streams[{status.st_dev, status.st_ino}]);
    std::lock_guard lock(stream.reading);
    if (stream.bytes.empty())
        stream.bytes = read_to_end(path, 0);
    return stream.bytes;
}

// Touching a mapped page that the file no longer has raises SIGBUS. The list only grows, so the handler can walk it.
struct MappedInput {
    std::span<const uint8_t> bytes;
    std::string path;
    ino_t inode;
    std::string message;
    const MappedInput* earlier;
};
std::atomic<const MappedInput*> last_mapped_input;

void report_lost_page(int, siginfo_t* fault, void*) {
    for (const MappedInput* input = last_mapped_input; input; input = input->earlier)
        if (uintptr_t(fault->si_addr) - uintptr_t(input->bytes.data()) < input->bytes.size()) {
            std::ignore = write(STDERR_FILENO, input->message.data(), input->message.size());
            _exit(1);
        }
    std::signal(SIGBUS, SIG_DFL);
    std::raise(SIGBUS);
}

void watch_mapping(std::span<const uint8_t> bytes, const std::string& path, ino_t inode) {
    auto* input =
        new MappedInput{bytes, path, inode, "tenon: error: " + path + std::string(has_changed) + "\n", nullptr};
    while (!last_mapped_input.compare_exchange_weak(input->earlier, input))
        continue;
    if (input->earlier)
        return;
    struct sigaction action = {};
    action.sa_sigaction = report_lost_page;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &action, nullptr);
}

} // namespace

void InputFile::serve_one_command() { serves_one_command = true; }

// Within a file's last page, lost bytes read as zeros and raise no signal.
void InputFile::check_mapped_sizes() {
    static std::atomic<const MappedInput*> last_checked;
    const MappedInput *input = last_mapped_input, *checked = last_checked.exchange(input);
    for (struct stat status; input != checked; input = input->earlier)
        if (stat(input->path.c_str(), &status) == 0 && status.st_ino == input->inode &&
            size_t(status.st_size) != input->bytes.size())
            fail({}, "{}{}", input->path, has_changed);
}

InputFile::InputFile(const std::string& path) {
    struct stat status;
    if ((path == "-" ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status)) != 0)
        fail_to_read(path);
    bool is_stream = path == "-" || !S_ISREG(status.st_mode);
    size_t expected = is_stream ? 0 : status.st_size;
    if (serves_one_command && expected >= smallest_mapped_file) {
        map(path);
        watch_mapping(bytes(), path, status.st_ino);
        return;
    }
    const std::vector<uint8_t>& padded =
        serves_one_command && is_stream ? remembered_stream(path, status) : copy_ = read_to_end(path, expected);
    data_ = padded.data();
    size_ = padded.size() - text_padding;
}

// The file goes over the start of a zeroed mapping, which leaves the padding behind it.
void InputFile::map(const std::string& path) {
    OpenInput file(path);
    size_ = lseek(file.number, 0, SEEK_END);
    void* memory = mmap(nullptr, size_ + text_padding, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED || mmap(memory, size_, PROT_READ, MAP_PRIVATE | MAP_FIXED, file.number, 0) == MAP_FAILED)
        fail_to_read(path);
    data_ = static_cast<const uint8_t*>(memory);
    is_mapped_ = true;
}

InputFile::~InputFile() {
    if (is_mapped_)
        munmap(const_cast<uint8_t*>(data_), size_ + text_padding);
}

} // namespace tenon
