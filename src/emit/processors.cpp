#include "emit/processors.h"

#include "support/error.h"
#include "support/parts.h"
#include "support/text.h"
#include "tenon/x86.h"

#include <algorithm>

namespace tenon::emit {
namespace {

bool is_branch(const Idioms& processor, std::string_view mnemonic) {
    mnemonic.remove_prefix(mnemonic.starts_with('_'));
    mnemonic.remove_suffix(mnemonic.ends_with(".w") || mnemonic.ends_with(".n") ? 2 : 0);
    for (std::string_view pattern : Parts(processor.branches, ' ')) {
        std::string_view stem = pattern.substr(0, pattern.find_first_of("*?"));
        if (!mnemonic.starts_with(stem))
            continue;
        std::string_view ending = mnemonic.substr(stem.size());
        ending.remove_prefix(ending.starts_with('.'));
        bool is_condition = std::ranges::count(arm_conditions, ending) || std::ranges::count(arm_comparisons, ending);
        if (ending.empty() || pattern.back() == '*' || (pattern.back() == '?' && is_condition))
            return true;
    }
    return false;
}

} // namespace

std::string spelling(Target target, const Argument& argument) {
    const Idioms& processor = info_of(target).idioms;
    unsigned index = argument.detail;
    std::string name;
    if (argument.kind == Argument::reg && index)
        name = processor.register_name({argument.detail, argument.number});
    else if (argument.kind == Argument::condition && index < processor.condition_names.size())
        name = processor.condition_names[index];
    else if (argument.kind == processor.own_condition && index < processor.own_condition_names.size())
        return std::string(processor.own_condition_names[index]);
    if (name.empty())
        fail({}, "{} has no such {}", target_name(target), argument.kind == Argument::reg ? "register" : "condition");
    return name;
}

size_t branch_destination(Target target, std::string_view statement) {
    std::string_view rest = statement;
    auto take_word = [&] {
        std::string word = to_lower(rest.substr(0, rest.find_first_of(" \t")));
        rest = trim(rest.substr(word.size()));
        return word;
    };
    std::string mnemonic = take_word();
    while (mnemonic.starts_with('{') || mnemonic == "bnd")
        mnemonic = take_word();
    if (!is_branch(info_of(target).idioms, mnemonic))
        return statement.size();
    rest = trim(rest.substr(rest.rfind(',') + 1));
    if (std::string start = to_lower(rest.substr(0, 6)); start == "short " || start.starts_with("near "))
        take_word();
    return rest.data() - statement.data() + rest.starts_with('#');
}

bool counts_bytes(Target target, const TemplateStatement& statement, std::span<const Argument> arguments) {
    if (!info_of(target).idioms.islands.interval || statement.kind != TemplateStatement::Kind::instruction)
        return false;
    std::string text = to_lower(fill_holes(target, statement, arguments));
    std::string_view place = trim(std::string_view(text).substr(branch_destination(target, text)));
    if (place.empty()) {
        std::erase_if(text, is_space);
        return target == Target::arm && (text.find("[pc") != text.npos || text.find(",pc,") != text.npos);
    }
    if (statement.marked.back() == TemplateStatement::hole_mark) {
        const Argument& last = arguments[statement.first_argument + statement.hole_count() - 1];
        return last.kind == Argument::integer && !last.detail;
    }
    bool is_label = place.ends_with('b') || place.ends_with('f');
    bool is_distance = target == Target::aarch64 && (is_digit(place[0]) || place[0] == '-') && !is_label;
    return is_distance || (place[0] == '.' && place.size() > 1 && !is_name_char(place[1]));
}

void make_position_independent(Target target, Instruction& instruction) {
    for (Operand& operand : std::span(instruction.operands, target == Target::x86_64 ? instruction.operand_count : 0))
        if (operand.kind == OperandKind::memory && operand.value.plus && !operand.reg && !operand.index &&
            !(operand.flags & x86::operand_flag::segment))
            operand.reg = x86::rip;
}

} // namespace tenon::emit
