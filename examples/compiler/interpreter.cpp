#include "compiler/ir.h"

namespace example {
namespace {

bool holds(tenon::Condition condition, uint32_t a, uint32_t b) {
    // Conditions come in pairs of opposites.
    const bool firsts[] = {a == b, int32_t(a) < int32_t(b), int32_t(a) > int32_t(b), a<b, a> b};
    return firsts[uint8_t(condition) / 2] != (uint8_t(condition) % 2 == 1);
}

uint32_t run(Program& program, const Function& function, uint32_t first, uint32_t second) {
    uint32_t variables[variable_count] = {first, second};
    for (const BasicBlock* block = &function[0];;) {
        for (const Step& step : block->steps) {
            uint32_t a = variables[step.a], b = variables[step.b], &to = variables[step.to];
            switch (step.op) {
            case Op::constant: to = step.number; break;
            case Op::load_global: to = program.globals[step.number]; break;
            case Op::store_global: program.globals[step.number] = static_cast<int32_t>(a); break;
            case Op::call: to = run(program, program.functions[step.number], a, b); break;
            case Op::add: to = a + b; break;
            case Op::subtract: to = a - b; break;
            case Op::multiply: to = a * b; break;
            case Op::bit_and: to = a & b; break;
            case Op::bit_xor: to = a ^ b; break;
            }
        }
        const tenon::Block& flow = block->flow;
        if (flow.next == tenon::Block::none)
            return variables[block->left];
        bool branches =
            flow.taken != tenon::Block::none && holds(flow.condition, variables[block->left], variables[block->right]);
        block = &function[branches ? flow.taken : flow.next];
    }
}

} // namespace

int32_t interpret(Program program) { return static_cast<int32_t>(run(program, program.functions.back(), 0, 0)); }

} // namespace example
