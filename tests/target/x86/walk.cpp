#include "walk.h"

#include "support/format.h"
#include "target/x86/classes.h"
#include "target/x86/tables.h"

#include <algorithm>

namespace tenon::x86::test {
namespace {

using std::string;

/// How the operands of one line are chosen.
struct Sample {
    /// Bit n makes operand n one of the highest registers.
    unsigned high = 0;
    bool memory = false;
    /// In the units by which EVEX scales it.
    int64_t displacement = 0;
    enum { lowest, highest, past_highest, past_lowest } immediate = lowest;
    bool mask = false, broadcast = false, rounding = false;
};

class LineWriter {
public:
    LineWriter(const Form& form, const Spelling& spelling, Syntax syntax, Mode mode, Sample sample)
        : form_(form), spelling_(spelling), syntax_(syntax), mode_(mode), sample_(sample) {}

    string line() {
        Lines operands;
        for (unsigned i = 0; i < form_.operand_count; ++i)
            operands.push_back(operand(i));
        if (sample_.mask || (indexed_ && form_.encoding == Encoding::evex))
            operands[0] += "{" + reg("k5") +
                           (operands[0].back() == ']' || form_.rm == 0 || indexed_ || takes(0, is_mask) ? "}" : "}{z}");
        if (sample_.rounding) {
            bool before_last =
                form_.immediate != Form::absent || ((takes(2, is_r32) || takes(2, is_r64)) && syntax_ != Syntax::fasm);
            operands.insert(operands.end() - before_last, form_.flags & Form::rounds ? "{ru-sae}" : "{sae}");
        }
        bool far_pair = spelling_.flags & Spelling::jumps && operands.size() == 2;
        if (att() && !(spelling_.flags & Spelling::intel_order) && !far_pair)
            std::reverse(operands.begin(), operands.end());
        string text = mnemonic();
        for (size_t i = 0; i < operands.size(); ++i)
            text += (i ? ", " : " ") + operands[i];
        return text;
    }

private:
    bool att() const { return syntax_ == Syntax::att; }
    bool takes(unsigned i, Class one) const { return i < form_.operand_count && type_of(form_, i).classes >> one & 1; }
    string reg(const string& name) const { return att() ? "%" + name : name; }

    string mnemonic() const {
        bool prefers_evex = features[form_.features[0]].name.starts_with("avx_") && is_gnu(syntax_);
        string prefix = prefers_evex ? "{vex} " : form_.encoding == Encoding::evex && is_gnu(syntax_) ? "{evex} " : "";
        return prefix + string(text_of(spelling_));
    }

    string operand(unsigned i) {
        const OperandType& type = type_of(form_, i);
        bool jumps =
            att() && spelling_.flags & Spelling::jumps && type.role != Role::relative && type.role != Role::immediate;
        if (type.role == Role::relative)
            return att() ? ".+4" : "$+4";
        if (type.classes & classes_from(is_one, is_symbolic))
            return (att() ? "$" : "") + immediate(type);
        bool has_registers = type.classes & classes_from(is_al, is_tile);
        if (!has_registers || (sample_.memory && type.classes & classes_from(is_memory, is_zmm_indexed)))
            return (jumps ? "*" : "") + memory(type);
        return (jumps ? "*" : "") + reg(register_for(type, i));
    }

    string immediate(const OperandType& type) const {
        auto has = [&](Class one) { return type.classes >> one & 1; };
        if (type.role == Role::implied)
            return has(is_one) ? "1" : "3";
        if (!has(is_positive7))
            return "elsewhere";
        if (has(is_wide))
            return sample_.immediate == Sample::lowest ? "-0x8000000000000000" : "0x7fffffffffffffff";
        int64_t low = has(is_negative31)   ? INT32_MIN
                      : has(is_negative16) ? INT16_MIN
                      : has(is_negative7)  ? INT8_MIN
                                           : 0;
        int64_t high = has(is_positive32)   ? UINT32_MAX
                       : has(is_positive31) ? INT32_MAX
                       : has(is_positive16) ? UINT16_MAX
                       : has(is_positive8)  ? UINT8_MAX
                       : low                ? INT8_MAX
                                            : 15;
        // Not every instruction that takes 255 takes -1 from every assembler.
        bool counts = (type.size == 1 && form_.operand_size != 1 && has(is_positive8)) || (form_.opcode & 0xfe) == 0xc0;
        if (counts || !form_.operand_size || (form_.rm == Form::absent && form_.immediate_size < 4))
            low = 0;
        int64_t values[] = {low, high, high + 1, has(is_negative32) ? -0x100000000 : -high - 2};
        return std::to_string(values[sample_.immediate]);
    }

