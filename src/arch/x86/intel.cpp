// Operands in Intel's order: GNU's Intel syntax, NASM's and fasm's.
#include "arch/x86/classes.h"
#include "arch/x86/operands.h"
#include "arch/x86/registers.h"

#include <algorithm>

namespace tenon::x86 {
namespace {

enum class Word : uint8_t { size, offset, flat, strict, short_, near, far, to, ptr, rel, abs, nosplit, address_size };

struct Keyword {
    std::string_view name;
    /// A bit for each Syntax.
    uint8_t syntaxes;
    Word word;
    Size size = unsized;
};

constexpr uint8_t gnu_word = 2, nasm_word = 4, fasm_word = 8, common_word = 14;

// clang-format off
constexpr Keyword keyword_rows[] = {
    {"byte",    common_word, Word::size, byte},            {"word",    common_word, Word::size, word},
    {"dword",   common_word, Word::size, dword},           {"qword",   common_word, Word::size, qword},
    {"fword",   gnu_word | fasm_word, Word::size, fword},  {"pword",   fasm_word, Word::size, fword},
    {"tbyte",   gnu_word | fasm_word, Word::size, tbyte},  {"tword",   nasm_word | fasm_word, Word::size, tbyte},
    {"oword",   gnu_word | nasm_word, Word::size, xmmword}, {"long",   nasm_word, Word::size, dword},
    {"mmword",  gnu_word, Word::size, qword},              {"xmmword", gnu_word, Word::size, xmmword},
    {"ymmword", gnu_word, Word::size, ymmword},            {"zmmword", gnu_word, Word::size, zmmword},
    {"dqword",  fasm_word, Word::size, xmmword},           {"xword",   fasm_word, Word::size, xmmword},
    {"qqword",  fasm_word, Word::size, ymmword},           {"yword",   nasm_word | fasm_word, Word::size, ymmword},
    {"dqqword", fasm_word, Word::size, zmmword},           {"zword",   nasm_word | fasm_word, Word::size, zmmword},
    {"short",   common_word, Word::short_}, {"near",    common_word, Word::near},   {"far", common_word, Word::far},
    {"offset",  gnu_word,    Word::offset}, {"flat",    gnu_word,    Word::flat},   {"ptr", fasm_word,   Word::ptr},
    {"strict",  nasm_word,   Word::strict}, {"to",      nasm_word,   Word::to},     {"rel", nasm_word,   Word::rel},
    {"abs",     nasm_word,   Word::abs},    {"nosplit", nasm_word,   Word::nosplit},
    {"a16", nasm_word, Word::address_size, word}, {"a32", nasm_word, Word::address_size, dword},
    {"a64", nasm_word, Word::address_size, qword},
};
// clang-format on
constexpr NameTable keywords(keyword_rows);

Size size_of_bytes(unsigned bytes) {
    return Size((std::find(std::begin(size_bytes), std::end(size_bytes), bytes) - size_bytes) % size_count);
}

/// What the words around one operand have said.
struct Said {
    bool memory = false, offset = false, no_split = false;
    /// After a segment, `offset` no longer makes the operand an immediate.
    bool segment = false;
    enum { either, relative, absolute } addressing = either;
    /// A size inside the brackets.
    Size displacement = unsized;
};

class IntelReader {
public:
    IntelReader(Scanner& text, Instruction& instruction, const Spelling& spelling, Recorder line,
                const Settings& settings)
        : text_(text), instruction_(instruction), line_(line), settings_(settings), syntax_(settings.syntax),
          jumps_(spelling.flags & Spelling::jumps) {}

