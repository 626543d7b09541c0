#include "support/files.h"

#include "support/error.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <glob.h>
#include <map>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <tuple>
#include <unistd.h>
#include <utility>

namespace tenon {
namespace {

std::string folder_of(const std::string& path) {
    size_t slash = path.rfind('/');
    return slash == path.npos ? "." : path.substr(0, slash + 1);
}

std::string temporary_beside(const std::string& path) {
    return fmt::format("{}/.tenon-{}-{:x}", folder_of(path), gettid(), std::hash<std::string>()(path));
}

// A device, a pipe, or a link such as /dev/stdout, which stands for whatever is open.
bool is_written_in_place(const std::string& path) {
    struct stat status;
    if (path == "-" || lstat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode))
        return path == "-";
    if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
        return true;
    char folder[PATH_MAX];
    std::string_view real = realpath(folder_of(path).c_str(), folder) ? folder : "";
    return real == "/dev" || real.starts_with("/proc/");
}

} // namespace

OutputFile::OutputFile(std::string path, bool executable)
    : path_(std::move(path)), mode_(executable ? 0777 : 0666), replaces_(!is_written_in_place(path_)) {
    if (!replaces_)
        descriptor_ = path_ == "-" ? dup(STDOUT_FILENO) : open(path_.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC);
    else if ((descriptor_ = open(folder_of(path_).c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode_)) < 0)
        open_temporary(); // Network file systems have no nameless files.
    if (descriptor_ < 0)
        fail_to_write();
}

void OutputFile::open_temporary() {
    temporary_ = temporary_beside(path_);
    unlink(temporary_.c_str()); // A killed run may have left it.
    descriptor_ = open(temporary_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode_);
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

void OutputFile::reserve(size_t size) {
    if ((errno = posix_fallocate(descriptor_, 0, static_cast<off_t>(size))) != 0)
        fail_to_write();
}

void OutputFile::write_at(uint64_t offset, std::span<const uint8_t> bytes) const {
    for (ssize_t written; !bytes.empty(); bytes = bytes.subspan(written), offset += written)
        if ((written = TEMP_FAILURE_RETRY(pwrite(descriptor_, bytes.data(), bytes.size(), off_t(offset)))) < 0)
            fail_to_write();
}

std::span<uint8_t> OutputFile::map(size_t size) {
    if (size == 0)
        return {};
    if (replaces_) // With its blocks reserved, a full disk is an error here instead of a signal later.
        reserve(size);
    int kind = replaces_ ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, kind, replaces_ ? descriptor_ : -1, 0);
    if (memory == MAP_FAILED)
        fail_to_write();
    return mapping_ = {static_cast<uint8_t*>(memory), size};
}

bool OutputFile::link_as(const std::string& name) const {
    std::string nameless = fmt::format("/proc/self/fd/{}", descriptor_);
    return linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

// Without /proc, a nameless file cannot get a name.
void OutputFile::copy_to_temporary() {
    int nameless = descriptor_;
    open_temporary();
    off_t done = 0;
    ssize_t count = -1;
    while (descriptor_ >= 0 && (count = TEMP_FAILURE_RETRY(sendfile(descriptor_, nameless, &done, 1 << 30))) > 0)
        continue;
    close(nameless);
    if (count < 0)
        fail_to_write();
}

void OutputFile::commit() {
    InputFile::check_mapped_sizes();
    if (std::span<const uint8_t> whole = mapping_; !replaces_)
        write({&whole, 1});
    if (replaces_ && temporary_.empty()) {
        if (link_as(path_))
            temporary_ = path_;
        else if (!link_as(temporary_ = temporary_beside(path_)))
            copy_to_temporary();
    }
    if (close(std::exchange(descriptor_, -1)) != 0) // A network file system reports a full disk only here.
        fail_to_write();
    if (!replaces_ || temporary_ == path_)
        return temporary_.clear();
    // Renaming over a file makes ext4 write the new one out at once. Swapping the two does not.
    if (renameat2(AT_FDCWD, temporary_.c_str(), AT_FDCWD, path_.c_str(), RENAME_EXCHANGE) == 0)
        unlink(temporary_.c_str());
    else if (rename(temporary_.c_str(), path_.c_str()) != 0)
        fail_to_write();
    temporary_.clear();
}

void OutputFile::commit(std::string_view text) {
    write(std::array{std::span(reinterpret_cast<const uint8_t*>(text.data()), text.size())});
    commit();
}

void write_file(const std::string& path, std::span<const uint8_t> bytes, bool executable) {
    OutputFile file(path, executable);
    file.write({&bytes, 1});
    file.commit();
}

void write_file(const std::string& path, std::string_view text) { OutputFile(path).commit(text); }

void hold_until_exit(const std::string& path) {
    if (int file = is_written_in_place(path) ? -1 : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW); file >= 0) {
        std::ignore = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, file, 0);
        close(file);
    }
}

bool file_exists(const std::string& path) {
    struct stat status;
    return stat(path.c_str(), &status) == 0 && !S_ISDIR(status.st_mode);
}

std::vector<std::string> matching_paths(const std::string& pattern) {
    glob_t found = {};
    glob(pattern.c_str(), 0, nullptr, &found);
    std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    return paths;
}

void check_outputs(std::span<const std::string> outputs, std::span<const std::string> inputs) {
    std::map<std::tuple<dev_t, ino_t, std::string_view>, std::string_view> by_folder_and_name;
    std::map<std::pair<dev_t, ino_t>, std::string_view> existing;
    bool are_several = std::ssize(outputs) - std::ranges::count(outputs, "") > 1;
    struct stat status;
    for (const std::string& output : outputs) {
        if (output.empty() || output == "-")
            continue;
        bool exists = stat(output.c_str(), &status) == 0;
        if (exists && (S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode)))
            existing[{status.st_dev, status.st_ino}] = output;
        if (!are_several || (exists && !S_ISREG(status.st_mode)) || stat(folder_of(output).c_str(), &status) != 0)
            continue;
        std::string_view name = std::string_view(output).substr(output.rfind('/') + 1);
        if (auto [other, is_new] = by_folder_and_name.insert({{status.st_dev, status.st_ino, name}, output}); !is_new)
            fail({}, "two outputs would both be written to {}", other->second);
    }
    for (const std::string& input : existing.empty() ? inputs.first(0) : inputs)
        if ((input == "-" ? fstat(STDIN_FILENO, &status) : stat(input.c_str(), &status)) == 0)
            if (auto output = existing.find({status.st_dev, status.st_ino}); output != existing.end())
                fail({}, "the output {} would replace the input {}", output->second, input);
}

} // namespace tenon
