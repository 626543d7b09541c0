#include "arch/x86/link_operand.h"

namespace tenon::x86 {
namespace {

constexpr uint8_t add_store = 0x01, test = 0x85, imul_load = 0xaf, indirect_group = 0xff;
constexpr uint8_t mov_immediate = 0xc7, arithmetic_immediate = 0x81, test_immediate = 0xf7, imul_immediate = 0x69,
                  push_immediate = 0x68;
constexpr uint8_t rex2_start = 0xd5, evex_start = 0x62, ignored_segment = 0x2e, nop = 0x90, address_size = 0x67;
constexpr uint8_t register_mode = 0xc0, offset_mode = 0x80;
// In ModRM's `reg`, after `indirect_group`.
constexpr uint8_t call_operation = 2, jump_operation = 4, push_operation = 6;
// In REX and REX2, the bits that extend `rm` lie two below those that extend `reg`.
constexpr uint8_t rex_wide = 0x08, rex_reg = 0x04, rex2_reg = 0x44, rex2_escape = 0x80;
// EVEX stores all of these inverted, except `evex_b4` and `evex_nd`.
constexpr uint8_t evex_r3 = 0x80, evex_b3 = 0x20, evex_r4 = 0x10, evex_b4 = 0x08;
constexpr uint8_t evex_wide = 0x80, evex_v = 0x78, evex_nd = 0x10, evex_v4 = 0x08;

} // namespace

GotInstruction::GotInstruction(const linker::Site& site, unsigned length) : site_(site), length_(length) {
    constexpr uint8_t general_map = 4;
    for (unsigned i = 1; i <= length; ++i)
        code_[longest - i] = site.code(-int64_t{i}, 1);
    uint8_t first = code_[longest - length];
    bool has_rex = (first & 0xf0) == 0x40;
    if (length == 2)
        prefix_ = Prefix::none;
    else if (length == 3 && has_rex)
        prefix_ = Prefix::rex;
    else if (length == 4 && first == rex2_start)
        prefix_ = Prefix::rex2;
    else if (length == 6 && first == evex_start && (code_[evex_p0_at] & 7) == general_map && !(code_[evex_p1_at] & 3))
        prefix_ = Prefix::evex;
    else if (site.code(-4, 3) == 0x8b380f && (length == 4 || (length == 5 && has_rex)))
        read_shared_load();
    if (prefix_ == Prefix::evex && code_[opcode_at] == mov_load)
        read_shared_load();
    is_escaped_ = prefix_ == Prefix::rex2 && code_[rex_at] & rex2_escape;
}

// `movrs` only adds a hint about caches to `mov`, so it is read as a `mov` with two idle prefixes.
void GotInstruction::read_shared_load() {
    if (prefix_ == Prefix::evex) {
        uint8_t registers = ~code_[evex_p0_at];
        code_[rex_at] = (is_wide() ? rex_wide : 0) | (registers & evex_r3) >> 5 | (registers & evex_r4) << 2;
        code_[rex_at - 1] = rex2_start;
    } else {
        code_[rex_at] = code_[longest - length_];
    }
    prefix_ = length_ == 6 ? Prefix::rex2 : length_ == 5 ? Prefix::rex : Prefix::none;
    code_[longest - length_] = code_[longest - length_ + 1] = ignored_segment;
}

bool GotInstruction::has_new_destination() const { return prefix_ == Prefix::evex && code_[evex_p2_at] & evex_nd; }
bool GotInstruction::is_addition() const { return is(add_load) || (is(add_store) && has_new_destination()); }
bool GotInstruction::is_push() const {
    return is(indirect_group) && reg() == push_operation && prefix_ != Prefix::evex;
}

bool GotInstruction::is_branch() const {
    return is(indirect_group) && (reg() == call_operation || reg() == jump_operation) && prefix_ <= Prefix::rex;
}

bool GotInstruction::is_multiplication() const {
    return code_[opcode_at] == imul_load && (is_escaped_ || prefix_ == Prefix::evex);
}

// With a destination of its own, an operation whose operands can change places may have the entry as either.
bool GotInstruction::is_arithmetic() const {
    constexpr uint8_t commutative = 0b0101'0111; // add, or, adc, and, xor
    uint8_t operation = bits(code_[opcode_at], 3, 3);
    return is(operation << 3 | add_load) ||
           (is(operation << 3 | add_store) && has_new_destination() && commutative >> operation & 1);
}

bool GotInstruction::is_wide() const {
    return is_push() || (prefix_ == Prefix::evex ? code_[evex_p1_at] & evex_wide
                                                 : prefix_ > Prefix::none && code_[rex_at] & rex_wide);
}

bool GotInstruction::has_immediate_form() const {
    return is(mov_load) || is(test) || is_arithmetic() || is_multiplication() || is_push();
}

void GotInstruction::move_register_to_rm(bool stays_in_reg) {
    if (prefix_ == Prefix::evex) {
        uint8_t& p0 = code_[evex_p0_at];
        p0 = (p0 & ~(evex_b3 | evex_b4)) | (p0 & evex_r3 ? evex_b3 : 0) | (p0 & evex_r4 ? 0 : evex_b4) |
             (stays_in_reg ? 0 : evex_r3 | evex_r4);
    } else if (prefix_ != Prefix::none) {
        uint8_t high = prefix_ == Prefix::rex2 ? rex2_reg : rex_reg, &rex = code_[rex_at];
        rex = (rex & ~(high >> 2 | (stays_in_reg ? 0 : high))) | (rex & high) >> 2;
    }
    code_[modrm_at] = register_mode | (stays_in_reg ? reg() << 3 : 0) | reg();
}

// `imul` with an immediate has had a destination of its own all along, in `reg`.
void GotInstruction::move_destination_to_reg() {
    uint8_t &p0 = code_[evex_p0_at], &p1 = code_[evex_p1_at], &p2 = code_[evex_p2_at];
    code_[modrm_at] = (modrm() & ~0x38) | (~p1 & 0x38);
    p0 = (p0 & ~(evex_r3 | evex_r4)) | (p1 & 0x40 ? evex_r3 : 0) | (p2 & evex_v4 ? evex_r4 : 0);
    p1 |= evex_v;
    p2 = (p2 & ~evex_nd) | evex_v4;
}

void GotInstruction::write() const {
    for (unsigned i = 1; i <= length_; ++i)
        site_.patch(-int64_t{i}, {code_[longest - i]});
}

void GotInstruction::write_with(uint8_t opcode) {
    code_[opcode_at] = opcode;
    write();
}

void GotInstruction::write_immediate() {
    if (is_push()) { // It loses its ModRM.
        std::copy_backward(code_.begin(), code_.begin() + opcode_at, code_.begin() + modrm_at);
        code_[longest - length_] = ignored_segment;
        code_[modrm_at] = push_immediate;
        return write();
    }
    bool multiplies = is_multiplication();
    move_register_to_rm(multiplies);
    if (multiplies && has_new_destination())
        move_destination_to_reg();
    if (is_arithmetic())
        code_[modrm_at] |= code_[opcode_at] & 0x38;
    uint8_t opcode = multiplies     ? imul_immediate
                     : is(mov_load) ? mov_immediate
                     : is(test)     ? test_immediate
                                    : arithmetic_immediate;
    if (is_escaped_)
        code_[rex_at] &= ~rex2_escape;
    write_with(opcode);
}

void GotInstruction::write_addition() {
    constexpr uint8_t needs_index_byte = 4;
    if (prefix_ != Prefix::rex || reg() == needs_index_byte)
        return write_immediate();
    move_register_to_rm(true);
    code_[modrm_at] = offset_mode | (modrm() & 0x3f);
    write_with(lea);
}

// A direct branch is a byte shorter. Code that looks for the call of `__tls_get_addr` knows only one padding.
int GotInstruction::write_direct_branch() const {
    LinkOptions::CallPadding padding = site_.link.options.call_padding;
    if (reg() == jump_operation)
        padding = {nop, true};
    else if (site_.symbol->name.ends_with("__tls_get_addr"))
        padding = {address_size, false};
    uint8_t opcode = reg() == jump_operation ? direct_jump : direct_call;
    site_.patch(padding.is_after ? 3 : -2, {padding.byte});
    site_.patch(padding.is_after ? -2 : -1, {opcode});
    return padding.is_after ? -1 : 0;
}

} // namespace tenon::x86
