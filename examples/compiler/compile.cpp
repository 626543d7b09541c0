// The part of the compiler that is the same for every target.
#include "compiler/back_ends.h"

#include <string>

namespace example {
namespace {

void compile_step(const Step& step, BackEnd& back, std::span<const tenon::Value> functions) {
    if (step.op >= Op::store_global)
        back.load(back.first, 4 * step.a);
    if (step.op >= Op::call)
        back.load(back.second, 4 * step.b);
    switch (step.op) {
    case Op::constant: back.constant(step.number); break;
    case Op::load_global: back.load_global(4 * step.number); break;
    case Op::store_global: return back.store_global(4 * step.number);
    case Op::call: back.call(functions[step.number]); break;
    default: back.calculate(step.op);
    }
    back.store(back.first, 4 * step.to);
}

void compile_function(const Function& function, tenon::Emitter& code, BackEnd& back,
                      std::span<const tenon::Value> functions) {
    back.enter();
    back.store(back.first, 0);
    back.store(back.second, 4);
    back.constant(0);
    for (int variable = 2; variable < variable_count; ++variable)
        back.store(back.first, 4 * variable);

    std::vector<tenon::Block> graph;
    for (const BasicBlock& block : function) {
        graph.push_back(block.flow);
        graph.back().left = back.first;
        graph.back().right = back.second;
    }
    code.blocks(graph, [&](uint32_t index) {
        const BasicBlock& block = function[index];
        for (const Step& step : block.steps)
            compile_step(step, back, functions);
        if (block.flow.next == tenon::Block::none) {
            back.load(back.first, 4 * block.left);
            back.leave();
        } else if (block.flow.taken != tenon::Block::none) {
            back.load(back.first, 4 * block.left);
            back.load(back.second, 4 * block.right);
            back.compare();
        }
    });
}

} // namespace

void compile(const Program& program, tenon::Emitter& code) {
    std::unique_ptr<BackEnd> back = back_end_for(code);
    code.data({reinterpret_cast<const uint8_t*>(program.globals.data()), 4 * program.globals.size()}, 4);
    code.reserve(4, 4);
    std::vector<tenon::Value> functions;
    for (size_t i = 0; i < program.functions.size(); ++i)
        functions.push_back(code.symbol("function" + std::to_string(i)));
    for (size_t i = 0; i < program.functions.size(); ++i) {
        code.function("function" + std::to_string(i),
                      {.binding = tenon::Binding::local, .unwind = code.target() != tenon::Target::xtensa});
        compile_function(program.functions[i], code, *back, functions);
    }

    code.function("_start", {.unwind = code.target() != tenon::Target::xtensa});
    back->enter();
    back->constant(0);
    back->store(back->first, 0);
    back->load(back->second, 0);
    back->call(functions.back());
    back->report();
}

} // namespace example
