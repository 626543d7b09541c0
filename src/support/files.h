// Reading and writing whole files. Failures throw an Error that names the file.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tenon {

/// A file's bytes, followed by `text_padding` zeros. The path `-` is standard input.
class InputFile {
public:
    explicit InputFile(const std::string& path);
    InputFile(const InputFile&) = delete;
    ~InputFile();

    std::span<const uint8_t> bytes() const { return {data_, size_}; }
    std::string_view text() const { return {reinterpret_cast<const char*>(data_), size_}; }

private:
    uint8_t* data_ = nullptr;
    size_t size_ = 0;
    size_t mapped_size_ = 0;
    std::vector<uint8_t> copy_;
};

/// A file that appears whole at `commit`, or not at all, even if the process is killed.
/// A device or pipe is written to and never replaced. The path `-` is standard output.
class OutputFile {
public:
    explicit OutputFile(std::string path, bool executable = false);
    OutputFile(const OutputFile&) = delete;
    ~OutputFile();

    /// Appends the pieces, in one system call where it can.
    void write(std::span<const std::span<const uint8_t>> pieces);
    /// Instead of `write`: `size` zeroed bytes to fill in place, from any number of threads.
    std::span<uint8_t> map(size_t size);
    void commit();

private:
    [[noreturn]] void fail_to_write() const;

    std::string path_;
    std::string temporary_; ///< The file's name until `commit`, where it cannot be nameless.
    int descriptor_ = -1;
    bool replaces_ = true;
    std::span<uint8_t> mapping_;
};

void write_file(const std::string& path, std::span<const uint8_t> bytes, bool executable = false);
void write_file(const std::string& path, std::string_view text);

bool file_exists(const std::string& path);

/// Throws if `output` is one of `inputs`, under any name.
void check_output_is_no_input(const std::string& output, std::span<const std::string> inputs);

/// A Makefile rule: `target`, which is already quoted, depends on `inputs`. With `phony`, each gets an empty rule.
std::string dependency_rule(std::string_view target, std::span<const std::string> inputs, bool phony = false);
std::string quote_for_make(std::string_view path);

} // namespace tenon
