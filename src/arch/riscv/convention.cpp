// The standard calling conventions of RV32 and RV64.
#include "arch/convention.h"

#include "support/error.h"
#include "tenon/riscv.h"

#include <elf.h>

namespace tenon::riscv {
namespace {

constexpr uint8_t argument_numbers[] = {10, 11, 12, 13, 14, 15, 16, 17};
/// The `s` registers have the same numbers as the `fs` ones.
constexpr RegisterMask saved_numbers = integer_range(8, 9) | integer_range(18, 27);

RegisterMask covered_by(Register written) {
    RegisterMask bit = RegisterMask{1} << written.number % first_real;
    return written.bank == x_bank ? bit : written.bank == f_bank ? bit << first_real : 0;
}

unsigned real_size_by_flags(uint32_t elf_flags, std::span<const std::string>) {
    uint32_t floats = elf_flags & EF_RISCV_FLOAT_ABI;
    if (elf_flags & EF_RISCV_RVE || floats == EF_RISCV_FLOAT_ABI_QUAD)
        fail({}, "the emitter does not know the calling conventions that end in `e` or `q`");
    return floats == EF_RISCV_FLOAT_ABI_DOUBLE ? 8 : floats == EF_RISCV_FLOAT_ABI_SINGLE ? 4 : 0;
}

void move_number(const EmitTemplate& emit, Register to, int64_t number) { emit(Template<2>("li %, %"), {to, number}); }

constexpr CallingConvention convention_with(Transfers word) {
    return {
        .banks = {x_bank, x_bank, f_bank, f_bank},
        .arguments = {.integers = argument_numbers,
                      .integer_results = argument_numbers,
                      .first_real = fa0.number,
                      .real_count = 8,
                      .splits_pairs = true,
                      .reals_overflow_to_integers = true,
                      .variadic = CallingConvention::Variadic::as_integers},
        .real_size = real_size_by_flags,
        .stack_pointer = sp,
        .frame_pointer = fp,
        .scratch = t1,
        .link = ra,
        .frame_pointer_depth = 0,
        .preserved = saved_numbers | saved_numbers << first_real,
        .covers = covered_by,
        .instructions =
            {
                .move = "mv %, %",
                .add = "add %, %, %",
                .add_constant = "addi %, %, %",
                .largest_offset = 2047,
                .word = word,
                .reals = {{Template<3>("flw %, %(%)"), Template<3>("fsw %, %(%)")},
                          {Template<3>("fld %, %(%)"), Template<3>("fsd %, %(%)")}},
                .offset_precedes_base = true,
                .load_address = Template<2>("lla %, %"),
                .load_number = move_number,
                .load_reals = {Template<2>("flw %, %, t1"), Template<2>("fld %, %, t1")},
                .call = "call %",
                .call_register = "jalr %",
                .tail_call = "tail %",
                .jump_register = "jr %",
                .return_to_caller = "ret",
                .table_jump = Template<7>("slli %, %, 2; add %, %, t1; lw %, 0(%); add t1, t1, %; jr t1"),
            },
    };
}

constexpr CallingConvention convention32 = convention_with({Template<3>("lw %, %(%)"), Template<3>("sw %, %(%)")}),
                            convention64 = convention_with({Template<3>("ld %, %(%)"), Template<3>("sd %, %(%)")});

} // namespace

const CallingConvention& calling_convention(Target target) { return is_64_bit(target) ? convention64 : convention32; }

} // namespace tenon::riscv
