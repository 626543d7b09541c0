// What the tests share: scratch folders, commands, and comparisons with the reference tools.
#pragma once

#include "tenon/target.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace tenon::test {

using Words = std::vector<std::string>;

/// The program under test, and the root of the source tree.
std::string tenon_program();
std::string source_path(std::string_view relative);

/// Throws if there is no such file.
std::string contents_of(const std::string& path);

struct Outcome {
    /// The exit status, or 128 plus the signal.
    int status = 0;
    std::string out, err;
};

/// A folder that is removed with all it holds.
class Scratch {
public:
    Scratch();
    Scratch(const Scratch&) = delete;
    ~Scratch();

    std::string path(std::string_view name = {}) const;
    /// Gives the file's path.
    std::string write(std::string_view name, std::string_view contents) const;
    std::string read(std::string_view name) const;
    bool has(std::string_view name) const;

    /// Runs a command in this folder, without a shell. The word `tenon` as the program is the one under test.
    /// Throws if the program cannot be started.
    Outcome run(const Words& command, std::string_view input = {}) const;
    /// The same, but the test fails unless the command succeeds. Gives its standard output.
    std::string check(const Words& command) const;

private:
    std::string folder_;
};

Words operator+(Words a, const Words& b);

/// The paths of the files in a folder of the source tree, in order. Throws if there are none.
Words files_in(std::string_view folder, std::string_view extension);

/// A part of a text file. It starts at a line that has `===`, its name and perhaps a remark. Any other line that
/// starts with `==` is a mistake, and so is a file without parts.
struct TextCase {
    std::string name, remark, text;
};
std::vector<TextCase> text_cases(std::string_view file);
void PrintTo(const TextCase& given, std::ostream* out);

/// The flags that give both assemblers the target's usual instruction set and ABI.
Words default_flags(Target target);
/// `tenon as` for the target, with those flags.
Words tenon_as(Target target);
/// A GNU tool for the target, such as `as`, `ld` or `gcc`, with the flags that select the word size.
Words gnu_tool(Target target, std::string_view name);
/// What goes before a program to run it: nothing on the host, and qemu otherwise.
Words runner(Target target);

/// Whether tenon's messages hold these words. The lines of source that they quote do not count.
testing::AssertionResult says(const std::string& messages, std::string_view words);

/// As in "0f 05".
std::string hex(std::string_view bytes);
/// The contents of an ELF file's section. Throws if there is none of this name.
std::string section_bytes(const std::string& path, std::string_view name);
/// In `hex`, the bytes between each two of the labels `stem`0 to `stem``count`.
Words labelled_bytes(const std::string& path, std::string_view stem, size_t count);

/// How two objects differ in what a linker or debugger sees, or empty. The order of sections and symbols, empty
/// sections and temporary symbols are free to differ; unwind and line tables are compared after decoding.
std::string object_difference(const std::string& reference_path, const std::string& our_path);

/// `tenon as` and GNU as both accept the source, and give the same object. If not, the source is saved.
testing::AssertionResult same_as_gnu(Target target, std::string_view source, const Words& flags = {});

/// What `tenon -S` prints for the source gives the source's own object, from tenon and from GNU as.
testing::AssertionResult survives_printing(Target target, std::string_view source, const Words& gnu_flags = {});

/// `tenon as` refuses the source with a located error that contains `message`, and writes nothing.
testing::AssertionResult refuses(Target target, std::string_view source, std::string_view message,
                                 const Words& flags = {});

} // namespace tenon::test
