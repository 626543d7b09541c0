// The fasm dialect has fasm's three stages. The preprocessor expands macros, the parser turns its lines into a
// Program, and the interpreter runs that once for each of the assembler's passes.
#include "dialect/fasm/fasm.h"

#include "dialect/fasm/interpreter.h"
#include "dialect/fasm/preprocessor.h"

namespace tenon::fasm {
namespace {

void run_stages(Assembler& as, std::string_view text, const SourceOptions& options, Product& product) {
    Target target = as.options.target;
    bool is_arm = target == Target::arm || target == Target::aarch64;
    if (!is_arm && target != Target::x86_64 && target != Target::i386)
        fail({}, "the fasm dialect is for x86, ARM and AArch64, not for {}", target_name(target));

    Names names(is_arm ? Family::arm : Family::x86, as.diagnostics.sources.arena);
    Variables variables(as, names);
    Program program;
    // Memory that is reserved but never touched costs nothing, while growing copies.
    size_t lines = text.size() / 8;
    names.reserve(lines);
    variables.reserve(lines);
    program.statements.reserve(lines);
    program.steps.reserve(2 * lines);

    Compiler compiler(as, names, variables, program);
    Parser parser(as, names, compiler, program);
    Preprocessor(as, names, compiler, parser, program, options).run(text);
    if (as.diagnostics.has_errors())
        return;
    parser.finish();

    Interpreter interpreter(as, names, variables, compiler, program, options, product);
    as.reader = &interpreter;
    as.run_passes([&] { interpreter.run_pass(); });
    as.reader = nullptr;
    interpreter.declare_symbols();
}

// What one line says about the processor.
void note_target(Scanner line, std::optional<Target>& by_format, std::optional<Target>& by_processor) {
    std::string word = to_lower(line.name());
    bool alone = line.done() || line.peek() == ';';
    if (word == "format") {
        std::string format = to_lower(line.name());
        if (!by_format && (format == "elf" || format == "elf64"))
            by_format = format == "elf" ? Target::i386 : Target::x86_64;
    } else if (alone && word == "code64") {
        by_processor = Target::aarch64;
    } else if (alone && (word == "code32" || word == "code16" || word == "thumb")) {
        by_processor = by_processor.value_or(Target::arm);
    } else if (word == "processor" || word == "coprocessor") {
        line.accept('+') || line.accept('-');
        std::string name = to_lower(line.name());
        if (name.starts_with("cpu64_"))
            by_processor = Target::aarch64;
        else if (name.starts_with("cpu32_") || name.starts_with("copro_") || is_digit(name[0]))
            by_processor = by_processor.value_or(Target::arm);
    }
}

} // namespace

void configure(AssemblerOptions& options) {
    options.passes = true;
    options.preferences.convention = Convention::fasm;
    options.preferences.whole_instruction_set = true;
    options.preferences.global_code_is_function = true;
}

Product assemble_file(Assembler& assembler, std::string_view text, const SourceOptions& options,
                      Format without_format_line) {
    Product product{without_format_line};
    assembler.diagnostics.attempt([&] { run_stages(assembler, text, options, product); });
    return product;
}

void assemble(Assembler& assembler, std::string_view text, const SourceOptions& options) {
    Product product = assemble_file(assembler, text, options, Format::object);
    if (product.format == Format::executable)
        assembler.report({text.data(), "this source lays out a whole executable, so it cannot be linked",
                          "assemble it with `tenon fasm`"});
}

std::optional<Target> declared_target(std::string_view text) {
    std::optional<Target> by_format, by_processor;
    for (size_t start = 0, end; start < text.size(); start = end + 1) {
        end = std::min(text.find('\n', start), text.size());
        Scanner line(text.substr(start, end - start));
        // The first two letters rule out nearly every line.
        if (char first = to_lower(line.peek()), second = first ? to_lower(line.at[1]) : 0;
            first == 'f' || first == 'c' ? second == 'o'
            : first == 'p'               ? second == 'r'
                                         : first == 't' && second == 'h')
            note_target(line, by_format, by_processor);
    }
    return by_processor ? by_processor : by_format;
}

} // namespace tenon::fasm
