#include "emit/compiled_template.h"

#include "arch/targets.h"
#include "emit/processors.h"

#include <algorithm>

namespace tenon::emit {
namespace {

// Chosen so that no operator but a sum of multiples agrees with a line through them all.
constexpr int64_t integer_samples[] = {-1, 0x5a5a'1234'5678'9abc, -0x3c3c'9876'5432'10f7};
// Most banks have these and their odd neighbours, and no parser treats them specially.
constexpr uint8_t register_samples[] = {2, 6};

bool same_operand(const Operand& a, const Operand& b) {
    return a.kind == b.kind && a.shape == b.shape && a.reg == b.reg && a.index == b.index && a.shift == b.shift &&
           a.amount == b.amount && a.flags == b.flags && a.value == b.value;
}

bool same_instruction(const Instruction& a, const Instruction& b) {
    return a.mnemonic == b.mnemonic && a.operand_count == b.operand_count && a.condition == b.condition &&
           a.flags == b.flags && std::equal(a.operands, a.operands + a.operand_count, b.operands, same_operand);
}

class Prober final : public TemplateReader {
public:
    Prober(Assembler& assembler, CompiledTemplate& compiled, std::span<const Argument> actual)
        : TemplateReader(assembler), compiled_(compiled), samples_(actual.begin(), actual.end()) {
        assembler.reader = this;
        arguments = samples_;
        // Only the shapes of the first arguments count, so that what a template does never depends on its first use.
        for (size_t i = 0; Argument & sample : samples_) {
            sample.number = register_samples[i++ % std::size(register_samples)];
            if (sample.kind == Argument::integer || sample.kind == Argument::symbol)
                sample.value = sample.kind == Argument::integer ? 0 : Value::of(as->new_symbol());
        }
    }

    // Says whether the statement can be patched.
    bool probe(CompiledStatement& statement) {
        statement_ = &statement;
        std::vector<std::pair<uint32_t, uint8_t>> places;
        if (!parse_samples(statement.instruction, places) || !find_symbols())
            return false;
        for (auto [argument, place] : places)
            statement.patches.push_back({Patch::operand, place, argument});
        for (uint32_t i = statement.first_argument; i < statement.first_argument + statement.hole_count(); ++i)
            if ((samples_[i].kind == Argument::integer && !find_integer(i)) ||
                (samples_[i].kind == Argument::reg && !find_register(i)))
                return false;
        return is_linear();
    }

private:
    Value named(std::string_view name) override {
        if (name == "." || name == "$")
            return as->here();
        size_t index = std::find(compiled_.names.begin(), compiled_.names.end(), name) - compiled_.names.begin();
        if (index == compiled_.names.size()) {
            compiled_.names.emplace_back(name);
            name_symbols_.push_back(as->new_symbol());
        }
        return Value::of(name_symbols_[index]);
    }

    bool parse_samples(Instruction& parsed, std::vector<std::pair<uint32_t, uint8_t>>& places) {
        try {
            bool is_instruction =
                parse(text_.copy(fill_holes(compiled_.target, *statement_, samples_)), parsed, &places);
            for (auto [argument, place] : places)
                parsed.operands[place].value = {};
            return is_instruction;
        } catch (Error&) {
            return false;
        }
    }

    // The instruction with one sample changed.
    std::optional<Instruction> with(uint32_t index, Argument changed) {
        std::swap(samples_[index], changed);
        Instruction parsed;
        std::vector<std::pair<uint32_t, uint8_t>> places;
        bool parses = parse_samples(parsed, places);
        samples_[index] = changed;
        return parses ? std::optional(parsed) : std::nullopt;
    }

    // Every symbol in the instruction must be an argument or a name, and every such argument must be there.
    bool find_symbols() {
        auto first = samples_.begin() + statement_->first_argument, last = first + statement_->hole_count();
        ptrdiff_t missing =
            std::count_if(first, last, [](const Argument& sample) { return sample.kind == Argument::symbol; });
        for (uint8_t place = 0; place < statement_->instruction.operand_count; ++place) {
            Value value = statement_->instruction.operands[place].value;
            auto argument = std::find_if(first, last, [&](const Argument& sample) {
                return sample.kind == Argument::symbol && sample.value.plus == value.plus;
            });
            auto name = std::find(name_symbols_.begin(), name_symbols_.end(), SymbolId(value.plus));
            if (value.minus || (value.plus && argument == last && name == name_symbols_.end()))
                return false;
            missing -= argument != last;
            if (argument != last)
                statement_->patches.push_back({Patch::symbol, place, uint32_t(argument - samples_.begin())});
            else if (value.plus)
                statement_->patches.push_back({Patch::named, place, uint32_t(name - name_symbols_.begin())});
        }
        return missing == 0;
    }

