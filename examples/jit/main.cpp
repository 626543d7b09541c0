// A whole JIT, from source text to result: `example-jit 'return n * n + 1;' 12` prints 145.
// compiler.h describes the language.
#include "back_ends.h"

#include <tenon/code_heap.h>

#include <cinttypes>
#include <cstdio>

using tenon::Target;

int main(int argc, char** argv) try {
    if (argc != 3)
        throw std::runtime_error("usage: example-jit PROGRAM N");
    if (tenon::host_target != Target::x86_64 && tenon::host_target != Target::aarch64)
        throw std::runtime_error("there is no back end for this processor");
    std::conditional_t<tenon::host_target == Target::aarch64, example::A64BackEnd, example::X64BackEnd> back_end;
    tenon::JitCode program(example::compile(argv[1], back_end));
    int64_t variables[example::most_variables] = {std::stoll(argv[2])};
    std::printf("%" PRId64 "\n", program.function<example::Program>()(variables));
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
