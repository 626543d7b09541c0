// Xtensa's call0 convention, which has no register windows.
#include "arch/convention.h"

#include "tenon/xtensa.h"

namespace tenon::xtensa {
namespace {

constexpr uint8_t argument_numbers[] = {2, 3, 4, 5, 6, 7};

// The encoder makes it a literal where need be.
constexpr Template<2> any_move = "movi %, %";

constexpr CallingConvention call0_convention{
    .banks = {a_bank, a_bank, f_bank, f_bank},
    .arguments = {.integers = argument_numbers, .integer_results = argument_numbers, .pairs_start_even = true},
    .real_size = [](uint32_t, std::span<const std::string>) { return 0U; },
    .stack_pointer = sp,
    .frame_pointer = a15,
    .scratch = a8,
    .link = a0,
    .preserved = integer_range(12, 15),
    .covers = [](Register written) { return RegisterMask{written.bank == a_bank} << written.number % first_real; },
    .instructions =
        {
            .move = "mov %, %",
            .add = "add %, %, %",
            .add_constant = "addi %, %, %",
            .largest_offset = 127,
            .word = {Template<3>("l32i %, %, %"), Template<3>("s32i %, %, %")},
            .load_address = any_move,
            .load_number =
                [](const EmitTemplate& emit, Register to, int64_t number) {
                    emit(any_move, {to, number});
                },
            .call = "call0 %",
            .call_register = "callx0 %",
            .tail_call = "movi a8, %; jx a8",
            .jump_register = "jx %",
            .return_to_caller = "ret",
            .table_jump = Template<1>("addx4 a8, %, a8; l32i a8, a8, 0; jx a8"),
            .table_is_absolute = true,
        },
};

} // namespace

const CallingConvention& calling_convention(Target) { return call0_convention; }

} // namespace tenon::xtensa
