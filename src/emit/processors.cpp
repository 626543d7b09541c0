#include "emit/processors.h"

#include "support/parts.h"
#include "target/aarch64/encoder.h"
#include "target/arm/names.h"
#include "target/x86/registers.h"
#include "tenon/x86.h"

#include <algorithm>

namespace tenon::emit {
namespace {

constexpr std::string_view x86_comparisons[] = {"e", "ne", "l", "ge", "g", "le", "b", "ae", "a", "be"};
constexpr std::string_view arm_comparisons[] = {"eq", "ne", "lt", "ge", "gt", "le", "lo", "hs", "hi", "ls"};
constexpr std::string_view riscv_comparisons[] = {"eq", "ne", "lt", "ge", "gt", "le", "ltu", "geu", "gtu", "leu"};
constexpr std::string_view xtensa_comparisons[] = {"eq", "ne", "lt", "ge", "", "", "ltu", "geu", "", ""};

constexpr std::string_view x86_conditions[] = {"o", "no", "b", "ae", "e", "ne", "be", "a",
                                               "s", "ns", "p", "np", "l", "ge", "le", "g"};
constexpr std::string_view arm_conditions[] = {"",   "eq", "ne", "cs", "cc", "mi", "pl", "vs", "vc",
                                               "hi", "ls", "ge", "lt", "gt", "le", "al", "nv"};

std::string aarch64_name(Register reg) {
    std::string name;
    aarch64::print_register(name, reg);
    return name;
}

std::string lettered(std::string_view banks, Register reg) {
    return reg.bank && reg.bank <= banks.size() ? fmt::format("{}{}", banks[reg.bank - 1], reg.number) : "";
}

std::string riscv_name(Register reg) { return lettered("xfv", reg); }
std::string xtensa_name(Register reg) { return lettered("afbm", reg); }

// clang-format off
constexpr Processor
    x86_processor    {Target::x86_64,  16, 16, false, true,  "jmp %", Template<2>("j% %"),       true,  x86_comparisons,    x86::register_name,
                      "j* call* loop* xbegin"},
    aarch64_processor{Target::aarch64, 16, 8,  true,  false, "b %",   Template<2>("b.% %"),      true,  arm_comparisons,    aarch64_name,
                      "b? bc? bl cbz cbnz tbz tbnz adr"},
    arm_processor    {Target::arm,     4,  4,  true,  false, "b %",   Template<2>("b% %"),       true,  arm_comparisons,    arm::register_name,
                      "b? bl? blx? cbz cbnz adr?"},
    riscv_processor  {Target::riscv32, 4,  4,  false, false, "j %",   Template<4>("b% %, %, %"), false, riscv_comparisons,  riscv_name,
                      "beq* bne* blt* bge* bgt* ble* j jal call tail c.j c.jal c.beqz c.bnez"},
    xtensa_processor {Target::xtensa,  4,  4,  false, false, "j %",   Template<4>("b% %, %, %"), false, xtensa_comparisons, xtensa_name,
                      "beq* bne* blt* bge* bb* ball bnall bany bnone bt bf j call0 call4 call8 call12 loop*"};
// clang-format on

bool is_branch(const Processor& processor, std::string_view mnemonic) {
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

const Processor& processor_of(Target target) {
    constexpr const Processor* processors[] = {&x86_processor,   &x86_processor,   &aarch64_processor, &arm_processor,
                                               &riscv_processor, &riscv_processor, &xtensa_processor};
    return *processors[static_cast<size_t>(target)];
}

std::string spelling(Target target, const Argument& argument) {
    const Processor& processor = processor_of(target);
    unsigned index = argument.detail;
    std::string name;
    if (argument.kind == Argument::reg && index)
        name = processor.register_name({argument.detail, argument.number});
    else if (argument.kind == Argument::condition && index < std::size(x86_comparisons))
        name = processor.condition_names[index];
    else if (argument.kind == Argument::x86_condition && processor.condition_names == x86_comparisons &&
             index < std::size(x86_conditions))
        name = x86_conditions[index];
    else if (argument.kind == Argument::arm_condition && processor.condition_names == arm_comparisons &&
             index < std::size(arm_conditions))
        return std::string(arm_conditions[index]);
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
    if (!is_branch(processor_of(target), mnemonic))
        return statement.size();
    rest = trim(rest.substr(rest.rfind(',') + 1));
    if (std::string start = to_lower(rest.substr(0, 6)); start == "short " || start.starts_with("near "))
        take_word();
    return rest.data() - statement.data() + rest.starts_with('#');
}

void make_position_independent(Target target, Instruction& instruction) {
    for (Operand& operand : std::span(instruction.operands, target == Target::x86_64 ? instruction.operand_count : 0))
        if (operand.kind == OperandKind::memory && operand.value.plus && !operand.reg && !operand.index &&
            !(operand.flags & x86::operand_flag::segment))
            operand.reg = x86::rip;
}

} // namespace tenon::emit
