#include "walk.h"

#include "arch/x86/apx.h"
#include "arch/x86/classes.h"
#include "arch/x86/forms.h"
#include "harness/random.h"
#include "support/format.h"

#include <algorithm>

namespace tenon::x86::test {
namespace {

std::string_view first_need(const Form& form) {
    return feature_table.first_of(form.needs ? needs_of(form) : feature::i8086).name;
}

bool is_newer_than_reference(const Form& form) {
    return form.needs && &feature_table.last_of(needs_of(form)) >= &feature_table.first_of(feature::apx_f);
}

using std::string;
using tenon::test::Random;

const Lines word_names = {"ax", "cx", "dx", "bx", "sp", "bp", "si", "di"};
const Lines segment_names = {"es", "cs", "ss", "ds", "fs", "gs"};

string general_register(unsigned number, unsigned bytes) {
    if (number >= 8)
        return fmt::format("r{}{}", number, bytes == 2 ? "w" : bytes == 4 ? "d" : "");
    return (bytes == 2 ? "" : bytes == 4 ? "e" : "r") + word_names[number];
}

/// How the operands of one line are chosen.
struct Sample {
    /// Bit n makes operand n one of the highest registers.
    unsigned high = 0;
    bool memory = false;
    /// In the units by which EVEX scales it.
    int64_t displacement = 0;
    enum { lowest, highest, past_highest, past_lowest } immediate = lowest;
    bool mask = false, broadcast = false, rounding = false;
    /// General registers are from r16 to r31.
    bool apx = false;
    bool keeps_flags = false;
    /// If set, it chooses the registers and numbers instead.
    Random* random = nullptr;
};

struct Address {
    string segment, base, index, scale, displacement;
};

class LineWriter {
public:
    LineWriter(const Form& form, const Spelling& spelling, Syntax syntax, Mode mode, Sample sample)
        : form_(form), spelling_(spelling), syntax_(syntax), mode_(mode), sample_(sample), random_(sample.random) {}

