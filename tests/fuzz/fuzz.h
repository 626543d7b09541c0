// The fuzz targets, which libFuzzer and the replay of its findings share.
#pragma once

#include <string>
#include <string_view>

namespace tenon::test {

/// Gives `input` to the fuzz target called `name`, and says whether it was accepted.
/// The first byte counts from `0`, and picks the processor and then the options.
bool fuzz(std::string_view name, std::string_view input);

/// While one lives, no process starts, no file changes, no file but `path()` opens, and a huge allocation fails.
class Confinement {
public:
    explicit Confinement(std::string_view file_contents);
    Confinement(const Confinement&) = delete;
    ~Confinement();

    const std::string& path() const { return path_; }

private:
    int descriptor_;
    std::string path_;
};

} // namespace tenon::test