    bool read() {
        do {
            Operand& operand = next_operand(text_, instruction_);
            read_operand(operand);
            if (text_.peek() == '{') {
                read_decorations(text_, instruction_, operand, settings_);
                instruction_.operand_count -= operand.kind == OperandKind::none;
            }
            if (syntax_ == Syntax::fasm && !text_.done() && text_.peek() != ',' && pushes_or_pops())
                return read_several();
        } while ((text_.accept(',') && !(syntax_ == Syntax::nasm && text_.done())) || (jumps_ && text_.accept(':')));
        if (jumps_)
            settle_jump();
        if (into_first_)
            next_operand(text_, instruction_) = reg(st(0));
        return true;
    }

private:
    bool gnu() const { return syntax_ == Syntax::intel; }
    bool is(Mnemonic mnemonic) const { return instruction_.mnemonic == unsigned(mnemonic); }
    bool pushes_or_pops() const { return is(Mnemonic::push) || is(Mnemonic::pop); }
    /// These do not add the index to the base, so neither can stand in for the other.
    bool keeps_index() const { return is(Mnemonic::bndldx) || is(Mnemonic::bndstx) || is(Mnemonic::bndmk); }

    bool read_several() {
        while (true) {
            as_->instruction(instruction_);
            if (text_.done())
                return false;
            read_operand(instruction_.operands[0] = {});
        }
    }

    Register register_named(std::string_view name, bool marked) const {
        Register reg = register_in_text(name, syntax_);
        bool plain = !reg || marked ||
                     (settings_.naked_registers && settings_.in_64_bit_mode() && reg.bank != zero_index_bank &&
                      reg.bank != test_bank && !settings_.missing);
        return !gnu() || (plain && !settings_.aliases) || (reg && marked) ? reg
                                                                          : find_unmarked_register(name, settings_);
    }

    // Reads the keywords and segment that come next, and stops before anything else. If that is a register with
    // nothing added to it, reads it too.
    Register read_words(Operand& operand, bool bracketed) {
        while (true) {
            Scanner ahead = text_;
            bool marked = gnu() && ahead.peek() == '%' && is_letter(ahead.at[1]) && ahead.accept('%');
            std::string_view name = ahead.name();
            // NASM and fasm have more characters in names.
            if (name.empty() || is_digit(name[0]) || (!gnu() && continues_name(ahead)))
                return {};
            if (Register reg = register_named(name, marked)) {
                if (reg.bank == segment_bank && ahead.accept(':')) {
                    operand.flags = (operand.flags & ~operand_flag::segment) | (reg.number + 1);
                    said_.memory = said_.segment = true;
                    text_ = ahead;
                    continue;
                }
                char next = ahead.peek();
                if (bracketed || said_.memory || (next == '+' || next == '-' || next == '*') > pushes_or_pops())
                    return {};
                text_ = ahead;
                return reg == st(0) && name.size() == 2 ? read_stack_register(text_, line_) : reg;
            }
            const Keyword* keyword = keywords.find(name);
            if (!keyword || !(keyword->syntaxes >> unsigned(syntax_) & 1) ||
                !take_keyword(*keyword, ahead, operand, bracketed))
                return {};
            text_ = ahead;
        }
    }

    static bool continues_name(const Scanner& text) {
        char next = text.at < text.end ? *text.at : '\0';
        return next == '?' || next == '@' || next == '#' || next == '~';
    }

    // Without `ptr` a size is just its number of bytes, which GNU as would add to an address that follows.
    bool refuse_before_bracket(const Keyword& keyword, Scanner& ahead) {
        if (ahead.peek() == '[')
            fail(text_.location(), "`{}` needs `ptr` after it", keyword.name);
        return false;
    }