    string line() {
        Lines operands;
        for (unsigned i = 0; i < form_.operand_count; ++i)
            operands.push_back(operand(i));
        if (sample_.mask || (indexed_ && form_.encoding == Encoding::evex))
            operands[0] += "{" + reg(fmt::format("k{}", random_ ? 1 + random_->below(7) : 5)) +
                           (operands[0].back() == ']' || form_.rm == 0 || indexed_ || takes(0, is_mask) ? "}" : "}{z}");
        if (sample_.rounding) {
            bool before_last =
                form_.immediate != Form::absent || ((takes(2, is_r32) || takes(2, is_r64)) && syntax_ != Syntax::fasm);
            const char* mode = random_ ? random_->pick({"{rn-sae}", "{rd-sae}", "{ru-sae}", "{rz-sae}"}) : "{ru-sae}";
            operands.insert(operands.end() - before_last, form_.flags & Form::rounds ? mode : "{sae}");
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

    string random_prefix() const {
        if (form_.flags & Form::lockable && sample_.memory)
            return "lock ";
        if (form_.encoding == Encoding::vex && random_->one_in(2))
            return "{vex3} ";
        if (sample_.memory && form_.flags & Form::has_modrm)
            return random_->one_in(2) ? "{disp8} " : mode_ == Mode::bits16 ? "{disp16} " : "{disp32} ";
        // docs/targets/x86.md lists these as differing.
        bool differs = form_.encoding == Encoding::xop || takes(0, is_st0) || text_of(spelling_).starts_with("xchg");
        return form_.flags & Form::has_modrm && !differs ? random_->pick({"{load} ", "{store} "}) : "";
    }

    string mnemonic() const {
        bool prefers_evex = first_need(form_).starts_with("avx_") && is_gnu(syntax_);
        string prefix = prefers_evex ? "{vex} " : form_.encoding == Encoding::evex && is_gnu(syntax_) ? "{evex} " : "";
        // GNU as 2.46 refuses a pseudo-prefix where the first operand is in braces.
        if (sample_.rounding || form_.flags & Form::tests_condition)
            prefix = "";
        if (random_ && !random_->one_in(4))
            prefix = random_->one_in(6) ? random_prefix() : "";
        string flags = !(form_.flags & Form::tests_condition) ? "" : sample_.high ? " {dfv=of,zf}" : " {dfv=cf}";
        return (sample_.keeps_flags ? "{nf} " : prefix) + string(text_of(spelling_)) + flags;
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
        if (has(is_wide) && random_)
            return std::to_string(random_->between(INT64_MIN, INT64_MAX));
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
        return std::to_string(random_ ? random_->between(low, high) : values[sample_.immediate]);
    }

    string register_for(const OperandType& type, unsigned position) const {
        auto has = [&](Class one) { return type.classes >> one & 1; };
        // Without `random_`, operands differ from each other, as a few instructions require.
        bool high = sample_.high >> position & 1, wide = high && mode_ == Mode::bits64;
        unsigned number = type.fixed != OperandType::any ? type.fixed
                          : random_                      ? random_->below(32)
                          : high                         ? 31 - position
                                                         : position + 1;
        unsigned eight = number % 8, sixteen = mode_ == Mode::bits64 ? number % 16 : eight;
        unsigned vector = mode_ == Mode::bits64 && form_.encoding == Encoding::evex ? number : sixteen;
        if (sample_.apx && type.fixed == OperandType::any)
            sixteen += 16;
        if (has(is_r8) && sample_.apx)
            return fmt::format("r{}b", sixteen);
        if (has(is_r32) || has(is_r64) || has(is_r16))
            return general_register(sixteen, has(is_r16) ? 2 : has(is_r32) ? 4 : 8);
        if (has(is_r8) && random_)
            return sixteen >= 8                           ? fmt::format("r{}b", sixteen)
                   : eight < 4                            ? word_names[eight].substr(0, 1) + "l"
                   : mode_ == Mode::bits64 && number < 16 ? word_names[eight] + "l"
                                                          : word_names[eight - 4].substr(0, 1) + "h";
        if (has(is_r8))
            return wide ? "r15b" : high ? "bh" : mode_ == Mode::bits64 ? "sil" : "dl";
        if (has(is_segment))
            return segment_names[type.fixed != OperandType::any || random_ ? number % 6 : high ? 5 : 0];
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

    int64_t displacement_unit() const {
        return sample_.broadcast ? form_.broadcast_size : 1 << form_.displacement_shift;
    }

    Address sample_address(const OperandType& type, unsigned bytes) const {
        if (type.role == Role::offset)
            return {.displacement = bytes == 8 ? "+0x123456789abc" : "+0x1234"};
        if (type.role != Role::rm)
            return {.segment = type.role == Role::string_destination ? "es"
                               : sample_.high                        ? "fs"
                                                                     : "",
                    .base = general_register(form_.opcode == 0xd7               ? 3
                                             : form_.map                        ? 1
                                             : type.role == Role::string_source ? 6
                                                                                : 7,
                                             bytes)};
        bool high = sample_.high && bytes == 8;
        unsigned first = sample_.apx ? 16 : 0;
        Address address = {.base = general_register(first + (high ? 13 : sample_.high ? 5 : 3), bytes)};
        if (indexed_)
            address.index = vector_index(type, !high ? 4 : form_.encoding == Encoding::evex ? 24 : 8);
        else if (sample_.high)
            address.index = general_register(first + (high ? 12 : 6), bytes);
        if (!address.index.empty() && bytes != 2 && form_.opcode >> 1 != 0x0d)
            address.scale = "8";
        if (sample_.displacement)
            address.displacement = fmt::format("{:+}", sample_.displacement * displacement_unit());
        return address;
    }

    static string vector_index(const OperandType& type, unsigned number) {
        return fmt::format("{}mm{}", "xyz"[std::countr_zero(type.classes) - is_xmm_indexed], number);
    }

    Address random_address(const OperandType& type, unsigned bytes) const {
        Random& random = *random_;
        unsigned count = mode_ == Mode::bits64 ? 16 : 8;
        if (!form_.address_size && random.one_in(8))
            bytes = 4;
        Address address = {.segment = random.one_in(10) ? random.pick(segment_names) : ""};
        if (bytes == 2) {
            address.base = random.pick({"bx", "bp", "si", "di"});
            address.index = address.base[0] == 'b' ? random.pick({"", "si", "di"}) : "";
        } else if (indexed_ || random.one_in(2)) {
            unsigned index = random.below(count);
            address.base = random.one_in(6) ? "" : general_register(random.below(count), bytes);
            address.index = indexed_ ? vector_index(type, index) : general_register(index == 4 ? 5 : index, bytes);
            address.scale = std::to_string(1 << random.below(4));
        } else {
            address.base = bytes == 8 && random.one_in(4) ? "rip" : general_register(random.below(count), bytes);
        }
        int64_t limit = bytes == 2 ? INT16_MAX : INT32_MAX;
        int64_t number =
            random.one_in(2) ? random.between(-limit - 1, limit) : random.between(-130, 130) * displacement_unit();
        if (random.one_in(8))
            address.displacement = fmt::format("+elsewhere{:+}", number % 4096);
        else if (!random.one_in(4))
            address.displacement = fmt::format("{:+}", number);
        return address;
    }

    string memory(const OperandType& type) {
        indexed_ = type.classes & classes_from(is_xmm_indexed, is_zmm_indexed);
        unsigned bytes = form_.address_size ? form_.address_size : 2 << unsigned(mode_);
        if (bytes == 2 && (indexed_ || first_need(form_) == "mpx"))
            bytes = 4;
        auto [segment, base, index, scale, displacement] =
            random_ && type.role == Role::rm ? random_address(type, bytes) : sample_address(type, bytes);
        string broadcast =
            sample_.broadcast ? fmt::format("{{1to{}}}", size_bytes[form_.memory_size] / form_.broadcast_size) : "";
        string in_segment = segment.empty() ? "" : reg(segment) + ":";
        if (att()) {
            string registers = (base.empty() ? "" : reg(base)) + (index.empty() ? "" : "," + reg(index)) +
                               (scale.empty() ? "" : "," + scale);
            return in_segment + displacement.substr(displacement.starts_with('+')) +
                   (registers.empty() ? "" : "(" + registers + ")") + broadcast;
        }
        string sum = base + (base.empty() || index.empty() ? "" : "+") + index + (scale.empty() ? "" : "*" + scale) +
                     displacement;
        if (type.role == Role::offset && bytes == 8 && !is_gnu(syntax_))
            sum = "qword " + sum;
        return size_word(type) + (is_gnu(syntax_) ? in_segment + "[" : "[" + in_segment) + sum + "]" + broadcast;
    }

    const Form& form_;
    const Spelling& spelling_;
    Syntax syntax_;
    Mode mode_;
    Sample sample_;
    Random* random_;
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
    if (form.flags & Form::can_keep_flags)
        samples.push_back({.keeps_flags = true});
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

/// A form, and the spellings that leave no doubt about it.
struct SpeltForm {
    unsigned mnemonic;
    const Form& form;
    std::vector<const Spelling*> spellings = {};
};

enum class Age { older, recent };

std::vector<SpeltForm> spelt_forms(Syntax syntax, Mode mode, Age age = Age::older) {
    std::vector<SpeltForm> all;
    for (unsigned mnemonic = 0; mnemonic < mnemonic_count; ++mnemonic) {
        const FormSet* filters = column_at(mnemonic_rows[mnemonic].filters);
        FormSet present = filters[by_dialect + 3 * unsigned(syntax) + unsigned(mode)], bit = 1;
        for (const Form& form : forms_of(mnemonic)) {
            SpeltForm spelt = {mnemonic, form};
            for (const Spelling& spelling : spellings_of(mnemonic))
                if (present & bit && pins_form(spelling, form, bit, filters, syntax, mode))
                    spelt.spellings.push_back(&spelling);
            if (!spelt.spellings.empty() &&
                (is_recent(*spelt.spellings[0]) || is_newer_than_reference(form)) == (age == Age::recent))
                all.push_back(spelt);
            bit <<= 1;
        }
    }
    return all;
}

void walk_form(Walk& walk, const SpeltForm& spelt, Syntax syntax, Mode mode) {
    const auto& [mnemonic, form, spellings] = spelt;
    for (const Sample& sample : samples_for(form))
        walk.valid.push_back(LineWriter(form, *spellings[0], syntax, mode, sample).line());
    for (const Spelling* other : std::span(spellings).subspan(1))
        walk.valid.push_back(LineWriter(form, *other, syntax, mode, {.memory = true}).line());
    // A wider form of the same instruction takes over from a narrow immediate.
    bool has_wider = form.immediate_size == 8 || (form.flags & Form::signed_immediate && form.immediate_size == 1) ||
                     (form.operand_size == 8 && mnemonic == unsigned(Mnemonic::mov));
    if (form.immediate != Form::absent && !(form.flags & Form::relative_target) && !has_wider)
        for (auto edge : {Sample::past_highest, Sample::past_lowest})
            walk.invalid.push_back(LineWriter(form, *spellings[0], syntax, mode, {.immediate = edge}).line());
}

} // namespace

Walk walk_table(Syntax syntax, Mode mode, std::string_view without) {
    Walk walk;
    for (const SpeltForm& spelt : spelt_forms(syntax, mode))
        if (string needs = " " + string(first_need(spelt.form)) + " ";
            (" " + string(without)).find(needs) == string::npos)
            walk_form(walk, spelt, syntax, mode);
    return walk;
}

Lines recent_lines(Syntax syntax, Mode mode) {
    Walk walk;
    for (Age age : {Age::recent, Age::older})
        for (const SpeltForm& spelt : spelt_forms(syntax, mode, age)) {
            const Form& form = spelt.form;
            if (age == Age::recent)
                walk_form(walk, spelt, syntax, mode);
            if (mode == Mode::bits64 && form.rm != Form::absent &&
                (form.encoding == Encoding::evex || allows_rex2(form)))
                for (Sample sample : {Sample{.high = 5, .apx = true}, {.high = 2, .memory = true, .apx = true}})
                    if (string line = LineWriter(form, *spelt.spellings[0], syntax, mode, sample).line();
                        line !=
                        LineWriter(form, *spelt.spellings[0], syntax, mode, {sample.high, sample.memory}).line())
                        walk.valid.push_back(line);
        }
    return walk.valid;
}

Lines random_lines(Syntax syntax, Mode mode) {
    Random random;
    Lines lines;
    for (const auto& [mnemonic, form, spellings] : spelt_forms(syntax, mode))
        // Compilers write the older instructions most, so those are the ones that have fast paths.
        for (unsigned count = form.encoding == Encoding::legacy ? 2 : random.one_in(2); count > 0; --count) {
            Sample sample = random.pick(samples_for(form));
            sample.mask |= form.flags & Form::maskable && random.one_in(3);
            sample.random = &random;
            lines.push_back(LineWriter(form, *random.pick(spellings), syntax, mode, sample).line());
        }
    return lines;
}

} // namespace tenon::x86::test
