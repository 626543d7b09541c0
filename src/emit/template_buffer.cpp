// Templates for a CodeBuffer. Each statement is a step: mostly a byte pattern, and perhaps a label to bind or to reach.
#include "emit/compiled_template.h"
#include "emit/general_encoding.h"
#include "tenon/code.h"
#include "tenon/detail/x64_writer.h"

namespace tenon {
namespace {

using emit::CompiledStatement;
using emit::Patch;

struct BufferStep {
    enum Kind : uint8_t { plain, binds, branches, general };

    std::unique_ptr<emit::BytePattern> bytes;
    Kind kind = plain;
    /// Whether `label` counts the template's own labels, and not its arguments.
    bool is_local = false;
    uint32_t label = 0;
    emit::LabelField field;
    const CompiledStatement* statement = nullptr;
};

struct BufferTemplate {
    uint64_t key, conditions;
    /// Only compared, never read: they may have been unloaded.
    const uint16_t* shapes;
    const char* literal;
    std::vector<BufferStep> steps;
    /// The labels that it defines by name. Each use gets new ones.
    std::vector<std::string_view> locals;
    std::unique_ptr<emit::CompiledTemplate> compiled;
    const BufferTemplate* next = nullptr;
};

/// One use of a template.
struct TemplateUse {
    const BufferTemplate& entry;
    const int64_t* values;
    uint64_t first_local;

