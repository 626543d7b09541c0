#include "basic/assembly/encoding.h"

#include "arch/targets.h"
#include "tenon/x86.h"

#include <algorithm>

namespace tenon::basic {
namespace {

using Precedence = Parser::Level;

AssemblerOptions block_options(Target target) {
    AssemblerOptions options;
    options.target = target;
    options.passes = true;
    options.preferences.use_own_defaults();
    options.preferences.intel_syntax = true;
    options.preferences.compress = false;
    options.preferences.linker_relaxation = false;
    options.preferences.self_contained = true;
    return options;
}

// Those of a target's directives that choose a mode or lay down an instruction.
bool is_mode_directive(std::string_view word) {
    constexpr std::string_view names[] = {
        "arch", "arch_extension", "arm",  "code",   "code16", "code32", "code64", "cpu",
        "fpu",  "insn",           "inst", "inst.n", "inst.w", "option", "syntax", "thumb"};
    return std::find(std::begin(names), std::end(names), word) != std::end(names);
}

bool is_call_or_jump(std::string_view mnemonic) {
    constexpr std::string_view names[] = {"b", "b.w", "bl", "blx", "call", "j", "jal", "jmp", "tail"};
    return std::find(std::begin(names), std::end(names), mnemonic) != std::end(names);
}

bool takes_real_constant(std::string_view mnemonic) {
    return mnemonic == "fmov" || mnemonic == "fdup" || mnemonic == "fcpy" || mnemonic.starts_with("fli.") ||
           (mnemonic.starts_with("vmov") && mnemonic.find(".f") != mnemonic.npos);
}

template <typename T>
Bytes bytes_of(T value, size_t size = sizeof(T)) {
    Bytes bytes(size);
    std::memcpy(bytes.data(), &value, size);
    return bytes;
}

} // namespace

// ---- Operands

// A call or jump may name a routine in quotes, or without them if the program has no such variable.
std::string OperandReader::native_name(std::string_view operand) const {
    if (!assembler || !is_call_or_jump(mnemonic_of(item_.source)))
        return {};
    if (Lexer text(operand); text.peek() == '"') {
        std::string name = text.quoted_string();
        return text.done() ? name : "";
    }
    const Variable* variable = in_.variables.find(operand);
    bool is_free = std::all_of(operand.begin(), operand.end(), is_word_char) && !is_upper_case(operand) &&
                   !is_digit(operand[0]) && !(variable && (variable->is_declared || variable->is_label));
    return is_free && in_.machine_code.library_has(assembler->options.target, std::string(operand))
               ? std::string(operand)
               : "";
}

const BlockItem::Operand& OperandReader::compile(size_t offset, Precedence level) {
    std::optional<Target> target = assembler ? std::optional(assembler->options.target) : std::nullopt;
    for (const BlockItem::Operand& known : item_.operands)
        if (known.begin == offset && known.level == uint8_t(level) && known.target == target)
            return known;
    Parser parser(in_, *item_.unit, item_.source.substr(offset));
    parser.takes_dots = false;
    parser.is_register = [this](std::string_view name) {
        return assembler && assembler->encoder().find_register(name);
    };
    if (std::string_view name = parser.peek_name(); parser.is_register(name))
        throw BasicError{Fault::assembly, fmt::format("Expected a value, found the register `{}`", name),
                         fmt::format("a variable of this name is written `.{}` here", name), name};
    if (std::string native = native_name(parser.rest()); !native.empty()) {
        Term unknown = item_.unit->term([] { return Datum::zero(Type::integer); });
        return item_.operands.emplace_back(
            BlockItem::Operand{offset, item_.source.size(), uint8_t(level), target, unknown, {}, true, native});
    }
    Term term = level == Precedence::factor ? parser.factor() : parser.expression(level);
    BlockItem::Operand operand{
        offset, size_t(parser.at - item_.source.data()), uint8_t(level), target, term, {}, parser.impurities == 0};
    for (const Parser::Mention& mention : parser.mentions)
        operand.variables.push_back(mention.variable);
    return item_.operands.emplace_back(std::move(operand));
}

Datum OperandReader::read(size_t& offset, Precedence level) {
    const BlockItem::Operand& operand = compile(offset, level);
    offset = operand.end;
    if (!prepare_(operand))
        return Datum::zero(Type::integer);
    if (operand.native.empty())
        return operand.term();
    calls_library = true;
    bool lands_in_thumb = is_thumb(*assembler) != (mnemonic_of(item_.source) == "blx");
    return Datum::of(in_.machine_code.stub_for(assembler->options.target, operand.native, lands_in_thumb));
}

std::vector<Datum> OperandReader::values(size_t least, size_t most) {
    std::vector<Datum> values;
    Lexer text(item_.source);
    while (values.size() < least || (values.size() < most && !text.done())) {
        if (!values.empty())
            text.expect(',');
        size_t offset = text.at - item_.source.data();
        values.push_back(held_.emplace_back(read(offset)).get());
        text.at = item_.source.data() + offset;
    }
    if (!text.done())
        text.fail_expected(Fault::syntax, "the end of the statement");
    return values;
}

Bytes OperandReader::data() {
    using ItemKind = BlockItem::Kind;
    Datum value = values(1, 1)[0];
    if (item_.kind == ItemKind::string || (item_.size == 1 && value.is_string()))
        return {value.text().begin(), value.text().end()};
    if (item_.kind == ItemKind::real || (item_.kind == ItemKind::literal && value.is_real()))
        return item_.size == 8 ? bytes_of(value.real()) : bytes_of(float(finite(float(value.real())).real()));
    if (!fits_either(value.integer(), 8 * item_.size))
        fault_at(trim(item_.source), Fault::assembly, "{} does not fit in {} bits", value.integer(), 8 * item_.size);
    return bytes_of(value.integer(), item_.size);
}

Value OperandReader::scan(Scanner& text, Precedence level) {
    size_t offset = text.location() - scanned;
    int64_t value = read(offset, level).integer();
    std::string_view before = item_.masked.substr(0, text.at - scanned);
    text.at = std::min(scanned + offset, text.end);
    if (text.peek() == '[' || (before.find('[') != before.npos && before.find(']') == before.npos))
        address_has_variable |= !compile(before.size(), level).variables.empty();
    return value;
}

std::optional<double> OperandReader::real(Scanner& text) {
    size_t offset = text.location() - scanned;
    double value = read(offset).real();
    text.at = std::min(scanned + offset, text.end);
    return value;
}

Register OperandReader::accept_register(Scanner& text) const {
    Scanner ahead = text;
    Register found = assembler->encoder().find_register(ahead.name());
    if (found)
        text = ahead;
    return found;
}

LinearValue OperandReader::address(Scanner& text) {
    bool has_register = false;
    int depth = 0;
    for (Scanner ahead = text; !has_register && !ahead.done();) {
        char next = ahead.peek();
        depth += (next == '(') - (next == ')');
        if (next == '[' || next == ']' || (next == ',' && depth == 0))
            break;
        has_register = bool(accept_register(ahead));
        ahead.at += !has_register && ahead.name().empty();
    }
    if (!has_register)
        return expression(text);

    // BASIC's parser stops before `* register`, and the assembler adds and scales.
    auto part = [&](Precedence level) {
        Register reg = accept_register(text);
        return reg ? LinearValue(reg) : LinearValue(scan(text, level));
    };
    LinearValue sum;
    bool negative = text.accept('-');
    do {
        Location place = text.location();
        LinearValue product = part(Precedence::product);
        while (text.accept('*'))
            product = assembler->combine(Operator::multiply, product, part(Precedence::power), place);
        sum = assembler->combine(negative ? Operator::subtract : Operator::add, sum, product, place);
        negative = text.accept('-');
    } while (negative || text.accept('+'));
    return sum;
}

// ---- Instructions

Encoding::Encoding(Target target) : assembler_(block_options(target), encoder_factory(target), diagnostics_) {}

void Encoding::run_passes(const std::function<bool()>& pass) {
    numbering_errors(Fault::assembly, [&] {
        assembler_.run_passes([&] {
            assembler_.switch_to(assembler_.section(standard_section(".text")));
            assembler_.set_origin(0);
            items_.clear();
            if (!pass())
                assembler_.unsettle("a label");
        });
    });
    // Nothing will link this code, so a field that was left for a linker would stay empty.
    Object object = numbering_errors(Fault::assembly, [&] { return assembler_.finish(); });
    for (const Object::Section& section : object.sections)
        if (!section.relocations.empty() && section.name == ".text")
            throw BasicError{Fault::assembly,
                             "This operand needs a linker, and a block has none",
                             {},
                             {},
                             *std::prev(items_.upper_bound(section.relocations[0].offset))->second};
}

// Runs `work` on a Scanner over `text`, and moves any error to the same place in the program's line.
template <typename Work>
void Encoding::with_text(OperandReader& operands, std::string_view text, Work work) {
    const BlockItem& item = operands.item();
    operands.assembler = &assembler_;
    operands.scanned = text.data();
    assembler_.reader = &operands;
    assembler_.begin_statement(text.data());
    Diagnostics::Mark mark = diagnostics_.mark();
    try {
        Scanner scanner(text);
        work(scanner);
    } catch (Error& error) {
        diagnostics_.rewind(mark);
        size_t offset = uintptr_t(error.span.begin) - uintptr_t(text.data());
        Span span;
        if (offset <= item.text.size()) {
            span.begin = item.text.data() + offset;
            span.size = std::min(error.span.size, item.text.size() - offset);
        }
        throw BasicError{Fault::assembly, std::move(error.message), std::move(error.note), span};
    }
    if (diagnostics_.empty())
        return;
    std::vector<Diagnostic> reports = diagnostics_.render();
    diagnostics_.rewind({});
    for (Diagnostic& report : reports) {
        if (report.severity == Severity::error)
            throw BasicError{Fault::assembly, std::move(report.message)};
        warnings_.push_back(std::move(report.message));
    }
}

bool Encoding::is_directive(const BlockItem& item) {
    std::string word = mnemonic_of(item.source);
    return is_mode_directive(word) && !word.starts_with("ins") && !assembler_.encoder().is_mnemonic(word);
}

bool Encoding::directive(Scanner& text) {
    Scanner operands = text;
    std::string word = to_lower(operands.name());
    if (!is_mode_directive(word) || assembler_.encoder().is_mnemonic(word) ||
        !assembler_.target_directive('.' + word, operands))
        return false;
    operands.expect_end();
    return true;
}

bool Encoding::read_instruction(Scanner& text, Instruction& instruction) {
    instruction.location = text.location();
    if (directive(text) || !assembler_.encoder().parse(text, instruction))
        return false;
    text.expect_end();
    return true;
}

void Encoding::catch_up(const Area& area, int64_t address) {
    for (auto at = area.directives.begin(); at != area.directives.end() && at->first <= address; ++at) {
        Scanner text(diagnostics_.sources.arena.copy(at->second));
        directive(text);
    }
}

// A target reads a floating-point constant as digits, so one that is a BASIC expression is written out for it.
std::string_view Encoding::with_real_operand(OperandReader& operands) {
    const BlockItem& item = operands.item();
    if (!takes_real_constant(mnemonic_of(item.source)))
        return item.masked;
    Scanner text(item.masked);
    for (text.at = std::find(text.at, text.end, ','); text.accept(','); text.at = std::find(text.at, text.end, ',')) {
        bool has_hash = text.accept('#');
        Scanner ahead = text;
        std::string_view word = ahead.word();
        if (!has_hash && (assembler_.encoder().find_register(word) || ahead.peek() == '.' || ahead.peek() == '/') &&
            !word.empty() && !is_digit(word[0]))
            continue;
        size_t begin = text.location() - item.masked.data(), end = begin;
        if (word == "min" || word == "inf" || word == "nan" || word.starts_with("0x"))
            break;
        double value = operands.read(end).real();
        if (!trim(item.source.substr(end)).empty())
            break;
        return diagnostics_.sources.arena.copy(fmt::format("{}{:#}", item.masked.substr(0, begin), value));
    }
    return item.masked;
}

Bytes Encoding::encode(OperandReader& operands, int64_t address) {
    assembler_.set_origin(address);
    size_t start = assembler_.offset();
    items_[start] = &operands.item();
    with_text(operands, with_real_operand(operands), [&](Scanner& text) {
        Instruction instruction;
        if (!read_instruction(text, instruction))
            return;
        // `[RIP+label]` means the label, as it does to GNU as, although here a label is a number.
        if (assembler_.options.target == Target::x86_64)
            for (Operand& operand : instruction.operands)
                if (operand.kind == OperandKind::memory && operand.reg == x86::rip && operands.address_has_variable)
                    operand.flags |= x86::operand_flag::target_address;
        assembler_.instruction(instruction);
    });
    std::span<const uint8_t> laid = assembler_.contents(assembler_.current_section()).subspan(start);
    return {laid.begin(), laid.end()};
}

void Encoding::parse(OperandReader& operands) {
    with_text(operands, with_real_operand(operands), [&](Scanner& text) {
        Instruction instruction;
        read_instruction(text, instruction);
    });
}

Bytes Encoding::no_operations(size_t size) {
    Bytes bytes(size);
    if (assembler_.options.target == Target::xtensa && size > 1) {
        // Its own padding is zeros, which cannot be run. Three-byte and two-byte no-operations fill any other size.
        for (size_t at = 0, step; at < size; at += step) {
            step = size - at == 2 || size - at == 4 ? 2 : 3;
            store_sized(&bytes[at], step == 2 ? 0xf03d : 0x0020f0, unsigned(step));
        }
        return bytes;
    }
    if (size)
        assembler_.encoder().pad_code(bytes, assembler_.encoder().mode->padding_style);
    return bytes;
}

} // namespace tenon::basic