    string register_for(const OperandType& type, unsigned position) const {
        bool high = sample_.high >> position & 1, wide = high && mode_ == Mode::bits64;
        auto has = [&](Class one) { return type.classes >> one & 1; };
        // Operands differ from each other, as a few instructions require.
        unsigned eight = type.fixed != OperandType::any ? type.fixed : high ? 7 - position : position + 1;
        unsigned sixteen = eight + (wide && type.fixed == OperandType::any ? 8 : 0);
        unsigned vector =
            sixteen + (wide && type.fixed == OperandType::any && form_.encoding == Encoding::evex ? 16 : 0);
        const char* words[] = {"ax", "cx", "dx", "bx", "sp", "bp", "si", "di"};
        auto general = [&](const char* before, const char* after) {
            return sixteen < 8 ? before + string(words[sixteen]) : fmt::format("r{}{}", sixteen, after);
        };
        if (has(is_r32) || has(is_r64) || has(is_r16))
            return has(is_r16) ? general("", "w") : has(is_r32) ? general("e", "d") : general("r", "");
        if (has(is_r8))
            return wide ? "r15b" : high ? "bh" : mode_ == Mode::bits64 ? "sil" : "dl";
        if (has(is_segment))
            return Lines{"es", "cs", "ss", "ds", "fs", "gs"}[type.fixed != OperandType::any ? type.fixed
                                                             : high                         ? 5
                                                                                            : 0];
        if (has(is_st0))
            return fmt::format(fmt::runtime(is_gnu(syntax_) ? "st({})" : "st{}"), has(is_st) ? eight : 0);
        const std::pair<Class, string> names[] = {
            {is_al, "al"},
            {is_cl, "cl"},
            {is_ax, "ax"},
            {is_dx, "dx"},
            {is_eax, "eax"},
            {is_rax, "rax"},
            {is_control, wide ? "cr8" : "cr3"},
            {is_debug, high ? "dr7" : "dr0"},
            {is_test, high ? "tr7" : "tr3"},
            {is_mm, fmt::format("mm{}", eight)},
            {is_xmm, fmt::format("xmm{}", vector)},
            {is_ymm, fmt::format("ymm{}", vector)},
            {is_zmm, fmt::format("zmm{}", vector)},
            {is_mask, fmt::format("k{}", eight & ~unsigned(text_of(spelling_).starts_with("vp2")))},
            {is_bound, fmt::format("bnd{}", eight & 3)},
            {is_tile, fmt::format("tmm{}", eight)}};
        return std::find_if(std::begin(names), std::end(names), [&](auto& name) { return has(name.first); })->second;
    }

    string size_word(const OperandType& type) const {
        const Lines words[] = {
            {"", "byte", "word", "dword", "fword", "qword", "tbyte", "xmmword", "ymmword", "zmmword"},
            {"", "byte", "word", "dword", "", "qword", "tword", "oword", "yword", "zword"},
            {"", "byte", "word", "dword", "fword", "qword", "tword", "xword", "yword", "zword"}};
        bool any_size = type.classes >> is_m8 & type.classes >> is_m512 & 1;
        bool needed = syntax_ == Syntax::intel || form_.flags & (Form::ambiguous | Form::default_size);
        if (att() || any_size || !needed || (sample_.broadcast && syntax_ != Syntax::intel) || !form_.memory_size)
            return "";
        unsigned size = sample_.broadcast
                            ? std::find(size_bytes, std::end(size_bytes), form_.broadcast_size) - size_bytes
                            : form_.memory_size;
        return words[unsigned(syntax_) - 1][size] + (syntax_ == Syntax::intel ? " ptr " : " ");
    }

    string memory(const OperandType& type) {
        indexed_ = type.classes & classes_from(is_xmm_indexed, is_zmm_indexed);
        unsigned bytes = form_.address_size ? form_.address_size : 2 << unsigned(mode_);
        if (bytes == 2 && (indexed_ || features[form_.features[0]].name == "mpx"))
            bytes = 4;
        string e = bytes == 8 ? "r" : bytes == 4 ? "e" : "", base, index, segment;
        int64_t unit = sample_.broadcast ? form_.broadcast_size : 1 << form_.displacement_shift;
        int64_t displacement = sample_.displacement * unit;
        bool high = sample_.high && bytes == 8;
        if (type.role == Role::offset) {
            displacement = bytes == 8 ? 0x123456789abc : 0x1234;
        } else if (type.role != Role::rm) {
            base = e + (form_.opcode == 0xd7 ? "bx" : type.role == Role::string_source ? "si" : "di");
            segment = type.role == Role::string_destination ? "es" : sample_.high ? "fs" : "";
            displacement = 0;
        } else {
            base = high ? "r13" : e + (sample_.high ? "bp" : "bx");
            index = high ? "r12" : sample_.high ? e + "si" : "";
        }
        if (indexed_)
            index = fmt::format("{}mm{}", "xyz"[std::countr_zero(type.classes) - is_xmm_indexed],
                                !high                              ? 4
                                : form_.encoding == Encoding::evex ? 24
                                                                   : 8);
        string scale = index.empty() || bytes == 2 || form_.opcode >> 1 == 0x0d ? "" : "8";
        string broadcast =
            sample_.broadcast ? fmt::format("{{1to{}}}", size_bytes[form_.memory_size] / form_.broadcast_size) : "";
        string in_segment = segment.empty() ? "" : reg(segment) + ":";
        if (att()) {
            string registers = reg(base) + (index.empty() ? "" : "," + reg(index)) + (scale.empty() ? "" : "," + scale);
            return fmt::format("{}{}{}{}", in_segment, displacement ? std::to_string(displacement) : "",
                               base.empty() ? "" : "(" + registers + ")", broadcast);
        }
        string sum = base + (index.empty() ? "" : "+" + index) + (scale.empty() ? "" : "*" + scale);
        sum += displacement || base.empty() ? fmt::format("{:+}", displacement) : "";
        if (type.role == Role::offset && bytes == 8 && !is_gnu(syntax_))
            sum = "qword " + sum;
        return size_word(type) + (is_gnu(syntax_) ? in_segment + "[" : "[" + in_segment) + sum + "]" + broadcast;
    }

