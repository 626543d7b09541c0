// Operands in AT&T syntax.
#include "arch/x86/operands.h"
#include "arch/x86/registers.h"

#include <algorithm>

namespace tenon::x86 {
namespace {

class AttReader {
public:
    AttReader(Scanner& text, Instruction& instruction, Recorder line, const Settings& settings)
        : text_(text), instruction_(instruction), line_(line), settings_(settings) {}

    void read(const Spelling& spelling) {
        jumps_ = spelling.flags & Spelling::jumps;
        do {
            Operand& operand = next_operand(text_, instruction_);
            operand.location = text_.location();
            if (jumps_)
                read_target(operand);
            else
                read_operand(operand);
            if (text_.peek() == '{') [[unlikely]] {
                read_decorations(text_, instruction_, operand, settings_);
                instruction_.operand_count -= operand.kind == OperandKind::none;
            }
        } while (text_.accept(','));
        if (!(spelling.flags & Spelling::intel_order) && !far_)
            std::reverse(instruction_.operands, instruction_.operands + instruction_.operand_count);
    }

private:
    [[noreturn, gnu::cold]] static void fail_register(std::string_view name) {
        throw Error{name, fmt::format("there is no register `%{}`", name), suggest_register(name)};
    }

    // No register if none comes next.
    [[gnu::always_inline]] Register accept_register() {
        // Most names are three letters or digits, directly after the `%`.
        const char* start = text_.at;
        if (*start == '%' && start + 4 <= text_.end && is_letter(start[1]) && is_word_char(start[2]) &&
            is_word_char(start[3]) && !is_word_char(start[4]))
            if (Register reg = register_in_text({start + 1, 3}, Syntax::att); reg && reg.bank != zero_index_bank)
                return text_.at = start + 4, reg;
        return accept_any_register();
    }

    Register accept_any_register() {
        if (!text_.accept('%'))
            return settings_.naked_registers || settings_.aliases ? accept_bare_register() : Register{};
        std::string_view name = text_.word();
        Register reg = register_in_text(name, Syntax::att);
        if (!reg || reg.bank == zero_index_bank) [[unlikely]]
            if (!(reg = find_bare_register(name, settings_)))
                fail_register(name);
        return reg == st(0) ? read_stack_register(text_, line_) : reg;
    }

    Register accept_bare_register() {
        Scanner ahead = text_;
        Register reg = find_unmarked_register(ahead.name(), settings_);
        if (reg)
            text_ = ahead;
        return reg == st(0) ? read_stack_register(text_, line_) : reg;
    }

    Value read_number() {
        int64_t number;
        return accept_plain_decimal(number) ? Value(number) : line_.reader().expression(text_);
    }

    // Most numbers are plain decimals, followed directly by what ends them.
    bool accept_plain_decimal(int64_t& number) {
        const char* first = text_.at + (*text_.at == '-');
        const char* next = first;
        uint64_t value = 0;
        for (; is_digit(*next); ++next)
            value = value * 10 + (*next - '0');
        size_t digits = next - first;
        bool ends = next == text_.end || *next == ',' || *next == '(' || *next == ')';
        if (digits - 1 >= 18 || (*first == '0' && digits > 1) || !ends || next > text_.end)
            return false;
        number = first == text_.at ? value : -value;
        text_.at = next;
        return true;
    }

    void read_operand(Operand& operand) {
        char first = *text_.at;
        if (first == '$' && !text_.done()) {
            ++text_.at;
            operand.kind = OperandKind::immediate;
            operand.value = read_number();
        } else if (Register reg = accept_register()) {
            if (reg.bank == segment_bank && text_.accept(':')) {
                operand.flags = reg.number + 1;
                starred_ |= jumps_ && text_.accept('*');
                return read_memory(operand);
            }
            operand.kind = OperandKind::reg;
            operand.reg = reg;
        } else if (first != '{') {
            read_memory(operand);
        }
    }

    // Whether the `(` that comes next opens registers rather than an expression.
    bool opens_registers() const {
        Scanner ahead(text_.at + 1, text_.end);
        char first = ahead.peek();
        return first == '%' || first == ',' ||
               ((settings_.naked_registers || settings_.aliases) && find_unmarked_register(ahead.name(), settings_));
    }

    void read_memory(Operand& operand) {
        operand.kind = OperandKind::memory;
        if (text_.peek() != '(' || !opens_registers())
            operand.value = read_number();
        if (!text_.accept('('))
            return;
        operand.reg = accept_register();
        if (text_.accept(',')) {
            operand.index = accept_register();
            if ((!operand.index || text_.accept(',')) && text_.peek() != ')') {
                Location where = text_.location();
                operand.shift = scale_shift(line_.constant(read_number(), where), where);
                if (!operand.index && operand.shift)
                    fail(where, "a scale needs an index register before it");
            }
        } else if (!operand.reg) {
            text_.fail_expected("a register");
        }
        text_.expect(')');
        if (operand.reg == dx) [[unlikely]]
            settle_port(operand);
    }

    // The port in `dx` may be written like memory.
    void settle_port(Operand& operand) const {
        auto mnemonic = Mnemonic(instruction_.mnemonic);
        bool has_port = mnemonic == Mnemonic::in || mnemonic == Mnemonic::out || mnemonic == Mnemonic::ins ||
                        mnemonic == Mnemonic::outs;
        if (has_port && !operand.index && !operand.flags && operand.value == Value())
            operand.kind = OperandKind::reg;
    }

    // A bare address is where to jump, and `*` comes before whatever holds an address.
    void read_target(Operand& operand) {
        bool indirect = text_.accept('*');
        text_.skip_space();
        read_operand(operand);
        indirect |= starred_;
        if (operand.kind == OperandKind::immediate) {
            far_ = instruction_.operand_count == 2;
            if (!far_ && (indirect || text_.peek() != ','))
                fail(operand.location, "the target of a jump is written without `$`");
            make_far(instruction_);
        } else if (!indirect && operand.kind == OperandKind::memory && !operand.reg && !operand.index &&
                   !operand.flags) {
            operand.kind = OperandKind::immediate;
        } else if (!indirect && operand.kind != OperandKind::none) {
            as_->warn(operand.location, "an indirect jump or call is written with `*`");
        }
    }

    Scanner& text_;
    Instruction& instruction_;
    const Recorder line_;
    const Unrecorded<AssemblerCore&> as_{line_};
    const Settings& settings_;
    bool jumps_ = false, far_ = false;
    /// The `*` came after a segment.
    bool starred_ = false;
};

} // namespace

void read_att_operands(Scanner& text, Instruction& instruction, const Spelling& spelling, Recorder line,
                       const Settings& settings) {
    AttReader(text, instruction, line, settings).read(spelling);
}

} // namespace tenon::x86
