#include "bench.h"

#include "support/files.h"

#include <filesystem>

namespace tenon::bench {

namespace fs = std::filesystem;

std::string scratch_file(const std::string& name) {
    fs::path path = fs::path(TENON_BUILD "/bench/inputs") / name;
    fs::create_directories(path.parent_path());
    return path;
}

std::string cached(const std::string& name, const std::function<void(const std::string&)>& make) {
    std::string path = scratch_file(name);
    if (!fs::exists(path)) {
        make(path + ".unfinished");
        fs::rename(path + ".unfinished", path);
    }
    return path;
}

// With package lists of its own, so that the system's stay as they are and no privilege is needed.
std::string debian_source(const std::string& package) {
    std::string folder = cached(package, [&](const std::string& path) {
        fs::create_directories(path + "/lists/partial");
        std::string sources(InputFile("/etc/apt/sources.list.d/debian.sources").text());
        for (size_t at; (at = sources.find("Types: deb\n")) != sources.npos;)
            sources.insert(at + 10, "-src");
        write_file(path + "/source.sources", sources);
        Command apt = {"env",
                       "-C",
                       path,
                       "apt-get",
                       "-qq",
                       "-oDir::Etc::SourceParts=" + path,
                       "-oDir::Etc::SourceList=/dev/null",
                       "-oDir::State::Lists=" + path + "/lists",
                       "-oDir::Cache::pkgcache=",
                       "-oDir::Cache::srcpkgcache="};
        run(apt + Command{"update"});
        run(apt + Command{"source", package});
    });
    for (const fs::directory_entry& entry : fs::directory_iterator(folder))
        if (fs::exists(entry.path() / "debian"))
            return entry.path();
    throw std::runtime_error("there is no source in " + folder);
}

} // namespace tenon::bench
