// The assembler is made for one target before the source is read, so the main file's lines are searched for a hint.
#include "dialect/dialect.h"

namespace tenon::fasm {
namespace {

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