    // False if the word is no keyword in this place.
    bool take_keyword(const Keyword& keyword, Scanner& ahead, Operand& operand, bool bracketed) {
        switch (keyword.word) {
        case Word::size:
            if (gnu() && ahead.accept_name("bcst"))
                operand.flags |= operand_flag::broadcast;
            else if (gnu() && !ahead.accept_name("ptr"))
                return refuse_before_bracket(keyword, ahead);
            if (bracketed && !gnu())
                said_.displacement = keyword.size;
            else if (!operand.shape)
                operand.shape = keyword.size;
            break;
        case Word::flat: return ahead.accept(':') && (said_.memory |= !said_.offset, said_.segment = true);
        case Word::offset: said_.offset |= !said_.segment; break;
        case Word::strict: operand.flags |= operand_flag::strict; break;
        case Word::short_: operand.flags |= gnu() ? 0 : operand_flag::short_jump; break;
        case Word::near:
        case Word::far:
            if (gnu() && !ahead.accept_name("ptr"))
                fail(text_.location(), "`{0}` needs `ptr` after it", keyword.name);
            far_ = keyword.word == Word::far;
            said_near_ = !far_;
            operand.flags |= gnu() || far_ ? 0 : operand_flag::near_jump;
            break;
        case Word::to: into_first_ = true; break;
        case Word::ptr: said_.memory = true; break;
        case Word::rel: said_.addressing = Said::relative; break;
        case Word::abs: said_.addressing = Said::absolute; break;
        case Word::nosplit: said_.no_split = true; break;
        case Word::address_size:
            instruction_.flags |= keyword.size == word ? flag::a16 : keyword.size == dword ? flag::a32 : 0;
            break;
        }
        return true;
    }

    void read_operand(Operand& operand) {
        said_ = {};
        operand.location = text_.location();
        if (text_.peek() == '{')
            return;
        if (Register reg = read_words(operand, false)) {
            operand.kind = OperandKind::reg;
            operand.reg = reg;
            return check_register_size(operand);
        }
        LinearValue sum = gnu() ? read_gnu_terms(operand, 0) : read_one_term(operand);
        // `zmm4+3` is the group of four registers that starts there.
        bool alone = sum.value == Value() || (sum.value == Value(3) && is_vector(sum.terms[0].reg) && !gnu());
        if (sum.term_count == 1 && !said_.memory && sum.terms[0].scale == 1 && !sum.terms[0].scaled && alone) {
            operand.kind = OperandKind::reg;
            operand.reg = sum.terms[0].reg;
            if (is_apx_register(operand.reg))
                check_register_size(operand);
            return;
        }
        if (sum.term_count && !said_.memory)
            fail(text_.since(operand.location), "registers can be part of a sum only inside `[]`");
        operand.value = sum.value;
        operand.kind = is_memory_operand(operand) || sum.term_count ? OperandKind::memory : OperandKind::immediate;
        if (operand.kind == OperandKind::memory)
            settle_address(operand, sum);
    }

    void check_register_size(Operand& operand) const {
        constexpr Size sizes[bank_count] = {unsized, byte,  byte,  word,  dword,   qword,   word,   unsized,
                                            unsized, dword, tbyte, qword, xmmword, ymmword, zmmword};
        if (operand.shape && sizes[operand.reg.bank] && operand.shape != sizes[operand.reg.bank] &&
            syntax_ != Syntax::nasm)
            fail(operand.location, "`{}` does not have this size", register_name(operand.reg));
        operand.shape = unsized;
        operand.flags &= ~(operand_flag::strict | operand_flag::near_jump);
    }

    // In GNU's Intel syntax a symbol stands for the memory at it.
    bool is_memory_operand(const Operand& operand) const {
        if (!gnu() || said_.offset || said_.memory)
            return said_.memory && !said_.offset;
        if (jumps_)
            return operand.shape && text_.at < text_.end ? *text_.at != ':' : operand.shape;
        if (!operand.value.plus)
            return false;
        // A distance that only layout will tell is a number all the same.
        Value value = as_->reduce(operand.value);
        SymbolKind kind = as_[value.plus].kind;
        return value.plus && !value.minus && kind != SymbolKind::expression && kind != SymbolKind::constant;
    }

