// Walks every function of the typed layer, and templates' byte patterns, against the assembler's encoder. To compile
// them all would take minutes, so this runs the same plans and writers with operands that are only known at run time.
#include "emit/template_bytes.h"
#include "tenon/a64.h"
#include "tenon/x64.h"

#include <gtest/gtest.h>

#include <optional>
#include <random>
#include <set>

namespace tenon {
namespace {

using Bytes = std::optional<std::vector<uint8_t>>;

struct Function {
    const char* name;
    unsigned row, condition;
};
#define FUNCTION(name, row, condition) {#name, row, condition},
#define CONDITIONAL(name, row) {#name, row, 11},
constexpr Function x64_functions[] = {TENON_X86_NAMES(FUNCTION, CONDITIONAL)};
constexpr Function a64_functions[] = {TENON_AARCH64_NAMES(FUNCTION, CONDITIONAL)};

template <typename Encoder>
struct Walker : Encoder {
    Bytes assembled(const Instruction& instruction) const {
        try {
            std::span<const uint8_t> bytes = this->encode_generally(instruction);
            return std::vector(bytes.begin(), bytes.end());
        } catch (const Failure&) {
            return std::nullopt;
        }
    }
    /// Makes holes of some of the instruction's numbers, and fills them in again.
    void check_pattern(Target target, const Instruction& whole) {
        Instruction instruction = whole;
        std::vector<emit::Patch> patches;
        std::vector<Argument> arguments = {0};
        auto make_hole = [&](emit::Patch::Kind kind, uint8_t place, Argument argument) {
            patches.push_back({kind, place, uint32_t(arguments.size()), 1});
            arguments.push_back(argument);
        };
        for (uint8_t i = 0; i < instruction.operand_count; ++i) {
            Operand& operand = instruction.operands[i];
            if (operand.reg && below(4))
                make_hole(emit::Patch::reg, i, std::exchange(operand.reg, {operand.reg.bank, 2}));
            if (operand.index && below(4))
                make_hole(emit::Patch::index, i, std::exchange(operand.index, {operand.index.bank, 6}));
            if (operand.value.constant && below(4))
                make_hole(emit::Patch::add_scaled, i, std::exchange(operand.value.constant, 0));
        }
        uint8_t out[32];
        std::unique_ptr<emit::BytePattern> pattern = emit::byte_pattern(target, instruction, patches);
        if (uint8_t* end = pattern ? pattern->write(out, arguments.data()) : nullptr) {
            EXPECT_EQ(Bytes(std::vector(out, end)), assembled(whole))
                << "the pattern of mnemonic " << instruction.mnemonic;
            ++patterns;
        }
    }
    unsigned below(size_t end) { return random() % end; }
    /// Near a power of two, where classes and fields end.
    int64_t edge(unsigned widest) {
        uint64_t near = (uint64_t{1} << below(widest)) - below(2);
        return static_cast<int64_t>(below(3) ? near : -near - below(2));
    }

    std::mt19937_64 random;
    size_t agreed = 0, patterns = 0;
};

class X64Walker : public Walker<x64::planning::Encoder> {
public:
    void walk(const Function& function) {
        const detail::TypedRow& row = x64::planning::rows[function.row];
        seen_.clear();
        forms_.clear();
        for (size_t i = 0; i < detail::form_count<x86::Form>(row.forms()); ++i)
            forms_.push_back(detail::form_at<x86::Form>(row.forms(), i));
        for (const x86::Form& form : forms_)
            extend(function, form, {});
    }

private:
    using Shape = x64::planning::Shape;
    using Signature = x64::planning::Signature;

    template <typename... Types>
    static constexpr std::array<Shape, sizeof...(Types)> shapes_of = {x64::planning::shape_of<Types>...};

