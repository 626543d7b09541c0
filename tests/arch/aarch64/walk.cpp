#include "arch/aarch64/walk.h"

#include "arch/targets.h"
#include "tenon/aarch64.h"

#include <cmath>

namespace tenon::aarch64 {
namespace {

std::vector<int64_t> edges(int64_t low, int64_t high, int64_t step) {
    std::vector<int64_t> values = {high, low, high + step, low - step};
    if (high - low > step)
        values.insert(values.end(), {low + step, high - step});
    if (step > 1)
        values.push_back(low + step / 2);
    return values;
}

// The first is valid.
std::vector<int64_t> numbers_for(const Slot& slot) {
    int64_t width = slot.details.width(), top = static_cast<int64_t>(uint64_t{1} << (width - 1));
    switch (slot.details.role) {
    case Role::arithmetic: return {1, 0, 4095, 4096, 4097, 0xfff000, 0x1000000, -1, -4095, -4097, -0xfff000};
    case Role::bitmask:
    case Role::inverted_bitmask:
    case Role::move_mask: return {6, 1, top, top | 1, wrapping_subtract(top, 1), -2, 0x55, 0x3ffc, 0xff00ff, 5, 0, -1};
    case Role::wide: return edges(0, 0xffff, 1);
    case Role::move_wide: return {1, 0, 0xffff, 0xffff0000, 0x10001, 0xffff00000000, top};
    case Role::move_inverted: return {-2, -1, -0x10000, -0x10001, -0x10002, wrapping_subtract(top, 1)};
    case Role::byte_mask: return {0xff, 0, -1, 0xff00ff0000ff00, ~int64_t{0xffffffffffffff}, 1};
    case Role::sve_unsigned:
    case Role::sve_signed: return {1, 0, 127, 128, 255, 256, 261, 32512, 32768, 65280, 65536, -1, -128, -32768, -33024};
    case Role::left_shift:
    case Role::insert_position: return edges(0, width - 1, 1);
    case Role::insert_width:
    case Role::extract_width: return {1, 0, 2};
    case Role::extend: return edges(0, 4, 1);
    case Role::absorbed: return {0, 8, 12, 1};
    case Role::condition: return {13, 0, 1, 14, 15};
    case Role::label: {
        Use use = slot.details.use;
        return use == Use::adrp ? std::vector<int64_t>{0} : edges(slot.number.low, slot.number.high, slot.number.step);
    }
    default: return edges(slot.number.low, slot.number.high, slot.number.step);
    }
}

std::vector<double> reals_for(const Slot& slot) {
    if (slot.details.role == Role::float_zero)
        return {0, 1};
    if (slot.details.role == Role::float8)
        return {1, 0.125, -31, 1.9375, 2, 0.1171875, 32, 1.03125};
    return {slot.details.role == Role::half_or_two ? 2.0 : 1.0, 0, 0.5, 1, 2};
}

// Both ends of the allowed numbers, and the next that has a name.
std::vector<unsigned> register_edges(Register reg, uint64_t allowed) {
    if (bank_of(reg) <= Bank::x)
        return {0, 1, 22, 24, 30, zero_register, stack_pointer};
    if (bank_of(reg) == Bank::za || bank_of(reg) == Bank::zt)
        return {};
    unsigned first = std::countr_zero(allowed), last = std::bit_width(allowed) - 1;
    std::vector<unsigned> numbers = {0, first, last};
    if (last < (bank_of(reg) >= Bank::p ? 15 : 31))
        numbers.push_back(last + 1);
    return numbers;
}

void add_address_variants(const Slot& slot, const Operand& typical, std::vector<Operand>& variants) {
    for (unsigned number : bank_of(typical.reg) == Bank::z ? std::vector{0u, 31u} : std::vector{0u, 30u, 31u, 63u})
        variants.emplace_back(typical).reg.number = number;
    if (!typical.index)
        return;
    for (unsigned number : bank_of(typical.index) == Bank::z ? std::vector{0u, 31u} : std::vector{0u, 30u, 31u, 63u})
        variants.emplace_back(typical).index.number = number;
    for (Shift kind : {Shift::lsl, Shift::uxtw, Shift::sxtw, Shift::sxtx})
        for (unsigned amount : {0u, typical.amount + 0u, typical.amount + 1u})
            variants.push_back(shaped(mem(typical.reg, typical.index, kind, amount), shape_of(typical)));
    if (slot.details.role == Role::index)
        for (Shift kind : {Shift::none, Shift::sxtw})
            variants.push_back(mem(typical.reg, typical.index, kind));
}

Operand typical_address(const Slot& slot, Operand operand) {
    if (!operand.index)
        return operand;
    operand.index.number = 27;
    Shift kind =
        slot.details.role == Role::extended_index || bank_of(operand.index) == Bank::w ? Shift::uxtw : Shift::lsl;
    unsigned amount = slot.details.amount;
    if (slot.details.role == Role::vector_index)
        kind = slot.details.first, amount = 3;
    if (slot.details.role == Role::exact_index && amount == 0)
        return operand;
    return shaped(mem(operand.reg, operand.index, kind, amount), shape_of(operand));
}

bool has_number(const Slot& slot, const Operand& operand) {
    Role role = slot.details.role;
    return !operand.reg || operand.flags & (has_lane | is_slice) || role == Role::offset || role == Role::same_offset ||
           role == Role::number;
}

std::vector<Operand> slice_variants(const Slot& slot, Operand typical, const std::vector<int64_t>& offsets) {
    unsigned selector = std::countr_zero(slot.index.allowed), group = slot.details.group > 1 ? slot.details.group : 0;
    typical = sme::slice(typical, make_register(Bank::w, selector + 1), offsets[0], slot.details.amount, group);
    std::vector<Operand> variants = {typical};
    for (unsigned number : register_edges(typical.reg, slot.reg.allowed))
        variants.emplace_back(typical).reg.number = number;
    for (unsigned number : {selector - 1, selector, selector + 3, selector + 4})
        variants.emplace_back(typical).index.number = number;
    for (int64_t offset : offsets)
        variants.emplace_back(typical).value = offset;
    for (uint8_t other : {0, 2, 4})
        variants.emplace_back(typical).shift = other;
    for (uint8_t count : {1, 2, 4})
        variants.emplace_back(typical).amount = count;
    if (bank_of(typical.reg) == Bank::tile_rows)
        variants.emplace_back(typical).reg = sme::columns(typical.reg.number);
    return variants;
}

// The first is valid. Registers differ from one position to the next, so that no hazard arises.
std::vector<Operand> operands_for(const Form& form, unsigned position) {
    const Slot& slot = slot_at(form, position);
    Operand typical = Isa::examples[form.class_at(position)].operand();
    std::vector<Operand> variants;
    if (slot.details.role >= Role::float8) {
        for (double value : reals_for(slot))
            if (typical.kind == OperandKind::real || value == static_cast<int>(value))
                variants.push_back(typical.kind == OperandKind::real ? real(value) : imm(static_cast<int>(value)));
        return variants;
    }
    if (slot.details.role == Role::keyword) {
        KeywordSet set = slot.details.set;
        if (set == KeywordSet::system_register)
            return {keyword(slot.details.traits ? SystemRegister::par_el1 : SystemRegister::tpidr_el0),
                    keyword(set, 0x8000), keyword(set, 0xffff)};
        for (const isa::Keyword& name : keywords_of(set).rows) {
            bool fits = slot.details.allows(name);
            variants.insert(fits ? variants.begin() : variants.end(), keyword(set, name.number));
        }
        return variants;
    }

    std::vector<int64_t> numbers = numbers_for(slot);
    typical.value = numbers[0];
    if (typical.reg) {
        uint8_t& number = typical.reg.number;
        number = bank_of(typical.reg) <= Bank::x   ? 2 + 4 * position
                 : bank_of(typical.reg) <= Bank::p ? 2 + position
                                                   : 0;
        if (uint64_t allowed = slot.reg.allowed; allowed)
            number = allowed >> number ? number + std::countr_zero(allowed >> number) : std::countr_zero(allowed);
    }
    if (slot.details.role == Role::slice)
        return slice_variants(slot, typical, numbers);
    if (typical.kind == OperandKind::list)
        typical.amount = slot.details.amount;
    if (typical.kind == OperandKind::memory)
        typical = typical_address(slot, typical);
    if (typical.kind == OperandKind::shift && slot.details.role != Role::absorbed)
        typical.shift = static_cast<uint8_t>(slot.details.role == Role::extend ? Shift::uxtb : slot.details.first);
    variants.push_back(typical);

    if (typical.kind == OperandKind::memory)
        add_address_variants(slot, typical, variants);
    else if (typical.reg && slot.tie == Slot::untied)
        for (unsigned number : register_edges(typical.reg, slot.reg.allowed))
            variants.emplace_back(typical).reg.number = number;
    if (slot.details.role == Role::list)
        variants.emplace_back(typical).amount = slot.details.amount % 4 + 1;
    if (typical.kind == OperandKind::shift)
        for (uint8_t kind = 1; kind < uint8_t(std::size(shift_names)); ++kind)
            if (Shift{kind} != Shift::mul_vl)
                variants.emplace_back(typical).shift = kind;
    if (has_number(slot, typical))
        for (int64_t number : numbers)
            variants.emplace_back(typical).value = number;
    return variants;
}

// A rotated run of ones, repeated to fill `width` bits.
int64_t random_bitmask(unsigned width, test::Random& random) {
    unsigned period = 2 << random.below(std::countr_zero(width));
    uint64_t runs = ~uint64_t{0} / low_mask(period) * low_mask(1 + random.below(period - 1));
    return std::rotl(runs, random.below(period)) & low_mask(width);
}

int64_t random_number(const Slot& slot, const Operand& previous, test::Random& random) {
    unsigned width = slot.details.width();
    auto halfword = [&] { return uint64_t(random.between(0, 0xffff)) << 16 * random.below(width / 16); };
    auto scaled = [&](int64_t number, int shift) { return width > 8 && random.one_in(2) ? number << shift : number; };
    switch (slot.details.role) {
    case Role::arithmetic: return random.between(-4095, 4095) << random.pick({0, 0, 12});
    case Role::bitmask:
    case Role::inverted_bitmask:
    case Role::move_mask: return random_bitmask(width, random);
    case Role::move_wide: return halfword();
    case Role::move_inverted: return ~halfword();
    case Role::byte_mask: return (random.word() & 0x0101010101010101) * 0xff;
    case Role::sve_unsigned: return scaled(random.between(0, 255), 8);
    case Role::sve_signed: return scaled(random.between(-128, 127), 8);
    case Role::insert_width:
    case Role::extract_width: return random.between(1, width - previous.value.constant);
    case Role::condition: return random.below(14);
    case Role::absorbed: return random.pick(numbers_for(slot));
    default: break;
    }
    std::vector<int64_t> ends = numbers_for(slot);
    return ends.size() == 1 ? ends[0] : random.between(ends[1], ends[0], ends[2] - ends[0]);
}

Operand random_operand(const Form& form, unsigned position, const Operand& previous, test::Random& random) {
    const Slot& slot = slot_at(form, position);
    std::vector<Operand> variants = operands_for(form, position);
    Operand operand = variants[0];
    if (slot.details.role == Role::float8 && operand.kind == OperandKind::real)
        return real(std::ldexp(random.pick({1, -1}) * int(16 + random.below(16)), int(random.below(8)) - 7));
    if (slot.details.role >= Role::float8 || slot.details.role == Role::keyword)
        return random.pick(variants);
    // The edges have every kind of shift and extension.
    if ((operand.index || operand.kind == OperandKind::shift) && random.one_in(4))
        operand = random.pick(variants);
    if (operand.kind == OperandKind::memory)
        operand.reg.number = bank_of(operand.reg) == Bank::x && random.one_in(8) ? stack_pointer : random.below(31);
    else if (slot.reg && slot.tie == Slot::untied)
        operand.reg.number = random.bit_of(slot.reg.allowed);
    if (operand.index)
        operand.index.number = random.bit_of(slot.index.allowed);
    if (has_number(slot, operand))
        operand.value = random_number(slot, previous, random);
    return operand;
}

void repeat_tied_registers(const Form& form, Instruction& instruction) {
    for (unsigned i = 0; i < instruction.operand_count; ++i)
        if (const Slot& slot = slot_at(form, i); slot.tie != Slot::untied)
            instruction.operands[i].reg.number =
                std::min(instruction.operands[slot.tie].reg.number + slot.tie_offset, 63);
}

AssemblerOptions options_with(const std::string& machine_flag) {
    AssemblerOptions options;
    options.target = Target::aarch64;
    options.machine_flags = {machine_flag};
    return options;
}

} // namespace

Instruction typical_instruction(const Form& form) {
    Instruction instruction{.mnemonic = form.mnemonic()};
    for (uint8_t& count = instruction.operand_count; count < form.operand_count(); ++count)
        instruction.operands[count] = operands_for(form, count).at(0);
    repeat_tied_registers(form, instruction);
    return instruction;
}

std::vector<Instruction> edge_instructions(const Form& form) {
    Instruction typical = typical_instruction(form);
    std::vector<Instruction> instructions = {typical};
    for (unsigned i = 0; i < typical.operand_count; ++i) {
        if (slot_at(form, i).tie != Slot::untied) {
            instructions.emplace_back(typical).operands[i].reg.number ^= 2;
            continue;
        }
        for (const Operand& operand : operands_for(form, i)) {
            instructions.emplace_back(typical).operands[i] = operand;
            repeat_tied_registers(form, instructions.back());
        }
    }
    return instructions;
}

Instruction random_instruction(const Form& form, test::Random& random) {
    Instruction instruction{.mnemonic = form.mnemonic()};
    for (uint8_t& count = instruction.operand_count; count < form.operand_count(); ++count)
        instruction.operands[count] = random_operand(form, count, instruction.operands[count ? count - 1 : 0], random);
    repeat_tied_registers(form, instruction);
    return instruction;
}

bool is_established(const Form& form, const Instruction& instruction) {
    // These need no extension.
    constexpr Mnemonic later[] = {Mnemonic::chkfeat, Mnemonic::clrbhb, Mnemonic::gcsb,
                                  Mnemonic::pacm,    Mnemonic::rprfm,  Mnemonic::stshh};
    auto is_recent = [](const Operand& operand) {
        return bank_of(operand.reg) == Bank::pn || (keyword_of(operand) && keyword_of(operand)->traits & trait::recent);
    };
    return groups::established.has_all(needs_of(form, instruction)) &&
           !std::ranges::count(later, Mnemonic{instruction.mnemonic}) &&
           std::ranges::none_of(isa::operands_of(instruction), is_recent);
}

Workbench::Workbench(const std::string& machine_flag) : as(options_with(machine_flag), make_encoder, diagnostics) {
    as.switch_to(as.section(standard_section(".text")));
}

std::optional<uint32_t> Workbench::encode(const Instruction& instruction) {
    try {
        as.instruction(instruction);
    } catch (const Error&) {
        return std::nullopt;
    }
    return load<uint32_t>(as.code().data() + as.code().size() - 4);
}

std::string Workbench::print(const Instruction& instruction) {
    struct Printer final : PrintContext {
        void value(Value) override { out += "symbol"; }
    } printer;
    as.edit_encoder().print(instruction, printer);
    return printer.out;
}

} // namespace tenon::aarch64