    // GNU as adds up any mixture of bracketed and bare terms, as in `8[rbx][rsi*4]`.
    LinearValue read_gnu_terms(Operand& operand, unsigned depth) {
        if (depth > 32)
            fail(text_.location(), "these brackets are nested too deeply");
        LinearValue sum;
        for (bool first = true;; first = false) {
            Location where = text_.location();
            Scanner ahead = text_;
            if (!first && ahead.accept('+') && ahead.peek() == '[')
                text_ = ahead;
            LinearValue term;
            if (text_.accept('[')) {
                said_.memory = true;
                read_words(operand, true);
                term = read_gnu_terms(operand, depth + 1);
                text_.expect(']');
            } else if (char next = text_.peek(); first || next == '+' || next == '-') {
                term = line_.reader().address(text_);
                take_inner_words(operand, term);
            } else {
                return sum;
            }
            sum = first ? term : line_.combine(Operator::add, sum, term, where);
        }
    }

    // As in `4 + offset table`, or `(dword ptr fs:[rax])`.
    void take_inner_words(Operand& operand, const LinearValue& term) {
        const LinearValue::Words& words = term.words;
        said_.offset |= words.offset && !said_.segment;
        said_.memory |= bool(words.segment) || (term.term_count && words.brackets);
        if (words.segment && words.segment.bank != segment_bank)
            fail(operand.location, "`{}` is not a segment register", register_name(words.segment));
        if (words.segment)
            operand.flags = (operand.flags & ~operand_flag::segment) | (words.segment.number + 1);
        if (words.size && !operand.shape)
            operand.shape = size_of_bytes(words.size);
    }

    // Only the dialect knows whether the source has a label of that name.
    bool may_be_apx_register() { return to_lower(text_.peek()) == 'r' && apx_register_named(Scanner(text_).name()); }

    LinearValue read_one_term(Operand& operand) {
        bool bracketed = text_.accept('[');
        if (!bracketed && !said_.memory && syntax_ == Syntax::fasm && !may_be_apx_register())
            return line_.reader().expression(text_);
        said_.memory |= bracketed || (is(Mnemonic::lea) && instruction_.operand_count == 2);
        if (said_.memory)
            read_words(operand, true);
        LinearValue sum = line_.reader().address(text_);
        // NASM also takes `table[ebx]`, and the `[base, index]` of the bounds instructions.
        if (bracketed ? text_.accept(',') : syntax_ == Syntax::nasm && (bracketed = text_.accept('['))) {
            said_.memory = true;
            read_words(operand, true);
            LinearValue second = line_.reader().address(text_);
            if (keeps_index())
                second.terms[0].scaled = said_.no_split = true;
            sum = line_.combine(Operator::add, sum, second, operand.location);
        }
        if (!operand.shape && said_.memory)
            operand.shape = size_of_bytes(line_.reader().implied_size());
        if (bracketed)
            text_.expect(']');
        // NASM's first pass takes an immediate that is not known yet to be small. Where sizes settle depends on that.
        if (syntax_ == Syntax::nasm && !said_.memory && !jumps_ && is_unknown(sum.value))
            sum.value = 1;
        return sum;
    }

    bool is_unknown(Value value) const {
        return value.plus && as_[value.plus].kind == SymbolKind::undefined &&
               !(as_[value.plus].flags & Symbol::binding_given);
    }

    void settle_address(Operand& memory, const LinearValue& sum) {
        memory.flags &= ~(operand_flag::strict | operand_flag::near_jump);
        if (sum.term_count > 2)
            fail(text_.since(memory.location), "an address has at most two registers, a base and an index");
        if (sum.term_count)
            assign_registers(memory, sum);
        if (gnu())
            return;
        if (said_.displacement)
            take_displacement_size(sum.term_count);
        if (syntax_ == Syntax::fasm && settings_.mode == Mode::bits16 && !sum.term_count && !said_.displacement &&
            !(memory.value.is_constant() && fits_either(memory.value.constant, 16)))
            instruction_.flags |= flag::a32;
        if (!sum.term_count && settings_.in_64_bit_mode() && is_relative(memory)) {
            memory.reg = instruction_.flags & flag::a32 ? eip : rip;
            memory.flags |= memory.value.is_constant() ? operand_flag::target_address : 0;
        } else if (!sum.term_count && settings_.in_64_bit_mode() && is_high_32_bit_address(memory.value)) {
            instruction_.flags |= flag::a32;
        }
    }