    // Tries each list of types that the form takes.
    void extend(const Function& function, const x86::Form& form, Signature signature) {
        using namespace x64;
        if (signature.count == form.operand_count) {
            check(function, signature);
            signature.prefix = form.flags & form.lockable ? x86::flag::lock : x86::flag::rep;
            return form.flags & (form.lockable | form.repeatable) ? check(function, signature) : void();
        }
        const x86::OperandType& type = planning::operand_types[form.types[signature.count++]];
        auto [known, is_new] = shapes_.try_emplace(&type);
        if (is_new)
            for (Shape shape :
                 shapes_of<Gpr8, Gpr8High, Gpr16, Gpr32, Gpr64, St, Mm, Xmm, Ymm, Zmm, Mask, Tile, int, Mem>)
                if (planning::allowed_by({}, type, shape))
                    known->second.push_back(shape);
        for (Shape shape : known->second) {
            signature.operands[signature.count - 1] = shape;
            extend(function, form, signature);
            signature.operands[signature.count - 1].detail = form.memory_size;
            if (shape.kind == Shape::memory)
                extend(function, form, signature);
        }
    }

    x64::planning::Given sample(Shape shape) {
        using namespace x64;
        if (shape.kind == Shape::number)
            return planning::given_of(below(2) ? below(4) : edge(34));
        if (shape.kind == Shape::reg) {
            unsigned first = std::countr_zero(shape.numbers), count = std::popcount(shape.numbers);
            return {uint8_t(first + below(below(3) ? std::min(count, 8u << below(3)) : 2))};
        }
        Gpr64 base(below(16)), index((5 + below(15)) % 16);
        int64_t displacement = below(4) ? edge(below(2) ? 14 : 31) : 0;
        return planning::given_of(below(2) ? mem(base, displacement) : mem(base, index, 1 << below(4), displacement));
    }

    void check(const Function& function, const Signature& signature) {
        using namespace x64::planning;
        std::string key(1, char(signature.prefix));
        for (Shape shape : signature.operands)
            key += {char(shape.kind), char(shape.detail)};
        if (!seen_.insert(key).second)
            return;
        const detail::TypedRow& row = rows[function.row];
        const Plan plan = plan_for({forms_, operand_types, row.suffix != 0}, signature);
        for (unsigned round = 0; plan.way == Way::inlined && round < (plan.count > 1 ? 12 * plan.count : 4); ++round) {
            Instruction instruction{row.mnemonic, uint8_t(signature.count), uint8_t(function.condition),
                                    signature.prefix | row.suffix};
            Given given[Form::max_operands];
            for (unsigned i = 0; i < signature.count; ++i)
                instruction.operands[i] = operand_of(signature.operands[i], given[i] = sample(signature.operands[i]));
            check_pattern(Target::x86_64, instruction);
            Bytes ours;
            uint8_t out[slack];
            for (unsigned i = 0; i < plan.count && !ours; ++i)
                if (uint8_t* end = write(out, plan.choices[i], signature, given, function.condition))
                    ours.emplace(out, end);
            // GNU syntax also takes 0xffffffff for -1 in a narrow operation, which a typed call refuses.
            auto wraps = [](const Given& one) { return one.constant > INT32_MAX; };
            if (ours || std::none_of(given, given + signature.count, wraps)) {
                ASSERT_EQ(ours, assembled(instruction)) << function.name << " " << testing::PrintToString(key);
            }
            agreed += ours.has_value();
        }
    }

    std::vector<x86::Form> forms_;
    std::set<std::string> seen_;
    std::map<const x86::OperandType*, std::vector<Shape>> shapes_;
};

class A64Walker : public Walker<a64::planning::Encoder> {
public:
    void walk(const Function& function) {
        using namespace a64::planning;
        const detail::TypedRow& row = rows[function.row];
        for (size_t at = 0; at < detail::form_count<WordForm>(row.forms()); ++at) {
            auto form = detail::form_at<WordForm>(row.forms(), at);
            Signature signature{form.operand_count};
            std::ranges::copy(form.classes, signature.classes);
            const Plan plan = plan_for(row, signature);
            for (unsigned round = 0; round < 8 + 8 * plan.count; ++round)
                check(function, form, plan);
        }
    }

private:
    using Plan = a64::planning::Plan;

    uint8_t register_for(const isa::RegisterField& field) {
        unsigned number = below(8) ? below(32) : aarch64::stack_pointer;
        while (field && !field.fits(number) && below(64))
            number = below(32);
        return number;
    }

