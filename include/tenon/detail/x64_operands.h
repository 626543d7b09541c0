// The operands of `x64::Code`. Their types say what kind and size they are.
#pragma once

#include "tenon/code.h"
#include "tenon/detail/typed.h"
#include "tenon/x86.h"

namespace tenon::x64 {

using x86::Condition;

/// It converts to a `Register`, so an Emitter takes it too.
template <x86::Bank bank, unsigned end, unsigned first = 0>
class Reg {
public:
    constexpr Reg() = default;
    constexpr explicit Reg(std::integral auto number) : number_(static_cast<uint8_t>(number)) {
        if (static_cast<uint64_t>(number) - first >= end - first) [[unlikely]]
            detail::refuse("there is no register {} of this kind", static_cast<int64_t>(number));
    }
    /// The register of this size that has the other's number: `Gpr32(rax)` is `eax`.
    template <x86::Bank other_bank>
    requires(first == 0 &&
             (bank <= x86::gpr64) == (other_bank <= x86::gpr64)) constexpr explicit Reg(Reg<other_bank, end> other)
        : number_(other.number()) {}

    static constexpr Target family = Target::x86_64;

    constexpr uint8_t number() const { return number_; }
    constexpr operator Register() const { return {bank, number_}; }
    constexpr bool operator==(const Reg&) const = default;

private:
    uint8_t number_ = first;
};

using Gpr8 = Reg<x86::gpr8, 16>;
using Gpr8High = Reg<x86::gpr8_high, 8, 4>;
using Gpr16 = Reg<x86::gpr16, 16>;
using Gpr32 = Reg<x86::gpr32, 16>;
using Gpr64 = Reg<x86::gpr64, 16>;
using St = Reg<x86::x87_bank, 8>;
using Mm = Reg<x86::mmx_bank, 8>;
using Xmm = Reg<x86::xmm_bank, 32>;
using Ymm = Reg<x86::ymm_bank, 32>;
using Zmm = Reg<x86::zmm_bank, 32>;
using Mask = Reg<x86::mask_bank, 8>;
using Tile = Reg<x86::tile_bank, 8>;

// clang-format off
#define TENON_EIGHT(name, a, b, c, d, e, f, g, h) \
    name##a{a}, name##b{b}, name##c{c}, name##d{d}, name##e{e}, name##f{f}, name##g{g}, name##h{h}
#define TENON_TO_7(name) TENON_EIGHT(name, 0, 1, 2, 3, 4, 5, 6, 7)
#define TENON_TO_31(name) TENON_TO_7(name), TENON_EIGHT(name, 8, 9, 10, 11, 12, 13, 14, 15), \
    TENON_EIGHT(name, 16, 17, 18, 19, 20, 21, 22, 23), TENON_EIGHT(name, 24, 25, 26, 27, 28, 29, 30, 31)
inline constexpr Gpr64 rax{0}, rcx{1}, rdx{2}, rbx{3}, rsp{4}, rbp{5}, rsi{6}, rdi{7},
    TENON_EIGHT(r, 8, 9, 10, 11, 12, 13, 14, 15);
inline constexpr Gpr32 eax{0}, ecx{1}, edx{2}, ebx{3}, esp{4}, ebp{5}, esi{6}, edi{7},
    r8d{8}, r9d{9}, r10d{10}, r11d{11}, r12d{12}, r13d{13}, r14d{14}, r15d{15};
inline constexpr Gpr16 ax{0}, cx{1}, dx{2}, bx{3}, sp{4}, bp{5}, si{6}, di{7},
    r8w{8}, r9w{9}, r10w{10}, r11w{11}, r12w{12}, r13w{13}, r14w{14}, r15w{15};
inline constexpr Gpr8 al{0}, cl{1}, dl{2}, bl{3}, spl{4}, bpl{5}, sil{6}, dil{7},
    r8b{8}, r9b{9}, r10b{10}, r11b{11}, r12b{12}, r13b{13}, r14b{14}, r15b{15};
inline constexpr Gpr8High ah{4}, ch{5}, dh{6}, bh{7};
inline constexpr St TENON_TO_7(st);
inline constexpr Mm TENON_TO_7(mm);
inline constexpr Mask TENON_TO_7(k);
inline constexpr Tile TENON_TO_7(tmm);
inline constexpr Xmm TENON_TO_31(xmm);
inline constexpr Ymm TENON_TO_31(ymm);
inline constexpr Zmm TENON_TO_31(zmm);
#undef TENON_EIGHT
#undef TENON_TO_7
#undef TENON_TO_31
// clang-format on

/// Make one with `mem`.
struct Address {
    enum Kind : uint8_t { based, indexed, at_label };

    Kind kind = based;
    uint8_t base = 0, index = 0, scale_shift = 0;
    int32_t displacement = 0;
    CodeLabel label;
};

/// An access of a stated size. Make one with `byte`, `word` and so on.
template <x86::Size size>
struct Memory {
    Address address;
};
using Mem = Memory<x86::unsized>;

/// `[base + displacement]`
constexpr Mem mem(Gpr64 base, int64_t displacement = 0) {
    if (!fits_signed(displacement, 32)) [[unlikely]]
        detail::refuse("the displacement {} does not fit in 32 bits", displacement);
    return {{Address::based, base.number(), 0, 0, static_cast<int32_t>(displacement), {}}};
}

/// `[base + index * scale + displacement]`
constexpr Mem mem(Gpr64 base, Gpr64 index, int64_t scale = 1, int64_t displacement = 0) {
    if (index == rsp) [[unlikely]]
        detail::refuse("`rsp` cannot be the index of an address");
    if (scale != 1 && scale != 2 && scale != 4 && scale != 8) [[unlikely]]
        detail::refuse("the scale of an index must be 1, 2, 4 or 8, not {}", scale);
    Mem memory = mem(base, displacement);
    memory.address.kind = Address::indexed;
    memory.address.index = index.number();
    memory.address.scale_shift = static_cast<uint8_t>(std::countr_zero(static_cast<uint64_t>(scale)));
    return memory;
}

/// `[rip + label + displacement]`
constexpr Mem mem(CodeLabel label, int64_t displacement = 0) {
    Mem memory = mem(rax, displacement);
    memory.address.kind = Address::at_label;
    memory.address.label = label;
    return memory;
}

/// `dword(mem(rax))` is `dword ptr [rax]`. Only an instruction in which no register gives the size needs one.
constexpr Memory<x86::byte> byte(Mem memory) { return {memory.address}; }
constexpr Memory<x86::word> word(Mem memory) { return {memory.address}; }
constexpr Memory<x86::dword> dword(Mem memory) { return {memory.address}; }
constexpr Memory<x86::qword> qword(Mem memory) { return {memory.address}; }
constexpr Memory<x86::tbyte> tbyte(Mem memory) { return {memory.address}; }
constexpr Memory<x86::xmmword> xmmword(Mem memory) { return {memory.address}; }
constexpr Memory<x86::ymmword> ymmword(Mem memory) { return {memory.address}; }
constexpr Memory<x86::zmmword> zmmword(Mem memory) { return {memory.address}; }

/// It goes before the operands: `code.xadd(lock, mem(rdi), rax)`, `code.movsb(rep)`.
template <uint64_t flag>
struct Prefix {};
inline constexpr Prefix<x86::flag::lock> lock;
inline constexpr Prefix<x86::flag::rep> rep;
inline constexpr Prefix<x86::flag::repne> repne;

} // namespace tenon::x64
