// The procedure call standard of 32-bit ARM, for A32 and Thumb-2.
#include "arch/convention.h"

#include "tenon/arm.h"

namespace tenon::arm {
namespace {

constexpr uint8_t argument_numbers[] = {0, 1, 2, 3};

// The floating-point bits stand for D registers.
RegisterMask covered_by(Register written) {
    unsigned number = written.number % first_real;
    switch (written.bank) {
    case core_bank: return integer_range(number, number);
    case single_bank: return real_range(number / 2, number / 2);
    case double_bank: return real_range(number, number);
    case quad_bank: return real_range(2 * number % first_real, 2 * number % first_real + 1);
    default: return 0;
    }
}

unsigned real_size_by_flags(uint32_t, std::span<const std::string> machine_flags) {
    unsigned size = 8;
    for (const std::string& flag : machine_flags)
        if (flag.starts_with("-mfloat-abi="))
            size = flag.ends_with("=hard") ? 8 : 0;
    return size;
}

// The encoder makes it a `mov`, `mvn` or `movw` where one will do.
constexpr Template<2> literal_load = "ldr %, =%";
constexpr Transfers real_transfers{Template<3>("vldr %, [%, #%]"), Template<3>("vstr %, [%, #%]")};

constexpr CallingConvention standard_convention{
    .banks = {core_bank, core_bank, single_bank, double_bank},
    .arguments = {.integers = argument_numbers,
                  .integer_results = argument_numbers,
                  .real_count = 16,
                  .pairs_start_even = true,
                  .floats_are_halves = true,
                  .variadic = CallingConvention::Variadic::whole_call_as_integers},
    .real_size = real_size_by_flags,
    .stack_pointer = sp,
    .frame_pointer = fp,
    .scratch = ip,
    .link = lr,
    .stack_alignment = 8,
    .preserved = integer_range(4, 11) | real_range(8, 15),
    .preserves_whole_doubles = true,
    .covers = covered_by,
    .instructions =
        {
            .move = "mov %, %",
            .add = "add %, %, %",
            .add_constant = "add %, %, #%",
            .largest_offset = 1020,
            .word = {Template<3>("ldr %, [%, #%]"), Template<3>("str %, [%, #%]")},
            .reals = {real_transfers, real_transfers},
            .load_address = literal_load,
            .load_number =
                [](const EmitTemplate& emit, Register to, int64_t number) {
                    emit(literal_load, {to, number});
                },
            .load_reals = {Template<2>("vldr %, =%"), Template<2>("vldr %, =%")},
            .call = "bl %",
            .call_register = "blx %",
            .tail_call = "b %",
            .jump_register = "bx %",
            .return_to_caller = "bx lr",
            // Unlike `bx`, this `mov` needs no Thumb bit.
            .table_jump = Template<3>("ldr %, [ip, %, lsl #2]; add ip, ip, %; mov pc, ip"),
            .load_inline_table = Template<2>("adr %, %"),
        },
};

} // namespace

const CallingConvention& calling_convention(Target) { return standard_convention; }

} // namespace tenon::arm