    // Empty for a class that has no type.
    std::optional<Operand> sample(unsigned of_class, const a64::planning::Slot& slot) {
        using namespace a64::planning;
        using namespace aarch64;
        int64_t number = slot.number && below(2) ? slot.number.extract(random()) : below(2) ? below(13) : edge(64);
        auto any_shift = [&] { return below(2) ? Shift::lsl : Shift(below(unsigned(Shift::sxtx) + 1)); };
        uint8_t first = register_for(slot.reg);
        Register base = make_register(Bank::x, first);
        switch (of_class) {
        case number_class: return imm(number);
        case real_class: return real(double(edge(6)) / 4);
        case condition_class: return cond(aarch64::Condition(below(16)));
        case shift_class: return shift(any_shift(), below(2) ? number : 4 * below(4));
        case x_offset_class: return mem(base, number);
        case x_offset_updated_class: return pre(base, number);
        case x_offset_vl_class: return mem_vl(base, number);
        case x_x_class:
        case x_w_class:
            return mem(base, make_register(of_class == x_x_class ? Bank::x : Bank::w, register_for(slot.index)),
                       below(2) ? any_shift() : Shift::sxtw, below(2) * slot.details.amount);
        default: break;
        }
        if (of_class <= p_class)
            return reg(make_register(Bank(of_class), first));
        struct Family {
            unsigned first_class;
            Bank bank;
            bool is_list, is_lane;
        };
        for (Family family : {Family{v_none_class, Bank::v},
                              {z_none_class, Bank::z},
                              {p_none_class, Bank::p},
                              {v_none_lane_class, Bank::v, false, true},
                              {z_none_lane_class, Bank::z, false, true},
                              {v_none_list_class, Bank::v, true},
                              {z_none_list_class, Bank::z, true},
                              {v_none_list_lane_class, Bank::v, true, true}})
            if (unsigned shape = of_class - family.first_class; shape <= unsigned(Shape::merging)) {
                Register named = make_register(family.bank, first);
                Operand whole = family.is_list ? list(named, below(4) ? slot.details.amount : 2, Shape(shape))
                                               : reg(named, Shape(shape));
                return family.is_lane ? lane(whole, number) : whole;
            }
        return std::nullopt;
    }

    void check(const Function& function, const detail::WordForm& form, const Plan& plan) {
        using namespace a64::planning;
        Instruction instruction{rows[function.row].mnemonic, form.operand_count};
        std::span<Operand> operands(instruction.operands, form.operand_count);
        for (unsigned i = 0; i < operands.size(); ++i) {
            const Slot& slot = slots[form.slots[i]];
            std::optional<Operand> operand = sample(form.classes[i], slot);
            if (!operand)
                return;
            operands[i] = *operand;
            if (slot.tie != Slot::untied && below(8))
                operands[i].reg.number = operands[slot.tie].reg.number + slot.tie_offset;
        }
        check_pattern(Target::aarch64, instruction);
        if (plan.way != Way::inlined)
            return;
        Bytes ours;
        for (unsigned choice = 0; choice < plan.count && !ours; ++choice) {
            Packing::Match match{plan.forms[choice].bits};
            bool fits = !aarch64::is_unpredictable(plan.forms[choice].checks, operands);
            for (unsigned i = 0; i < operands.size() && fits; ++i)
                fits = pack(slots[plan.forms[choice].slots[i]], operands[i], operands, match);
            if (auto bytes = std::bit_cast<std::array<uint8_t, 4>>(match.word); fits)
                ours.emplace(bytes.begin(), bytes.end());
        }
        // To explain a refusal takes the assembler long, so only some are compared.
        if (ours || !below(8)) {
            ASSERT_EQ(ours, assembled(instruction)) << function.name << " " << std::hex << form.bits;
        }
        agreed += ours.has_value();
    }
};

TEST(TypedWalk, X64GivesTheAssemblersBytes) {
    X64Walker walker;
    for (const Function& function : x64_functions)
        walker.walk(function);
    EXPECT_GT(walker.agreed, 30'000u);
    EXPECT_GT(walker.patterns, 10'000u);
}

TEST(TypedWalk, A64GivesTheAssemblersBytes) {
    A64Walker walker;
    for (const Function& function : a64_functions)
        walker.walk(function);
    EXPECT_GT(walker.agreed, 15'000u);
    EXPECT_GT(walker.patterns, 10'000u);
}

} // namespace
} // namespace tenon
