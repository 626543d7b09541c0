// fuzz.cmake has the linker send these calls here.
#include "fuzz/fuzz.h"

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <new>
#include <sys/mman.h>
#include <unistd.h>

namespace tenon::test {
namespace {

constinit const Confinement* confined = nullptr;

constexpr size_t largest_allocation = 256 << 20;

int refuse() {
    errno = EACCES;
    return -1;
}

size_t allowed_size(size_t size) {
    if (confined && size > largest_allocation)
        throw std::bad_alloc();
    return size;
}

} // namespace

Confinement::Confinement(std::string_view file_contents)
    : descriptor_(memfd_create("input", MFD_CLOEXEC)), path_("/proc/self/fd/" + std::to_string(descriptor_)) {
    if (write(descriptor_, file_contents.data(), file_contents.size()) != ssize_t(file_contents.size()))
        std::abort();
    confined = this;
}

Confinement::~Confinement() {
    confined = nullptr;
    close(descriptor_);
}

// NOLINTBEGIN: the linker chooses these names.
extern "C" {
int __real_open(const char* path, int flags, ...);
FILE* __real_fopen(const char* path, const char* mode);
int __real_unlink(const char* path);
int __real_chdir(const char* path);
pid_t __real_fork();
void* __real__Znwm(size_t size);
void* __real__Znam(size_t size);

int __wrap_open(const char* path, int flags, ...) {
    if (confined && (path != confined->path() || (flags & O_ACCMODE) != O_RDONLY))
        return refuse();
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return __real_open(path, flags, mode);
}

FILE* __wrap_fopen(const char* path, const char* mode) {
    // libFuzzer saves a failing input in this mode, which tenon does not use.
    if (!confined || std::string_view(mode) == "wb")
        return __real_fopen(path, mode);
    refuse();
    return nullptr;
}

int __wrap_unlink(const char* path) { return confined ? refuse() : __real_unlink(path); }
int __wrap_chdir(const char* path) { return confined ? refuse() : __real_chdir(path); }
pid_t __wrap_fork() { return confined ? refuse() : __real_fork(); }
void* __wrap__Znwm(size_t size) { return __real__Znwm(allowed_size(size)); }
void* __wrap__Znam(size_t size) { return __real__Znam(allowed_size(size)); }
}
// NOLINTEND

} // namespace tenon::test
