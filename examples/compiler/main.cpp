// Prints the assembly of a small program for the target that is named: `example-compiler riscv64`.
#include "compiler/ir.h"

#include <cstdio>

int main(int argc, char** argv) {
    using example::Op;
    std::optional<tenon::Target> target = argc > 1 ? tenon::find_target(argv[1]) : tenon::host_target;
    if (!target)
        return std::fprintf(stderr, "there is no target %s\n", argv[1]), 1;

    // The factorial of the first global.
    example::Function factorial = {
        {.steps = {{Op::load_global, 0}, {Op::constant, 1, 0, 0, 1}, {Op::constant, 2, 0, 0, 1}}, .flow = {.next = 1}},
        {.steps = {{Op::multiply, 1, 1, 0}, {Op::subtract, 0, 0, 2}},
         .left = 0,
         .right = 2,
         .flow = {.next = 2, .taken = 1, .condition = tenon::Condition::gt, .weight = 10}},
        {.left = 1},
    };
    tenon::Emitter code(*target, {.text = tenon::EmitterOptions::Text::intel});
    example::compile({{factorial}, {10}}, code);
    code.finish();
    std::fputs(code.text().c_str(), stdout);
}
