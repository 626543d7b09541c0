#include "dialect/fasm/search.h"

#include <algorithm>
#include <cstdlib>

namespace tenon::fasm {
namespace {

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

// Replaces `%NAME%` by an environment variable's value, and backslashes by slashes.
std::string native_path(std::string path) {
    for (size_t start = 0, end; (start = path.find('%', start)) != path.npos;) {
        if ((end = path.find('%', start + 1)) == path.npos)
            break;
        const char* found = std::getenv(path.substr(start + 1, end - start - 1).c_str());
        std::string value = found ? found : path.substr(start, end + 1 - start);
        path.replace(start, end + 1 - start, value);
        start += value.size();
    }
    std::replace(path.begin(), path.end(), '\\', '/');
    return path;
}

// The one file that has this path in some mix of upper and lower case, or nothing.
std::string path_in_any_case(const std::string& path) {
    std::string pattern;
    for (char c : path)
        pattern += is_letter(c) ? std::string{'[', c, char(c ^ 0x20), ']'} : c == '/' ? "/" : std::string{'\\', c};
    std::vector<std::string> found = matching_paths(pattern);
    return found.size() == 1 ? found[0] : "";
}

} // namespace

std::string find_file(const Sources& sources, const Token& name, const std::string& from, const std::string& main,
                      const SourceOptions& options) {
    sources.require_trust(name.text());
    std::string path = native_path(unquoted(name));
    std::vector<std::string> folders = {folder_of(from)};
    folders.insert(folders.end(), options.include_folders.begin(), options.include_folders.end());
    const char* variable = std::getenv("INCLUDE");
    for (std::string_view list = variable ? variable : ""; !list.empty();) {
        size_t size = std::min(list.find(';'), list.size());
        folders.push_back(native_path(std::string(list.substr(0, size))));
        list.remove_prefix(std::min(size + 1, list.size()));
    }
    folders.insert(folders.end(), {folder_of(main), ""});
    // Most source for fasm is written on Windows, where the case of a name does not matter.
    for (bool any_case : {false, true}) {
        for (const std::string& folder : folders) {
            std::string whole =
                path.starts_with('/') ? path : folder + (folder.empty() || folder.ends_with('/') ? "" : "/") + path;
            if (whole = any_case ? path_in_any_case(whole) : whole; file_exists(whole))
                return whole;
        }
    }
    throw Error{name.text(), fmt::format("cannot find `{}`", path),
                "it is looked for beside this file, in the `-I` and INCLUDE folders, and beside the main file"};
}

} // namespace tenon::fasm
