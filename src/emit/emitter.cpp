// Functions, labels, data and the result.
#include "emit/emitter_state.h"

#include "arch/targets.h"

namespace tenon {
namespace {

AssemblerOptions options_for_emitter(Target target, const EmitterOptions& given) {
    AssemblerOptions options = emit::emitter_assembler_options(target);
    options.machine_flags = given.machine_flags;
    return options;
}

// Runs `work` in another section.
template <typename Work>
auto in_data_section(Assembler& as, std::string_view name, uint32_t alignment, Work work) {
    if (!std::has_single_bit(alignment))
        fail({}, "the alignment {} is not a power of two", alignment);
    struct Return {
        Assembler& as;
        SectionId section;
        ~Return() { as.switch_to(section); }
    } back{as, as.current_section()};
    as.switch_to(as.section(standard_section(name)));
    // Padding by hand keeps every offset a known number.
    Section& section = as.section_at(as.current_section());
    section.alignment = std::max<uint64_t>(section.alignment, alignment);
    if (uint64_t padding = -as.offset() & (alignment - 1))
        as.fill(static_cast<int64_t>(padding), 1, 0, nullptr);
    return work();
}

} // namespace

Emitter::State::State(Target target, const EmitterOptions& options)
    : processor(info_of(target).idioms), as(options_for_emitter(target, options), encoder_factory(target), diagnostics),
      reader(*this) {
    as.reader = &reader;
    as.expect_source(16 << 10);
    as.unwind_log = &unwind_rules;
    if (options.text != EmitterOptions::Text::none)
        as.add_observer(*(printer = std::make_unique<Printer>(as, options.text == EmitterOptions::Text::intel)));
    if (options.record_statements)
        as.add_observer(*(log = std::make_unique<StatementLog>(as)));
    as.switch_to(as.section(standard_section(".text")));
    as.code().reserve(4 << 10);
    if (target == Target::arm)
        as.target_directive(".syntax", "unified");
}

void Emitter::State::take_back(const Undo& undo) {
    if (lasting == Lasting::done || (lasting == Lasting::begun && as.position() != undo.checkpoint.position))
        stage = Stage::spoilt;
    as.rewind(undo.checkpoint);
    for (SymbolId label : fresh_labels)
        as[label].kind = SymbolKind::undefined;
    if (printer)
        printer->rewind(undo.printed);
    if (log)
        log->rewind(undo.logged);
}

void Emitter::State::refuse(Error error) {
    emit::TemplateCache::declare_all(diagnostics.sources);
    diagnostics.rewind({});
    diagnostics.error(std::move(error));
    std::vector<Diagnostic> messages = diagnostics.render();
    diagnostics.rewind({});
    throw Failure(std::move(messages));
}

void Emitter::State::refuse_as_closed() {
    if (stage == Stage::finished)
        refuse({{}, "the emitter has finished"});
    refuse({{},
            "an earlier call failed after a step that cannot be taken back",
            "to go on after a failure, give a directive such as `.ltorg` a call of its own"});
}

Emitter::Emitter(Target target, const EmitterOptions& options) {
    try {
        state_ = std::make_unique<State>(target, options);
    } catch (Error& error) {
        throw failure_of(std::move(error));
    }
    next_ = &state_->next;
    family_ = state_->processor.family;
}

Emitter::Emitter(Emitter&&) noexcept = default;
Emitter& Emitter::operator=(Emitter&&) noexcept = default;
Emitter::~Emitter() = default;

Target Emitter::target() const { return state_->as.options.target; }

void Emitter::raw(std::span<const uint8_t> bytes) {
    Assembler& as = state_->as;
    state_->guarded([&] {
        if (unsigned unit = as.encoder().mode->alignment; bytes.size() % unit)
            fail({}, "{} raw bytes would leave the next instruction off its {}-byte boundary", bytes.size(), unit);
        as.begin_statement(nullptr);
        as.bytes(bytes);
    });
}

void Emitter::align(uint32_t boundary) {
    state_->guarded([&] { state_->as.align({boundary}, nullptr); });
}

void Emitter::State::describe(SymbolId id, SymbolType type, Binding binding, Visibility visibility) {
    as[id].type = type;
    as[id].visibility = visibility;
    as.set_binding(id, binding);
}

SymbolId Emitter::State::start_symbol(std::string_view name, const FunctionOptions& options) {
    SymbolId id = as.symbol_copying_name(name);
    uint32_t alignment = options.alignment ? options.alignment : processor.function_alignment;
    if (as[id].is_defined() || name.empty())
        fail({}, "a function cannot be called `{}`: that name is {}", name, name.empty() ? "empty" : "taken");
    if (!std::has_single_bit(alignment))
        fail({}, "the alignment {} is not a power of two", alignment);
    end_function();
    as.switch_to(as.section({options.section, SectionKind::bytes, SectionFlag::allocated | SectionFlag::code}));
    if (as.options.target == Target::xtensa)
        as.target_directive(".literal_position");
    as.align({alignment}, nullptr);
    describe(id, SymbolType::function, options.binding, options.visibility);
    as.label(function = id);
    unwinds = options.unwind;
    if (unwinds) {
        as.unwind({UnwindRule::Kind::startproc});
        as.unwind({UnwindRule::Kind::remember_state}); // For `blocks` to go back to.
    }
    unwind_rules.clear();
    return id;
}

void Emitter::State::end_function() {
    if (log)
        log->close();
    if (!function)
        return;
    SymbolId ending = std::exchange(function, 0);
    lasting = Lasting::done;
    if (processor.has_pools)
        as.target_directive(".ltorg");
    if (unwinds)
        as.unwind({UnwindRule::Kind::endproc});
    as.set_size(ending, as.combine(Operator::subtract, as.here(), Value::of(ending), nullptr), nullptr);
}

Value Emitter::function(std::string_view name, const FunctionOptions& options) {
    return state_->guarded([&] {
        SymbolId id = state_->start_symbol(name, options);
        state_->local_labels = {};
        return Value::of(id);
    });
}

void Emitter::end_function() {
    state_->guarded([&] { state_->end_function(); });
    state_->local_labels = {};
}

Label Emitter::label() {
    Assembler& as = state_->as;
    SymbolId id = as.new_symbol("(a label)");
    as[id].flags |= Symbol::must_be_defined;
    return {id};
}

void Emitter::bind(Label label) {
    state_->guarded_step([&] {
        state_->check(label);
        if (!label.symbol)
            fail({}, "this Label did not come from `Emitter::label`");
        state_->as.label(label.symbol);
    });
}

Value Emitter::symbol(std::string_view name) {
    return state_->guarded([&] {
        if (name.empty() || name.find('\0') != name.npos)
            fail({}, "a symbol's name cannot be empty, or hold a zero byte");
        return state_->as.use(state_->as.symbol_copying_name(name));
    });
}

void Emitter::source_line(std::string_view file, uint32_t line, uint32_t column) {
    State& state = *state_;
    state.guarded([&] {
        if (!state.source_files.find(file)) {
            uint32_t number = state.source_files.size() + 1;
            state.as.source_file({number, {}, file});
            state.source_files[state.diagnostics.sources.arena.copy(file)] = number;
        }
        state.as.source_line({*state.source_files.find(file), line, column});
    });
}

SymbolId Emitter::State::area(SymbolId& start, std::string_view section) {
    return start ? start : start = in_data_section(as, section, 1, [&] { return as.label_here(); });
}

Value Emitter::data_address(uint64_t offset) {
    return state_->guarded([&] { return Value::of(state_->area(state_->data_start, ".data")) + offset; });
}

Value Emitter::glob_address(uint64_t offset) {
    return state_->guarded([&] { return Value::of(state_->area(state_->glob_start, ".bss")) + offset; });
}

uint64_t Emitter::data(std::span<const uint8_t> bytes, uint32_t alignment) {
    Assembler& as = state_->as;
    data_address(0);
    return state_->guarded([&] {
        return in_data_section(as, ".data", alignment, [&] {
            as.bytes(bytes);
            return as.offset() - bytes.size();
        });
    });
}

uint64_t Emitter::data_pointer(Value address) {
    Assembler& as = state_->as;
    data_address(0);
    return state_->guarded([&] {
        state_->check(address);
        return in_data_section(as, ".data", as.address_size(), [&] {
            as.data(address, as.address_size(), nullptr);
            return as.offset() - as.address_size();
        });
    });
}

uint64_t Emitter::reserve(uint64_t size, uint32_t alignment) {
    Assembler& as = state_->as;
    glob_address(0);
    return state_->guarded([&] {
        return in_data_section(as, ".bss", alignment, [&] {
            uint64_t offset = as.offset();
            // In parts, since one huge reservation would be sized by layout and make later offsets unknown.
            check_range({}, "the size of the zeroed data",
                        static_cast<int64_t>(offset + std::min<uint64_t>(size, UINT32_MAX)), 0, INT32_MAX);
            for (uint64_t part; (part = std::min<uint64_t>(offset + size - as.offset(), 1 << 26));)
                as.fill(static_cast<int64_t>(part), 1, 0, nullptr);
            return offset;
        });
    });
}

Value Emitter::constant(std::span<const uint8_t> bytes, uint32_t alignment) {
    Assembler& as = state_->as;
    return state_->guarded([&] {
        return in_data_section(as, ".rodata", alignment, [&] {
            Value address = as.here();
            as.bytes(bytes);
            return address;
        });
    });
}

void Emitter::variable(std::string_view name, Value address, uint64_t size, Binding binding, Visibility visibility) {
    SymbolId id = symbol(name).plus;
    state_->guarded([&] {
        state_->check(address);
        state_->as.assign(id, address, false);
        state_->describe(id, SymbolType::data, binding, visibility);
        state_->as.set_size(id, static_cast<int64_t>(size), nullptr);
    });
}

Object Emitter::finish() {
    State& state = *state_;
    end_function();
    state.stage = State::Stage::finished;
    Object object;
    if (state.address_zero)
        state.as.assign(state.address_zero, 0, false);
    state.diagnostics.attempt([&] { object = state.as.finish(); });
    if (state.diagnostics.has_errors()) {
        emit::TemplateCache::declare_all(state.diagnostics.sources);
        throw Failure(state.diagnostics.render());
    }
    object.name = "<emitted code>";
    if (state.printer && !state.diagnostics.attempt([&] { state.text = state.printer->text(object); }))
        throw Failure(state.diagnostics.render());
    return object;
}

const std::string& Emitter::text() const {
    if (!state_->text)
        state_->refuse({{}, "`text` needs `EmitterOptions::text`, and comes after `finish`"});
    return *state_->text;
}

uint64_t Emitter::offset(Label label) const {
    const Assembler& as = state_->as;
    if (state_->stage != State::Stage::finished || label.symbol >= as.symbol_count() ||
        as[label.symbol].kind != SymbolKind::label)
        state_->refuse({{}, "a label has an offset once it is bound and the emitter has finished"});
    return as.offset_of(as[label.symbol]);
}

std::vector<EmittedStatement> Emitter::statements() const {
    State& state = *state_;
    if (!state.log || state.stage != State::Stage::finished)
        state.refuse({{}, "`statements` needs `EmitterOptions::record_statements`, and comes after `finish`"});
    emit::TemplateCache::declare_all(state.diagnostics.sources);
    std::vector<EmittedStatement> statements;
    for (const StatementLog::Entry& entry : state.log->entries()) {
        uint64_t start = state.as.offset_of(entry.start);
        std::string_view text = state.diagnostics.sources.position(entry.location).value_or(SourcePosition()).text;
        statements.push_back({trim(text), state.log->section_of(entry), start, state.as.offset_of(entry.end) - start});
    }
    return statements;
}

} // namespace tenon