    bool find_integer(uint32_t index) {
        const Instruction& base = statement_->instruction;
        std::optional<Instruction> changed = with(index, 1);
        for (uint8_t place = 0; changed && place < base.operand_count; ++place)
            if (int64_t factor =
                    wrapping_subtract(changed->operands[place].value.constant, base.operands[place].value.constant)) {
                statement_->patches.push_back({Patch::add_scaled, place, index, factor});
                changed->operands[place].value.constant = base.operands[place].value.constant;
                return same_instruction(*changed, base);
            }
        return false;
    }

    bool find_register(uint32_t index) {
        const Instruction& base = statement_->instruction;
        Register own{samples_[index].detail, samples_[index].number}, other{own.bank, uint8_t(own.number ^ 1)};
        std::optional<Instruction> changed = with(index, other);
        for (uint8_t place = 0; changed && place < base.operand_count; ++place)
            for (auto [field, kind] : {std::pair(&Operand::reg, Patch::reg), std::pair(&Operand::index, Patch::index)})
                if (base.operands[place].*field == own && changed->operands[place].*field == other) {
                    statement_->patches.push_back({kind, place, index});
                    changed->operands[place].*field = own;
                    return same_instruction(*changed, base);
                }
        return false;
    }

    // Changes all the integers at once, and sees whether the patches predict the result.
    bool is_linear() {
        for (int64_t sample : integer_samples) {
            Instruction expected = statement_->instruction, parsed;
            std::vector<Argument> zeros = samples_;
            for (const Patch& patch : statement_->patches)
                if (patch.kind == Patch::add_scaled) {
                    samples_[patch.source].value = sample = sample == -1 ? -1 : wrapping_multiply(sample, 0x10003);
                    int64_t& constant = expected.operands[patch.place].value.constant;
                    constant = wrapping_add(constant, wrapping_multiply(sample, patch.factor));
                }
            std::vector<std::pair<uint32_t, uint8_t>> places;
            bool agrees = parse_samples(parsed, places) && same_instruction(parsed, expected);
            std::copy(zeros.begin(), zeros.end(), samples_.begin());
            if (!agrees)
                return false;
        }
        return true;
    }

    CompiledTemplate& compiled_;
    std::vector<Argument> samples_;
    std::vector<SymbolId> name_symbols_;
    CompiledStatement* statement_ = nullptr;
    Arena text_;
};

} // namespace

AssemblerOptions emitter_assembler_options(Target target) {
    AssemblerOptions options{target};
    options.preferences.use_own_defaults();
    options.preferences.intel_syntax = options.canonical_order = true;
    options.stack = AssemblerOptions::Stack::not_executable;
    options.limits.is_watched = true;
    return options;
}

std::unique_ptr<CompiledTemplate> compile_template(Target target, std::string_view text,
                                                   std::span<const Argument> arguments) {
    auto compiled = std::make_unique<CompiledTemplate>(CompiledTemplate{0, target, text.data(), std::string(text)});
    for (const Argument& argument : arguments)
        compiled->shapes.push_back(argument.shape());
    Diagnostics unheard;
    unheard.throws_warnings = true; // So that statement stays text, and warns whenever it is emitted.
    Assembler assembler(emitter_assembler_options(target), encoder_factory(target), unheard);
    if (target == Target::arm)
        assembler.target_directive(".syntax", "unified");
    Prober prober(assembler, *compiled, arguments);
    for (TemplateStatement& split : split_template(compiled->text, assembler.encoder())) {
        CompiledStatement& statement = compiled->statements.emplace_back(CompiledStatement{std::move(split)});
        statement.is_patched = statement.kind == TemplateStatement::Kind::instruction && prober.probe(statement);
        statement.instruction.location = statement.source.data();
        // A statement that is left as text is looked at when it is emitted, where an error has a place.
        compiled->counts_bytes |= statement.is_patched && counts_bytes(target, statement, arguments);
        for (Operand& operand : statement.instruction.operands)
            operand.location = statement.instruction.location;
    }
    return compiled;
}

const CompiledTemplate& TemplateCache::add(uint64_t key, Target target, std::string_view text,
                                           std::span<const Argument> arguments) {
    std::unique_ptr<CompiledTemplate> compiled = compile_template(target, text, arguments);
    compiled->key = key;
    for (CompiledStatement& statement : compiled->statements)
        if (statement.is_patched)
            statement.bytes = byte_pattern(target, statement.instruction, statement.patches);
    return publish(buckets_[key % bucket_count], std::move(compiled));
}

void TemplateCache::declare_all(Sources& sources) {
    for (const std::atomic<const CompiledTemplate*>& bucket : buckets_)
        for (const CompiledTemplate* entry = bucket.load(std::memory_order_acquire); entry; entry = entry->next)
            if (!sources.position(entry->text.data()))
                sources.declare("<template>", entry->text, 1);
}

} // namespace tenon::emit
