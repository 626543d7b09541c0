// Constants, calls and jump tables: steps that take several instructions on some targets.
#include "arch/convention.h"
#include "emit/emitter_state.h"

namespace tenon {

void Emitter::State::load_constant(Register to, Value value) {
    const CallingConvention& rules = convention();
    if (to.bank != rules.banks.word && to.bank != rules.banks.i32)
        fail({}, "a number or an address needs an integer register of 32 bits or more");
    bool is_narrow = as.address_size() == 4 || to.bank != rules.banks.word;
    if (value.is_constant() && is_narrow && !fits_either(value.constant, 32))
        fail({}, "{:#x} does not fit in 32 bits", value.constant);
    if (value.is_constant()) {
        auto emit_step = [&](const TemplateText& idiom, std::initializer_list<Argument> arguments) {
            emit_idiom(idiom, arguments);
        };
        return rules.instructions.load_number(emit_step, to, is_narrow ? int32_t(value.constant) : value.constant);
    }
    if (to.bank != rules.banks.word)
        fail({}, "an address needs a whole register");
    const TemplateText& idiom = rules.instructions.load_address;
    const Argument arguments[] = {to, value, to, to, value};
    emit_idiom(idiom, std::span(arguments, count_holes(idiom.text)));
}

void Emitter::State::transfer_to(Value destination, const TemplateText& direct, const TemplateText& indirect) {
    if (!destination.is_constant())
        return emit_idiom(direct, {destination});
    load_constant(convention().scratch, destination);
    emit_idiom(indirect, {convention().scratch});
}

void Emitter::load_integer(Register to, Value value) {
    state_->guarded([&] { state_->load_constant(to, state_->own(value)); });
}

void Emitter::load_real(Register to, std::span<const uint8_t> bytes) {
    State& state = *state_;
    state.islands.expect_real_literal();
    state.guarded([&] {
        const CallingConvention& rules = state.convention();
        bool is_double = bytes.size() == sizeof(double);
        const TemplateText& idiom = rules.instructions.load_reals[is_double];
        if (idiom.text.empty() || to.bank != (is_double ? rules.banks.f64 : rules.banks.f32))
            fail({}, "the emitter cannot load a {} into this register", is_double ? "double" : "float");
        Value bits = is_double ? load<int64_t>(bytes.data()) : load<uint32_t>(bytes.data());
        state.emit_idiom(idiom, {to, state.processor.has_pools ? bits : state.add_constant(bytes, bytes.size())});
    });
}

void Emitter::call(Value function) {
    State& state = *state_;
    const CallingConvention::Instructions& instructions = state.convention().instructions;
    state.guarded([&] { state.transfer_to(state.own(function), instructions.call, instructions.call_register); });
}

void Emitter::jump_by_table(Register index, std::span<const Label> targets) {
    State& state = *state_;
    const CallingConvention& rules = state.convention();
    const CallingConvention::Instructions& instructions = rules.instructions;
    bool is_inline = !instructions.load_inline_table.text.empty();
    auto work = [&] {
        if (targets.empty() || index.bank != rules.banks.word || index == rules.scratch || index == rules.stack_pointer)
            fail({}, "a jump table needs a target, and an index in a whole register that is not the scratch register");
        for (Label target : targets)
            state.own(target);
        SymbolId table = label().symbol;
        if (is_inline)
            state.emit_idiom(instructions.load_inline_table, {rules.scratch, state.as.use(table)});
        else
            state.load_constant(rules.scratch, state.as.use(table));
        state.emit_idiom(instructions.table_jump,
                         std::vector<Argument>(count_holes(instructions.table_jump.text), index));
        state.add_table(table, targets, instructions.table_is_absolute, is_inline);
    };
    state.guarded(work, is_inline ? 4 * targets.size() : 0);
}

} // namespace tenon
