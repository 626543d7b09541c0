#pragma once

#include "dialect/gnu/parser.h"
#include "emit/compiled_template.h"
#include "emit/printer.h"
#include "emit/processors.h"
#include "emit/statement_log.h"
#include "tenon/emitter.h"

namespace tenon {

struct Emitter::State {
    State(Target target, const EmitterOptions& options);

    /// Runs `work`. If it throws, takes back what it emitted and throws a Failure.
    template <typename Work>
    [[gnu::noinline]] auto guarded(Work&& work) {
        if (stage != Stage::open) [[unlikely]]
            refuse_as_closed();
        fresh_labels.clear();
        lasting = Lasting::none;
        Undo undo{as.checkpoint(), printer ? printer->statement_count() : 0, log ? log->entries().size() : 0};
        try {
            return work();
        } catch (Error& error) {
            take_back(undo);
            refuse(std::move(error));
        } catch (FatalError& fatal) {
            take_back(undo);
            refuse(std::move(fatal.error));
        }
    }
    /// The same for one instruction or label, which leaves nothing to take back unless somebody is watching.
    template <typename Work>
    void guarded_step(Work&& work) {
        if (stage != Stage::open || as.is_observed()) [[unlikely]]
            return guarded(work);
        try {
            work();
        } catch (Error& error) {
            refuse(std::move(error));
        } catch (FatalError& fatal) {
            refuse(std::move(fatal.error));
        }
    }
    [[noreturn]] void refuse(Error error);
    [[noreturn]] void refuse_as_closed();

    // template_emission.cpp
    void emit(const emit::CompiledTemplate& compiled, std::span<const Argument> arguments);
    const emit::CompiledStatement* emit_bytes(const emit::CompiledStatement* first, const emit::CompiledStatement* last,
                                              const Argument* arguments);
    void emit_statement(const emit::CompiledTemplate& compiled, const emit::CompiledStatement& statement,
                        std::span<const Argument> arguments);
    void patch_next(const emit::CompiledTemplate& compiled, const emit::CompiledStatement& statement,
                    std::span<const Argument> arguments);
    void emit_as_text(const emit::TemplateStatement& statement, std::span<const Argument> arguments);
    [[noreturn]] void explain(Error& error, const emit::TemplateStatement& statement,
                              std::span<const Argument> arguments);
    void run_directive(std::string_view text);
    SymbolId named(std::string_view name);
    void define(SymbolId label);

    // emitter.cpp
    SymbolId start_symbol(std::string_view name, const FunctionOptions& options);
    void end_function();
    void describe(SymbolId id, SymbolType type, Binding binding, Visibility visibility);
    SymbolId area(SymbolId& start, std::string_view section);
    void check(Value value) const;

    class Reader final : public emit::TemplateReader {
    public:
        explicit Reader(State& state) : TemplateReader(state.as), state_(state) {}

    private:
        Value named(std::string_view name) override {
            return name == "." || name == "$" ? as->here() : as->use(state_.named(name));
        }
        State& state_;
    };

    struct Undo {
        Assembler::Checkpoint checkpoint;
        size_t printed, logged;
    };
    void take_back(const Undo& undo);

    Instruction next;
    const Idioms& processor;
    enum class Stage : uint8_t { open, finished, spoilt } stage = Stage::open;
    Diagnostics diagnostics;
    Assembler as;
    Reader reader;
    const SourceOptions no_options;
    std::unique_ptr<gnu::Parser> directives;
    std::unique_ptr<Printer> printer;
    std::unique_ptr<StatementLog> log;
    std::optional<std::string> text;

    /// The labels that the template being emitted has defined.
    std::vector<SymbolId> fresh_labels;
    /// How far the call has got with what cannot be taken back: most directives, and the end of a function.
    enum class Lasting : uint8_t { none, begun, done } lasting = Lasting::none;
    /// Whether the encoder is still as byte patterns take it to be. No flag or directive of the target has changed it.
    bool takes_byte_patterns = as.options.machine_flags.empty();
    NameMap<SymbolId> local_labels;
    SymbolId data_start = 0, glob_start = 0;
    /// It gets its value only at the end, so that a branch to it is relocated.
    SymbolId address_zero = 0;
    NameMap<uint32_t> source_files;

    // The current function.
    SymbolId function = 0;
    bool unwinds = false;
    std::vector<UnwindRule> unwind_rules;
};

} // namespace tenon