    // fasm reaches the addresses from 2 GiB to 4 GiB with a prefix, without which their sign would be extended.
    bool is_high_32_bit_address(Value address) const {
        if (syntax_ != Syntax::fasm || said_.displacement == qword)
            return false;
        if (!address.is_constant())
            return said_.displacement == dword;
        return address.constant < 0 ? said_.displacement == dword && fits_signed(address.constant, 32)
                                    : address.constant >> 31 == 1;
    }

    void assign_registers(Operand& memory, const LinearValue& sum) const {
        LinearValue::Term base = sum.terms[0], index = sum.terms[1];
        bool no_split = said_.no_split || (syntax_ == Syntax::nasm && keeps_index());
        auto must_be_index = [&](const LinearValue::Term& term) {
            return term.scale != 1 || is_vector(term.reg) || term.reg.bank == zero_index_bank ||
                   (term.scaled && (gnu() || no_split));
        };
        if (sum.term_count == 1) {
            index = {};
            bool splits = !gnu() && !is_vector(base.reg) && !(no_split && base.scaled && base.scale <= 2);
            if (splits && (base.scale == 2 || base.scale == 3 || base.scale == 5 || base.scale == 9))
                index = {base.reg, true, std::exchange(base.scale, 1) - 1};
            else if (must_be_index(base) && !(splits && base.scale == 1))
                std::swap(base, index);
        } else if (must_be_index(base) && (base.scale != 1 || is_vector(base.reg) || !must_be_index(index))) {
            std::swap(base, index);
        }
        if (base.scale < 0 || index.scale < 0)
            fail(text_.since(memory.location), "a register cannot be subtracted in an address");
        if (base.reg && base.scale != 1)
            fail(text_.since(memory.location), "only one register of an address can be scaled");
        // The stack pointer cannot be an index.
        if (index.scale == 1 && !is_vector(index.reg) && !(gnu() && index.scaled) &&
            (index.reg.number == 4 ||
             (syntax_ == Syntax::fasm && !no_split && is_shorter_swapped(memory, base.reg, index.reg))))
            std::swap(base, index);
        memory.reg = base.reg;
        memory.index = index.reg;
        memory.shift = index.reg ? scale_shift(index.scale, memory.location) : 0;
    }

    // As a base, the frame pointer needs a displacement and implies `ss`. Where the segment is given or does not
    // matter, fasm orders the registers to save the displacement or the prefix.
    bool is_shorter_swapped(const Operand& memory, Register base, Register index) const {
        unsigned segment = memory.flags & operand_flag::segment;
        if (settings_.in_64_bit_mode() || segment == ds.number + 1u)
            return base.number == bp.number && base.bank != gpr16;
        return segment == ss.number + 1u && index == ebp && base != esp;
    }

    // With registers, a size in the brackets is the displacement's. Without, it is the whole address's.
    void take_displacement_size(bool has_registers) {
        Size size = said_.displacement;
        if (size == byte)
            instruction_.flags |= flag::disp8;
        else if (size == word)
            instruction_.flags |= flag::disp16 | flag::a16;
        else if (size == qword && settings_.in_64_bit_mode())
            instruction_.flags |= has_registers ? flag::disp32 : flag::disp64;
        else if (size == dword || size == qword)
            instruction_.flags |= flag::disp32 | (settings_.in_64_bit_mode() ? 0 : flag::a32);
        else
            fail(instruction_.operands[instruction_.operand_count - 1].location, "an address cannot have this size");
    }