    CodeLabel label_of(const BufferStep& step) const {
        return {step.is_local ? first_local + step.label : static_cast<uint64_t>(values[step.label])};
    }
};

constinit std::atomic<const BufferTemplate*> buffer_templates[4096] = {};

[[noreturn]] void refuse_symbol(std::string_view name) {
    if (name == emit::here_name || name == emit::zero_name)
        fail({}, "a code buffer has no symbols or addresses to branch to: give a CodeLabel");
    fail({}, "a code buffer has no symbols, and this template does not define `{}`: give a CodeLabel", name);
}

[[noreturn]] void refuse_label_here() {
    fail({},
         "a label can only be the target of a branch, or a nearby address, in an instruction whose holes are plain");
}

std::vector<Argument> arguments_of(const uint16_t* shapes, const int64_t* values) {
    std::vector<Argument> arguments;
    for (uint16_t shape : std::span(shapes + 1, *shapes)) {
        int64_t value = *values++;
        switch (shape & 0xff) {
        case Argument::reg: arguments.emplace_back(Register(shape >> 8, value)); break;
        case Argument::symbol: arguments.emplace_back(Label{1}); break;
        case Argument::x86_condition: arguments.emplace_back(x86::Condition(value & 15)); break;
        case Argument::arm_condition: arguments.emplace_back(aarch64::Condition(value & 15)); break;
        default: arguments.emplace_back(value).detail = 0;
        }
    }
    return arguments;
}

const Patch* label_patch(const CompiledStatement& statement) {
    auto is_label = [](const Patch& patch) { return patch.kind == Patch::symbol || patch.kind == Patch::named; };
    auto found = std::ranges::find_if(statement.patches, is_label);
    return statement.is_patched && found != statement.patches.end() ? &*found : nullptr;
}

// Puts the error on the template's line, and adds the integers.
[[noreturn]] void refuse_statement(Error error, const emit::CompiledTemplate& compiled,
                                   const CompiledStatement& statement, std::span<const Argument> arguments) {
    std::string numbers;
    for (const Argument& argument : arguments.subspan(statement.first_argument, statement.hole_count()))
        if (argument.kind == Argument::integer)
            append(numbers, "{}{}", numbers.empty() ? " (with " : ", ", argument.value.constant);
    error.message += numbers + (numbers.empty() ? "" : ")");
    error.span = statement.source;
    Diagnostics diagnostics;
    diagnostics.sources.declare("<template>", compiled.text, 1);
    diagnostics.error(std::move(error));
    throw Failure(diagnostics.render());
}

BufferStep step_for(const CompiledStatement& statement, const BufferTemplate& whole) {
    BufferStep step{.statement = &statement};
    auto name_label = [&](std::string_view name) {
        step.is_local = true;
        step.label = std::ranges::find(whole.locals, name) - whole.locals.begin();
        if (step.label == whole.locals.size())
            refuse_symbol(name);
    };
    if (statement.kind == CompiledStatement::Kind::directive)
        fail({}, "a code buffer has no directives: call `data` or `align`, or use an Emitter");
    if (statement.kind == CompiledStatement::Kind::label) {
        step.kind = BufferStep::binds;
        step.label = statement.first_argument;
        if (!statement.hole_count())
            name_label(statement.marked);
        else if (whole.compiled->shapes[step.label] != Argument::symbol)
            fail({}, "only a CodeLabel can be defined here");
        return step;
    }
    const Patch* label = label_patch(statement);
    if (label && label->kind == Patch::named)
        name_label(whole.compiled->names[label->source]);
    else if (label)
        step.label = label->source;
    if (statement.is_patched)
        step.bytes = byte_pattern(whole.compiled->target, statement.instruction, statement.patches, emit::as_numbers,
                                  &step.field);
    step.kind = !step.bytes ? BufferStep::general : label ? BufferStep::branches : BufferStep::plain;
    return step;
}

[[gnu::noinline]] const BufferTemplate& add_template(BufferTemplate head, Target target, std::string_view text,
                                                     const int64_t* values) try {
    auto made = std::make_unique<BufferTemplate>(std::move(head));
    const std::vector<Argument> arguments = arguments_of(made->shapes, values);
    made->compiled = emit::compile_template(target, text, arguments);
    for (const CompiledStatement& statement : made->compiled->statements)
        if (statement.kind == CompiledStatement::Kind::label && !statement.hole_count())
            made->locals.push_back(statement.marked);
    for (const CompiledStatement& statement : made->compiled->statements) {
        try {
            made->steps.push_back(step_for(statement, *made));
        } catch (Error& error) {
            refuse_statement(std::move(error), *made->compiled, statement, arguments);
        }
    }
    std::atomic<const BufferTemplate*>& bucket = buffer_templates[made->key % std::size(buffer_templates)];
    return emit::publish(bucket, std::move(made));
} catch (Error& error) {
    throw failure_of(std::move(error));
}

/// Reads a statement that cannot be patched.
class BufferReader final : public emit::TemplateReader {
public:
    BufferReader(Assembler& assembler, std::span<const Argument> given) : TemplateReader(assembler) {
        assembler.reader = this;
        arguments = given;
    }

private:
    Value named(std::string_view name) override {
        if (name.starts_with(".L.") || name[0] != '.')
            refuse_symbol(name);
        refuse_label_here();
    }
};

} // namespace

struct CodeBuffer::Templates {
    static void put_patched(CodeBuffer& code, const TemplateUse& use, const BufferStep& step,
                            std::span<const Argument> arguments) {
        const Patch* label = label_patch(*step.statement);
        Instruction instruction = step.statement->instruction;
        for (const Patch& patch : step.statement->patches)
            if (patch.kind != Patch::symbol && patch.kind != Patch::named)
                patch.apply_number(instruction.operands[patch.place], arguments[patch.source]);
        Value address = label ? std::exchange(instruction.operands[label->place].value, 0) : Value();
        bool is_rip_relative =
            label && code.target_ == Target::x86_64 && instruction.operands[label->place].reg == x86::rip;
        if (label && (address.modifier || !(is_rip_relative || step.bytes)))
            refuse_label_here();
        std::span<const uint8_t> bytes = emit::LoneEncoder::of(code.target_).encode(instruction);
        uint8_t *start = code.room(), *end = std::copy(bytes.begin(), bytes.end(), start);
        if (is_rip_relative) {
            auto back = static_cast<int64_t>(code.bytes_from_displacement(instruction, label->place, {start, end}));
            check_range({}, "the displacement", address.constant, INT32_MIN, INT32_MAX);
            code.refer(use.label_of(step), end - back, x64::planning::rel32, address.constant - back);
        } else if (label) {
            reach_label(code, use, step, start, end);
        }
        code.commit(end);
    }

