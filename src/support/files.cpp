#include "support/files.h"

#include "support/arena.h"
#include "support/error.h"

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

namespace tenon {
namespace {

// Below this, one `read` is cheaper than mapping and faulting.
constexpr size_t smallest_mapped_file = 32 << 10;

struct Descriptor {
    int number;
    ~Descriptor() {
        if (number > 0)
            close(number);
    }
};

std::string folder_of(const std::string& path) {
    size_t slash = path.rfind('/');
    return slash == path.npos ? "." : path.substr(0, slash + 1);
}

std::string temporary_beside(const std::string& path) {
    return fmt::format("{}/.tenon-{}-{:x}", folder_of(path), gettid(), std::hash<std::string>()(path));
}

} // namespace

InputFile::InputFile(const std::string& path) {
    auto refuse = [&] { fail({}, "cannot read {}: {}", path, std::strerror(errno)); };
    Descriptor file{path == "-" ? 0 : open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    struct stat status;
    if (file.number < 0 || fstat(file.number, &status) != 0)
        refuse();

    size_t expected = S_ISREG(status.st_mode) ? status.st_size : 0;
    if (expected >= smallest_mapped_file && path != "-") {
        // The file goes over the start of a zeroed mapping, which leaves the padding behind it.
        void* memory = mmap(nullptr, expected + text_padding, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED ||
            mmap(memory, expected, PROT_READ, MAP_PRIVATE | MAP_FIXED, file.number, 0) == MAP_FAILED)
            refuse();
        data_ = static_cast<uint8_t*>(memory);
        size_ = expected;
        mapped_size_ = expected + text_padding;
        return;
    }

    constexpr size_t longest_stream = size_t{1} << 30;
    copy_.resize(expected + 1 + text_padding);
    while (ssize_t count = read(file.number, copy_.data() + size_, copy_.size() - text_padding - size_)) {
        if (count < 0 && errno != EINTR)
            refuse();
        size_ += std::max<ssize_t>(count, 0);
        if (size_ >= longest_stream)
            fail({}, "cannot read {}: it is not a file, and has not ended after {} bytes", path, size_);
        if (size_ + text_padding == copy_.size())
            copy_.resize(std::min(2 * size_ + 4096, longest_stream) + text_padding);
    }
    data_ = copy_.data();
}

InputFile::~InputFile() {
    if (mapped_size_)
        munmap(data_, mapped_size_);
}

OutputFile::OutputFile(std::string path, bool executable) : path_(std::move(path)) {
    struct stat status;
    bool exists = path_ != "-" && lstat(path_.c_str(), &status) == 0;
    bool is_link = exists && S_ISLNK(status.st_mode) && stat(path_.c_str(), &status) == 0;
    bool is_special = exists && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode);
    bool names_descriptor =
        (is_link || (exists && S_ISLNK(status.st_mode))) && (path_.starts_with("/dev/") || path_.starts_with("/proc/"));
    if (path_ == "-" || is_special || names_descriptor) {
        replaces_ = false;
        descriptor_ = path_ == "-" ? dup(STDOUT_FILENO) : open(path_.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC);
    } else {
        if (char real[PATH_MAX]; is_link && realpath(path_.c_str(), real))
            path_ = real;
        mode_t mode = executable ? 0777 : 0666;
        descriptor_ = open(folder_of(path_).c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
        if (descriptor_ < 0 && errno == EOPNOTSUPP) { // Network file systems have no nameless files.
            temporary_ = temporary_beside(path_);
            descriptor_ = open(temporary_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
        }
    }
    if (descriptor_ < 0)
        fail_to_write();
}

OutputFile::~OutputFile() {
    if (!mapping_.empty())
        munmap(mapping_.data(), mapping_.size());
    if (descriptor_ >= 0)
        close(descriptor_);
    if (!temporary_.empty())
        unlink(temporary_.c_str());
}

void OutputFile::fail_to_write() const { fail({}, "cannot write {}: {}", path_, std::strerror(errno)); }

void OutputFile::write(std::span<const std::span<const uint8_t>> pieces) {
    std::vector<iovec> left;
    left.reserve(pieces.size());
    for (std::span<const uint8_t> piece : pieces)
        if (!piece.empty())
            left.push_back({const_cast<uint8_t*>(piece.data()), piece.size()});
    for (size_t next = 0; next < left.size();) {
        ssize_t written =
            writev(descriptor_, &left[next], static_cast<int>(std::min<size_t>(left.size() - next, IOV_MAX)));
        if (written < 0 && errno != EINTR)
            fail_to_write();
        while (written > 0) {
            size_t part = std::min<size_t>(written, left[next].iov_len);
            left[next] = {static_cast<uint8_t*>(left[next].iov_base) + part, left[next].iov_len - part};
            written -= static_cast<ssize_t>(part);
            next += left[next].iov_len == 0;
        }
    }
}

std::span<uint8_t> OutputFile::map(size_t size) {
    if (size == 0)
        return {};
    // With its blocks reserved, a full disk is an error here instead of a signal later.
    if (replaces_ && (errno = posix_fallocate(descriptor_, 0, static_cast<off_t>(size))) != 0)
        fail_to_write();
    int kind = replaces_ ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, kind, replaces_ ? descriptor_ : -1, 0);
    if (memory == MAP_FAILED)
        fail_to_write();
    return mapping_ = {static_cast<uint8_t*>(memory), size};
}

void OutputFile::commit() {
    if (!replaces_) {
        std::span<const uint8_t> whole = mapping_;
        return write({&whole, 1});
    }
    if (temporary_.empty()) {
        std::string nameless = fmt::format("/proc/self/fd/{}", descriptor_);
        auto name = [&](const std::string& to) {
            return linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, to.c_str(), AT_SYMLINK_FOLLOW);
        };
        if (name(path_) == 0)
            return;
        if (errno != EEXIST || name(temporary_ = temporary_beside(path_)) != 0)
            fail_to_write();
    }
    // Renaming over a file makes ext4 write the new one out at once. Swapping the two does not.
    if (renameat2(AT_FDCWD, temporary_.c_str(), AT_FDCWD, path_.c_str(), RENAME_EXCHANGE) == 0)
        unlink(temporary_.c_str());
    else if (rename(temporary_.c_str(), path_.c_str()) != 0)
        fail_to_write();
    temporary_.clear();
}

void write_file(const std::string& path, std::span<const uint8_t> bytes, bool executable) {
    OutputFile file(path, executable);
    file.write({&bytes, 1});
    file.commit();
}

void write_file(const std::string& path, std::string_view text) {
    write_file(path, {reinterpret_cast<const uint8_t*>(text.data()), text.size()});
}

bool file_exists(const std::string& path) {
    struct stat status;
    return stat(path.c_str(), &status) == 0 && !S_ISDIR(status.st_mode);
}

void check_output_is_no_input(const std::string& output, std::span<const std::string> inputs) {
    struct stat written, read;
    if (stat(output.c_str(), &written) != 0 || !S_ISREG(written.st_mode))
        return;
    for (const std::string& input : inputs)
        if (stat(input.c_str(), &read) == 0 && read.st_dev == written.st_dev && read.st_ino == written.st_ino)
            fail({}, "the output {} would replace the input {}", output, input);
}

std::string quote_for_make(std::string_view path) {
    if (path.find('\n') != path.npos)
        fail({}, "a dependency file cannot name a file with a line break in its name");
    std::string quoted;
    size_t backslashes = 0;
    for (char c : path) {
        if (c == ' ' || c == '\t' || c == '#' || c == ':')
            quoted.append(backslashes + 1, '\\');
        else if (c == '$')
            quoted += '$';
        backslashes = c == '\\' ? backslashes + 1 : 0;
        quoted += c;
    }
    return quoted;
}

std::string dependency_rule(std::string_view target, std::span<const std::string> inputs, bool phony) {
    std::string rule = std::string(target) + ":";
    for (const std::string& input : inputs)
        rule += " \\\n " + quote_for_make(input);
    rule += '\n';
    for (const std::string& input : phony ? inputs : inputs.first(0))
        append(rule, "\n{}:\n", quote_for_make(input));
    return rule;
}

} // namespace tenon
