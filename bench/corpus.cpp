#include "bench.h"

#include "support/files.h"
#include "support/process.h"

#include <filesystem>
#include <sstream>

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

std::string text_file(const std::string& name, const std::string& text) {
    write_file(scratch_file(name), text);
    return scratch_file(name);
}

std::string compiler_output(const std::string& name, const Command& compiler) {
    return cached(name + ".s", [&](const std::string& path) { run(compiler + Command{"-w", "-S", "-o", path}); });
}

std::string stb_source() {
    return text_file(
        "stb.c",
        "#define STB_IMAGE_IMPLEMENTATION\n#define STB_TRUETYPE_IMPLEMENTATION\n#define STBI_NO_THREAD_LOCALS\n"
        "#include \"/usr/include/stb/stb_image.h\"\n#include \"/usr/include/stb/stb_truetype.h\"\n");
}

std::string empty_program() { return text_file("main.c", "int main(void) { return 0; }\n"); }

std::string recent_peer(const std::string& name) { return TENON_BUILD "/peers/bin/" + name; }

// The first word that has a dot and starts with a digit.
std::string with_version(const std::string& name, const std::string& path) {
    std::string text;
    run_program({path, "--version"}, "", &text);
    std::istringstream words(text);
    std::string word;
    while (words >> word && !matches("^[0-9]+\\.[0-9]", word))
        continue;
    return name + " " + word.substr(0, word.find('.', word.find('.') + 1));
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