    const Form& form_;
    const Spelling& spelling_;
    Syntax syntax_;
    Mode mode_;
    Sample sample_;
    bool indexed_ = false;
};

std::vector<Sample> samples_for(const Form& form) {
    std::vector<Sample> samples = {{}, {.high = 31, .immediate = Sample::highest}};
    if (form.operand_count > 1)
        samples.insert(samples.end(), {{.high = 5}, {.high = 10}});
    if (form.rm != Form::absent && type_of(form, form.rm).classes & classes_from(is_memory, is_zmm_indexed))
        samples.insert(samples.end(),
                       {{.memory = true, .displacement = 127},
                        {.high = 31, .memory = true, .displacement = -129, .immediate = Sample::highest}});
    if (form.flags & Form::maskable)
        samples.push_back({.mask = true});
    if (form.broadcast_size)
        samples.push_back({.memory = true, .displacement = -128, .broadcast = true});
    if (form.flags & (Form::rounds | Form::suppresses))
        samples.push_back({.rounding = true});
    return samples;
}

// Whether a line with this spelling and the form's operands leaves no doubt that it means this form.
bool pins_form(const Spelling& spelling, const Form& form, FormSet bit, const FormSet* filters, Syntax syntax,
               Mode mode) {
    if (!belongs_to(spelling, syntax) || !(filters[by_suffix + spelling.suffix] & bit))
        return false;
    bool has_size = syntax != Syntax::att && form.memory_size &&
                    !(form.rm != Form::absent &&
                      type_of(form, form.rm).classes >> is_m8 & type_of(form, form.rm).classes >> is_m512 & 1);
    bool made_up = is_gnu(syntax) && !belongs_to(spelling, Syntax::nasm);
    if (spelling.suffix)
        return syntax == Syntax::att || !made_up || !has_size;
    if (form.flags & Form::ambiguous)
        return has_size || (syntax == Syntax::att && !form.suffix);
    return has_size || filters[by_default + unsigned(mode)] & bit;
}

void walk_form(Walk& walk, unsigned mnemonic, const Form& form, FormSet bit, Syntax syntax, Mode mode) {
    const FormSet* filters = column_at(mnemonic_rows[mnemonic].filters);
    bool first = true;
    for (const Spelling& spelling : spellings_of(mnemonic)) {
        if (!pins_form(spelling, form, bit, filters, syntax, mode))
            continue;
        for (const Sample& sample : first ? samples_for(form) : std::vector<Sample>{{.memory = true}})
            walk.valid.push_back(LineWriter(form, spelling, syntax, mode, sample).line());
        // A wider form of the same instruction takes over from a narrow immediate.
        bool has_wider = form.immediate_size == 8 ||
                         (form.flags & Form::signed_immediate && form.immediate_size == 1) ||
                         (form.operand_size == 8 && mnemonic == unsigned(Mnemonic::mov));
        if (first && form.immediate != Form::absent && !(form.flags & Form::relative_target) && !has_wider)
            for (auto edge : {Sample::past_highest, Sample::past_lowest})
                walk.invalid.push_back(LineWriter(form, spelling, syntax, mode, {.immediate = edge}).line());
        first = false;
    }
}

} // namespace

Walk walk_table(Syntax syntax, Mode mode, std::string_view without) {
    Walk walk;
    for (unsigned mnemonic = 0; mnemonic < mnemonic_count; ++mnemonic) {
        FormSet present =
            column_at(mnemonic_rows[mnemonic].filters)[by_dialect + 3 * unsigned(syntax) + unsigned(mode)];
        FormSet bit = 1;
        for (const Form& form : forms_of(mnemonic)) {
            string needs = " " + string(features[form.features[0]].name) + " ";
            if (present & bit && (" " + string(without)).find(needs) == string::npos)
                walk_form(walk, mnemonic, form, bit, syntax, mode);
            bit <<= 1;
        }
    }
    return walk;
}

} // namespace tenon::x86::test