    static void put_text(CodeBuffer& code, const CompiledStatement& statement, std::span<const Argument> arguments) {
        for (const Argument& argument : arguments.subspan(statement.first_argument, statement.hole_count()))
            if (argument.kind == Argument::symbol)
                refuse_label_here();
        emit::LoneEncoder encoder(code.target_); // A new one, since a statement such as `.req` would change it.
        BufferReader reader(encoder.as, arguments);
        Arena text;
        if (Instruction instruction;
            reader.parse(text.copy(fill_holes(code.target_, statement, arguments)), instruction))
            code.raw(encoder.encode(instruction));
    }

    [[gnu::noinline]] static void put_generally(CodeBuffer& code, const TemplateUse& use, const BufferStep& step,
                                                const uint16_t* shapes) {
        const CompiledStatement& statement = *step.statement;
        const std::vector<Argument> arguments = arguments_of(shapes, use.values);
        try {
            try {
                if (statement.is_patched)
                    return put_patched(code, use, step, arguments);
            } catch (Error&) { // As in an Emitter, the text has the last word.
                if (label_patch(statement))
                    throw;
            }
            put_text(code, statement, arguments);
        } catch (Error& error) {
            refuse_statement(std::move(error), *use.entry.compiled, statement, arguments);
        }
    }

    static void reach_label(CodeBuffer& code, const TemplateUse& use, const BufferStep& step, uint8_t* start,
                            uint8_t* end) {
        if (step.field.field)
            code.refer(use.label_of(step), end - step.field.back, *step.field.field, step.field.addend);
        else
            code.add_jump(use.label_of(step), start);
    }

    /// Undoes the steps before `failed`.
    [[gnu::cold]] static void take_back(CodeBuffer& code, const TemplateUse& use, const BufferStep* failed,
                                        size_t size) {
        for (const BufferStep& step : std::span(use.entry.steps.data(), failed))
            if (step.kind == BufferStep::binds)
                code.labels_[code.index_of(use.label_of(step))] = {};
        while (!code.items_.empty() && code.items_.back().offset >= size + bool(code.items_.back().boundary))
            code.items_.pop_back();
        while (!code.references_.empty() && code.references_.back().place.offset >= size)
            code.references_.pop_back();
        code.end_ = code.begin_ + size;
    }
};

void CodeBuffer::run_template(const TemplateText& text, const uint16_t* shapes, uint64_t conditions,
                              const int64_t* values) {
    uint64_t key = text.hash + conditions + reinterpret_cast<uintptr_t>(shapes) / 2 + uint64_t(target_);
    const BufferTemplate* entry = buffer_templates[key % std::size(buffer_templates)].load(std::memory_order_acquire);
    while (entry && (entry->key != key || entry->literal != text.text.data() || entry->shapes != shapes ||
                     entry->conditions != conditions))
        entry = entry->next;
    if (!entry) [[unlikely]]
        entry = &add_template({key, conditions, shapes, text.text.data()}, target_, text.text, values);

    const TemplateUse use{*entry, values, first_label_ + labels_.size()};
    if (!entry->locals.empty()) [[unlikely]]
        labels_.resize(labels_.size() + entry->locals.size());
    const size_t start_size = size();
    const BufferStep *step = entry->steps.data(), *last = step + entry->steps.size();
    try {
        for (; step != last; ++step) {
            if (step->kind == BufferStep::plain) [[likely]] {
                if (uint8_t* end = step->bytes->write(room(), values)) [[likely]] {
                    commit(end);
                    continue;
                }
            } else if (step->kind == BufferStep::binds) {
                bind(use.label_of(*step));
                continue;
            } else if (uint8_t* end =
                           step->kind == BufferStep::branches ? step->bytes->write(room(), values) : nullptr) {
                Templates::reach_label(*this, use, *step, end_, end);
                commit(end);
                continue;
            }
            Templates::put_generally(*this, use, *step, shapes);
        }
    } catch (...) {
        Templates::take_back(*this, use, step, start_size);
        throw;
    }
}

} // namespace tenon
