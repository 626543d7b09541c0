#include "basic/language/replace_file.h"

#include "basic/language/error.h"
#include "support/files.h"

#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <sys/stat.h>
#include <unistd.h>

namespace tenon::basic {
namespace {

// Unlike `canonical`, this follows a link to a file that is not there yet. `stat` has ruled out a loop.
std::filesystem::path behind_links(std::filesystem::path path) {
    for (std::error_code is_no_link;;) {
        std::filesystem::path next = std::filesystem::read_symlink(path, is_no_link);
        if (is_no_link)
            return path;
        path = path.parent_path() / next;
    }
}

mode_t usual_permissions() {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

} // namespace

bool write_fully(int descriptor, std::string_view text) {
    while (!text.empty()) {
        ssize_t written = write(descriptor, text.data(), text.size());
        if (written < 0 && errno != EINTR)
            return false;
        text.remove_prefix(std::max<ssize_t>(written, 0));
    }
    return true;
}

void replace_file(const std::string& path, std::string_view text) {
    auto refuse = [&](int reason) { fault(Fault::file, "Cannot write `{}`: {}", path, std::strerror(reason)); };
    struct stat old {};
    bool exists = stat(path.c_str(), &old) == 0;
    if (path == "-" || (exists && !S_ISREG(old.st_mode)))
        return numbering_errors(Fault::file, [&] { write_file(path, text); });
    // Renaming would get round a file's being read-only.
    if (exists ? access(path.c_str(), W_OK) != 0 : errno != ENOENT)
        refuse(errno);

    std::filesystem::path real = behind_links(path), folder = real.parent_path() / ".";
    std::string temporary = folder / ".tenon-XXXXXX";
    int file = mkostemp(temporary.data(), O_CLOEXEC);
    if (file < 0)
        refuse(errno);
    // Only root can give a file away, and some file systems have no permissions. Neither is a reason to lose the text.
    if (exists && fchown(file, old.st_uid, old.st_gid) != 0)
        std::ignore = fchown(file, uid_t(-1), old.st_gid);
    fchmod(file, exists ? old.st_mode : usual_permissions());
    bool is_written = write_fully(file, text) && fsync(file) == 0;
    if (close(file) != 0 || !is_written || rename(temporary.c_str(), real.c_str()) != 0) {
        int reason = errno;
        unlink(temporary.c_str());
        refuse(reason);
    }
    if (int names = open(folder.c_str(), O_RDONLY | O_CLOEXEC); names >= 0) {
        fsync(names);
        close(names);
    }
}

} // namespace tenon::basic
