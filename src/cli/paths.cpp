#include "cli/paths.h"

#include "support/name_map.h"

#include <utility>

namespace tenon::cli {

std::string_view extension_of(std::string_view path) {
    size_t dot = path.rfind('.'), name = path.rfind('/') + 1;
    return path.substr(dot != path.npos && dot > name ? dot : path.size());
}

std::string with_extension(std::string_view path, std::string_view extension) {
    path.remove_suffix(extension_of(path).size());
    return std::string(path).append(extension);
}

std::vector<std::string> distinct_paths(std::span<const std::string> first, std::span<const std::string> second) {
    NameMap<bool> seen;
    std::vector<std::string> distinct;
    for (std::span<const std::string> paths : {first, second})
        for (const std::string& path : paths)
            if (!std::exchange(seen[path], true))
                distinct.push_back(path);
    return distinct;
}

} // namespace tenon::cli
