// The few instructions that the code heap writes itself, for each host.
#pragma once

#include "tenon/target.h"

#include <array>
#include <span>

namespace tenon::jit {

inline constexpr bool host_can_run_code = is_64_bit(host_target);

template <typename T>
constexpr T for_host(T x86_64, T aarch64, T riscv64) {
    return host_target == Target::x86_64 ? x86_64 : host_target == Target::aarch64 ? aarch64 : riscv64;
}

template <typename T>
std::span<const uint8_t> bytes_of(const T& value) {
    return {reinterpret_cast<const uint8_t*>(&value), sizeof value};
}

/// A function that returns a small number.
constexpr uint64_t code_returning(uint64_t number) {
    return for_host<uint64_t>(0xc3'00000000'b8 | number << 8,      // mov eax, N; ret
                              0xd65f03c0'52800000 | number << 5,   // mov w0, N; ret
                              0x00008067'00000513 | number << 20); // li a0, N; ret
}

/// Jumps to the address in its last word. It changes only a register that the ABI leaves to a linker's stubs.
using Stub = std::array<uint64_t, host_target == Target::riscv64 ? 3 : 2>;

constexpr Stub stub_to(uint64_t address) {
    Stub stub = {for_host<uint64_t>(0xcccc'00000002'25ff, // jmp [rip + 2]
                                    0xd61f0200'58000050,  // ldr x16, . + 8; br x16
                                    0x010e3e03'00000e17), // auipc t3, 0; ld t3, 16(t3)
                 0x000e0067};                             // jr t3
    stub.back() = address;
    return stub;
}

} // namespace tenon::jit