    bool is_relative(const Operand& memory) const {
        bool in_thread_segment = (memory.flags & operand_flag::segment) > fs.number;
        if (syntax_ == Syntax::nasm) // A number is never relative, and to the first pass an unknown name is one.
            return memory.value.plus && !memory.value.minus && !is_unknown(memory.value) &&
                   (said_.addressing == Said::relative ||
                    (said_.addressing == Said::either && settings_.relative_by_default && !in_thread_segment));
        if (in_thread_segment || said_.displacement)
            return false;
        if (!memory.value.is_constant())
            return true;
        std::optional<uint64_t> origin = as_->origin();
        return origin && fits_signed(wrapping_subtract(memory.value.constant, *origin + as_->offset() + 8), 32);
    }

    // To fasm the size of a jump is that of the instruction pointer, and the jump may still be short.
    void settle_near_jump(Operand& target) {
        if (syntax_ != Syntax::fasm || target.kind != OperandKind::immediate || !target.shape || is(Mnemonic::call) ||
            is(Mnemonic::xbegin))
            return;
        if (size_bytes[target.shape] != settings_.mode_bytes() &&
            (target.shape > dword || target.shape < word || settings_.in_64_bit_mode()))
            fail(target.location, "a jump cannot have this size here");
        if (target.shape != qword)
            instruction_.flags |= target.shape == word ? flag::o16 : flag::o32;
        target.shape = unsized;
    }

    // A far jump is its own mnemonic, and its size is that of the offset in it.
    void settle_jump() {
        Operand& first = instruction_.operands[0];
        bool direct = instruction_.operand_count == 2 && instruction_.operands[1].kind == OperandKind::immediate;
        bool in_memory = first.kind == OperandKind::memory;
        if (gnu() && in_memory && first.shape && (is(Mnemonic::ljmp) || is(Mnemonic::lcall)))
            fail(first.location, "with a size, the mnemonic is `{}`", is(Mnemonic::ljmp) ? "jmp" : "call");
        bool far_sized = first.shape == fword || first.shape == tbyte ||
                         (first.shape == dword && settings_.mode != Mode::bits32 &&
                          (gnu() || syntax_ == Syntax::fasm) && !(instruction_.flags & flag::suffix) && !said_near_);
        if (!far_ && !direct && !(in_memory && far_sized))
            return settle_near_jump(first);
        make_far(instruction_);
        if (!is(Mnemonic::ljmp) && !is(Mnemonic::lcall))
            return;
        if (direct || syntax_ == Syntax::nasm) {
            uint8_t size = std::exchange(first.shape, unsized);
            if (direct && instruction_.operands[1].shape)
                size = std::exchange(instruction_.operands[1].shape, unsized);
            if (size == dword || (size == fword && syntax_ == Syntax::fasm))
                instruction_.flags |=
                    flag::of(direct && syntax_ == Syntax::fasm && size == dword ? Suffix::w : Suffix::l);
            else if (size)
                instruction_.flags |= flag::of(size == word ? Suffix::w : Suffix::q);
        }
        if (syntax_ == Syntax::nasm && in_memory && !first.shape && !(instruction_.flags & flag::suffix) &&
            settings_.in_64_bit_mode())
            instruction_.flags |= flag::of(Suffix::q);
    }

    Scanner& text_;
    Instruction& instruction_;
    const Recorder line_;
    const Unrecorded<AssemblerCore&> as_{line_};
    const Settings& settings_;
    Syntax syntax_;
    bool jumps_, far_ = false, said_near_ = false;
    /// NASM's `fadd to st1`.
    bool into_first_ = false;
    Said said_;
};

} // namespace

bool is_intel_keyword(std::string_view word) {
    constexpr std::string_view operators[] = {"and", "or", "xor", "not", "mod", "shl", "shr",
                                              "eq",  "ne", "lt",  "le",  "gt",  "ge"};
    const Keyword* keyword = keywords.find(word);
    return (keyword && keyword->syntaxes & gnu_word) ||
           std::count(std::begin(operators), std::end(operators), to_lower(word));
}

bool read_intel_operands(Scanner& text, Instruction& instruction, const Spelling& spelling, Recorder line,
                         const Settings& settings) {
    return IntelReader(text, instruction, spelling, line, settings).read();
}

} // namespace tenon::x86
