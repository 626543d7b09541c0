#include "link/script/printer.h"

#include "link/script/evaluator.h"
#include "link/script/lexer.h"

#include <algorithm>

namespace tenon::linker {
namespace {

std::string file_pattern_text(const FilePattern& files) {
    return files.has_colon ? fmt::format("{}:{}", files.archive.text(), files.member.text())
                           : std::string(files.member.text());
}

std::string exclusion_text(const std::vector<FilePattern>& excluded) {
    std::string text;
    for (auto files = excluded.rbegin(); files != excluded.rend(); ++files)
        append(text, "{}{}", text.empty() ? "EXCLUDE_FILE(" : " ", file_pattern_text(*files));
    return text.empty() ? text : text + ") ";
}

std::string sorted_text(SortKey key, std::string text) {
    constexpr std::string_view names[] = {"", "SORT_NONE", "SORT_BY_NAME", "SORT_BY_ALIGNMENT",
                                          "SORT_BY_INIT_PRIORITY"};
    return key == SortKey::unset ? text : fmt::format("{}({})", names[size_t(key)], text);
}

} // namespace

bool is_constant(const Expression& expression) {
    using Op = Expression::Op;
    bool is_pure = expression.op == Op::number || expression.op == Op::log2_ceil ||
                   (expression.op >= Op::negate && expression.op <= Op::logical_or);
    // From the right, since long sums nest to the left.
    return is_pure && std::all_of(std::rbegin(expression.operands), std::rend(expression.operands),
                                  [](const Expression* operand) { return !operand || is_constant(*operand); });
}

std::string expression_text(Link& link, const Expression& expression) {
    using Op = Expression::Op;
    if (is_constant(expression))
        return fmt::format("{:#x}", Evaluator(link, {}).evaluate(expression).value);
    auto operand = [&](size_t index) { return expression_text(link, *expression.operands[index]); };
    std::string_view spelling = spelling_of(expression.op);
    switch (expression.op) {
    case Op::dot: return ".";
    case Op::symbol: return std::string(expression.name);
    case Op::size_of_headers: return "SIZEOF_HEADERS";
    case Op::max_page_size: return "CONSTANT (MAXPAGESIZE)";
    case Op::negate: return fmt::format("- ({})", operand(0));
    case Op::complement: return fmt::format("~ ({})", operand(0));
    case Op::logical_not: return fmt::format("! ({})", operand(0));
    case Op::choose: return fmt::format("{}?{}:{}", operand(0), operand(1), operand(2));
    case Op::assertion: return fmt::format("ASSERT ({}, {})", operand(0), expression.name);
    case Op::segment_start: return fmt::format("SEGMENT_START (\"{}\", {})", expression.name, operand(0));
    default: break;
    }
    if (!expression.operands[0])
        return fmt::format("{} ({})", spelling, expression.name);
    if (!expression.operands[1])
        return fmt::format("{} ({})", spelling, operand(0));
    return spelling.size() > 2 ? fmt::format("{} ({}, {})", spelling, operand(0), operand(1))
                               : fmt::format("({} {} {})", operand(0), spelling, operand(1));
}

std::string rule_text(const InputRule& rule) {
    std::string patterns;
    for (const SectionPattern& pattern : rule.patterns) {
        std::string text = exclusion_text(pattern.excluded_files) + std::string(pattern.name.text());
        text = sorted_text(pattern.sort[0], sorted_text(pattern.sort[1], text));
        append(patterns, "{}{}", patterns.empty() ? "" : " ", pattern.reversed ? "REVERSE(" + text + ")" : text);
    }
    return fmt::format("{}{}({})", exclusion_text(rule.excluded_files),
                       sorted_text(rule.sort_files ? SortKey::name : SortKey::unset, file_pattern_text(rule.files)),
                       patterns);
}

} // namespace tenon::linker
