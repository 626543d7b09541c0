// Runs emitted code between callers and callees that gcc has compiled.
#include "emitted.h"

#include "arch/convention.h"
#include "arch/idioms.h"
#include "object/target_info.h"
#include "support/format.h"
#include "tenon/arm.h"
#include "tenon/riscv.h"

#include <random>
#include <sstream>

namespace tenon::test {
namespace {

using enum ScalarType;

struct Machine {
    const char* name;
    Target target;
    Words flags = {}, compiler_flags = {};

    /// Whether the packages have a C library for it, and a C++ compiler.
    bool is_hosted() const { return target != Target::riscv32 && target != Target::xtensa; }
    bool has_exceptions() const { return is_hosted() && target != Target::i386; }
};

void PrintTo(const Machine& machine, std::ostream* out) { *out << machine.name; }

constexpr const char* c_types[] = {"void", "int", "long long", "char*", "float", "double"};

// A function of the test fails by leaving the line's number in `failed`.
constexpr std::string_view c_start = R"(
#ifdef __cplusplus
extern "C" {
#define ENDING(value) if (throws) throw 7; return value
#define ALSO_THROWN(call) try { throws = 1; call; failed = __LINE__; } catch (int) { throws = 0; }
#else
#define ENDING(value) return value
#define ALSO_THROWN(call)
#endif
#define CHECK(holds) if (!(holds)) failed = __LINE__
#define SAME(type, value, wanted) { type given = value; type right = wanted; \
    for (unsigned i = 0; i < sizeof given; ++i) CHECK(((char*)&given)[i] == ((char*)&right)[i]); }
volatile int failed, throws, seed = 1;
volatile double real_seed = 1;
/* These fill the preserved registers. */
#define TEN(step) step(0) step(1) step(2) step(3) step(4) step(5) step(6) step(7) step(8) step(9)
#if __STDC_HOSTED__
#define TAKE(n) int kept##n = seed + n; double real##n = real_seed + n;
#define LOOK(n) CHECK(kept##n == seed + n && real##n == real_seed + n);
#else
#define TAKE(n) int kept##n = seed + n;
#define LOOK(n) CHECK(kept##n == seed + n);
#endif
)";

std::string sample_of(ScalarType type, size_t number) {
    return fmt::format("({})({}{})", c_types[size_t(type)], number + 1,
                       type == i64   ? " * 0x100000003"
                       : type >= f32 ? ".3"
                                     : " * 77");
}

std::string line_of(const std::string& source, int number) {
    std::istringstream lines(source);
    std::string line;
    while (number-- > 0)
        std::getline(lines, line);
    return line;
}

class Conventions : public testing::TestWithParam<Machine> {
protected:
    const Machine& machine = GetParam();
    Emitter code{machine.target, {.machine_flags = machine.flags, .text = TextKind::gnu, .spare = spare_register()}};
    const CallingConvention& rules = info_of(machine.target).idioms.convention(machine.target);
    const RegisterRoles roles = code.roles();
    const uint32_t word = is_64_bit(machine.target) ? 8 : 4;
    std::string declarations, checks;

    static Register spare_register() { return info_of(GetParam().target).idioms.convention(GetParam().target).scratch; }
    Register whole(Register reg) const { return {rules.banks.word, reg.number}; }
    bool is_real(Register reg) const { return reg.bank != rules.banks.word && reg.bank != rules.banks.i32; }
    void start(const std::string& name, bool unwind = true) {
        code.function(name, {.unwind = unwind && machine.target != Target::xtensa});
    }

    void transfer(TemplateText Transfers::*direction, Register reg, uint32_t offset, ScalarType type = pointer) {
        const Transfers& transfers = is_real(reg) ? rules.instructions.reals[type == f64] : rules.instructions.word;
        code.emit_with(
            (transfers.*direction).text,
            rules.instructions.operands(direction, is_real(reg) ? reg : whole(reg), roles.stack_pointer, offset));
    }
    // Between a value's place and eight bytes at `slot`.
    void move_value(bool is_incoming, const ValuePlace& place, ScalarType type, uint32_t slot) {
        auto direction = is_incoming ? &Transfers::store : &Transfers::load;
        if (place.reg)
            transfer(direction, place.reg, slot, type);
        if (place.high)
            transfer(direction, place.high, slot + word);
        uint32_t size = type == i64 || type == f64 ? 8 : word, skipped = place.reg ? word : 0;
        for (uint32_t at = skipped; place.offset && at < size; at += word) {
            transfer(&Transfers::load, roles.scratch, is_incoming ? *place.offset + at - skipped : slot + at);
            transfer(&Transfers::store, roles.scratch, is_incoming ? slot + at : *place.offset + at - skipped);
        }
    }
    void overwrite_preserved(bool but_frame_pointer) {
        for (Register reg : roles.preserved)
            if (is_real(reg))
                code.load_constant(reg, -1.0);
            else if (!but_frame_pointer || reg != roles.frame_pointer)
                code.load_constant(reg, -1);
    }

    // Emits a function that passes its arguments on in the opposite order, and adds its caller and callee in C.
    void add_relay(unsigned number, const CallSignature& outer, FrameOptions options) {
        size_t count = outer.arguments.size();
        CallSignature inner{outer.result, {outer.arguments.rbegin(), outer.arguments.rend()}};
        if (outer.named)
            inner.named = 1;
        CallPlaces onward = code.places(inner);
        options.uses = roles.preserved, options.locals += 8 * count, options.outgoing = onward.stack_size;
        start(fmt::format("relay{}", number));
        StackFrame frame = code.prologue(outer, options);
        for (size_t i = 0; i < count; ++i)
            move_value(true, frame.arguments[i], outer.arguments[i], frame.locals + 8 * i);
        overwrite_preserved(options.frame_pointer);
        for (size_t i = 0; i < count; ++i)
            move_value(false, onward.arguments[i], inner.arguments[i], frame.locals + 8 * (count - 1 - i));
        if (inner.named && machine.target == Target::x86_64)
            code.emit("mov al, %", onward.real_count);
        code.call(code.symbol(fmt::format("callee{}", number)));
        code.epilogue(frame);

        std::string outer_types, samples, parameters, body;
        for (size_t i = 0; i < count; ++i) {
            const char *comma = i ? ", " : "", *type = c_types[size_t(inner.arguments[i])];
            append(samples, "{}{}", comma, sample_of(outer.arguments[i], i));
            if (i && outer.named) {
                append(body, "SAME({0}, __builtin_va_arg(rest, {0}), ", type);
            } else {
                append(outer_types, "{}{}", comma, c_types[size_t(outer.arguments[i])]);
                append(parameters, "{}{} a{}", comma, type, i);
                append(body, "SAME({}, a{}, ", type, i);
            }
            append(body, "{})\n", sample_of(inner.arguments[i], count - 1 - i));
        }
        const char *result = c_types[size_t(outer.result)], *more = outer.named ? ", ..." : "";
        std::string answer = sample_of(outer.result, 50), call = fmt::format("relay{}({})", number, samples);
        append(declarations, "{0} relay{1}({2}{3});\n{0} callee{1}({4}{3}) {{ {5}\n{6} ENDING({7}); }}\n", result,
               number, outer_types, more, parameters,
               outer.named ? "__builtin_va_list rest; __builtin_va_start(rest, a0);" : "", body, answer);
        append(checks, "SAME({0}, {1}, {2})\nALSO_THROWN({1})\n", result, call, answer);
    }

    // Starts `int name(long)`, and gives the register that then has its argument.
    Register start_function_of_word(const std::string& name, StackFrame& frame, bool unwind = true) {
        start(name, unwind);
        append(declarations, "int {}(long);\n", name);
        Register argument = roles.preserved[0];
        frame = code.prologue({i32, {pointer}}, {.uses = roles.preserved, .locals = 8});
        move_value(true, frame.arguments[0], pointer, frame.locals);
        transfer(&Transfers::load, argument, frame.locals);
        return argument;
    }
    void give(const StackFrame& frame, int number) {
        code.load_constant(frame.result.reg, number);
        code.epilogue(frame);
    }

    void run(const Words& link_flags = {}) {
        if (!machine.is_hosted()) {
            start("_start");
            code.call(code.symbol("main"));
            code.emit_text(machine.target == Target::xtensa ? "mov a6, a2; movi a2, 118; syscall" : "li a7, 93; ecall");
        }
        Object object = code.finish();
        expect_text_gives(object, code);
        Scratch folder;
        std::string source =
            fmt::format("{}{}int main() {{ TEN(TAKE)\n{}TEN(LOOK) return failed > 255 ? 255 : failed; }}\n{}", c_start,
                        declarations, checks, machine.has_exceptions() ? "}" : "");
        folder.check(
            gnu_tool(machine.target, machine.has_exceptions() ? "g++" : "gcc") + machine.compiler_flags +
            (machine.is_hosted() ? Words{} : Words{"-ffreestanding", "-nostdlib", "-static", "-Wl,--no-relax"}) +
            link_flags +
            Words{"-O1", "-w", folder.write("main.c", source), folder.write("code.o", as_text(to_elf(object))), "-o",
                  "program"});
        Outcome outcome = folder.run(runner(machine.target) + Words{folder.path("program")});
        EXPECT_EQ(outcome.status, 0) << outcome.err << line_of(source, outcome.status);
    }

    void add_relays();
    void add_constants();
    void add_switch();
    void add_long_function();
};

void Conventions::add_relays() {
    std::mt19937 random(1);
    // The fixed ones split a pair, fill a gap among ARM's floats, and run out of floating-point registers.
    std::vector<CallSignature> signatures = {
        {i64, {i32, i32, i32, i32, i32, i32, i32, i64, i32, i64}},
        {f32, {f32, f64, f32, f64, f64, f64, f64, f64, f32, f64, f32, i32, f64}},
        {f64, {i32, f64, i64, i32, f64, pointer, f64, i64, f64, f64, f64, f64, f64, f64, i32}, 1}};
    for (ScalarType result : {i32, pointer, f64}) {
        signatures.push_back({result});
        for (size_t count = random() % 24; count > 0; --count)
            signatures.back().arguments.push_back(ScalarType(1 + random() % 5));
    }
    for (unsigned i = 0; i < signatures.size(); ++i)
        add_relay(i, signatures[i], {.frame_pointer = i % 2 != 0});
    // Their arguments are in registers, since the stack's are out of a load's reach.
    for (unsigned i = 0; i < 2; ++i)
        add_relay(10 + i, {i32, std::vector(!rules.arguments.integers.empty(), i32)},
                  {.locals = 70001, .frame_pointer = i != 0});
}

void Conventions::add_constants() {
    std::vector<int64_t> numbers = {0, -1, 0x7ff, 0x800, -0x1001, 0xffff0000, 0x12345678, -0x12345678, 0x80000000};
    if (word == 8)
        numbers.insert(numbers.end(), {0x123456789abcdef0, 0x5555555555555555, -0x123400000001, 0x1000000001234,
                                       INT64_MIN, INT64_MAX, -0x100000000});
    auto add = [&](ScalarType type, auto number, const std::string& spelling) {
        std::string name = fmt::format("constant{}", declarations.size());
        start(name);
        StackFrame frame = code.prologue({type}, {.is_leaf = true});
        code.load_constant(frame.result.reg, number);
        code.epilogue(frame);
        append(declarations, "{} {}(void);\n", c_types[size_t(type)], name);
        append(checks, "CHECK({}() == ({}){});\n", name, c_types[size_t(type)], spelling);
    };
    for (int64_t number : numbers) {
        add(pointer, number, fmt::format("{:#x}", uint64_t(number)));
        add(i32, int32_t(number), fmt::format("{:#x}", uint32_t(number)));
    }
    add(pointer, code.symbol("seed") + 2, "&seed + 2");
    if (machine.is_hosted() && machine.target != Target::i386) {
        add(f64, 3.14159, "3.14159");
        add(f32, -2.7F, "-2.7f");
    }

    // `fixed` is linked at this address, and on ARM is Thumb code.
    Value fixed = 0x30000000 + (machine.target == Target::arm);
    start("by_call");
    StackFrame frame = code.prologue({i32});
    code.call(fixed);
    code.epilogue(frame);
    start("by_jump");
    code.epilogue(code.prologue({i32}, {.uses = roles.preserved}), fixed);
    start("by_name");
    code.epilogue(code.prologue({i32}), code.symbol("by_jump"));
    declarations += "int by_call(void); int by_name(void);\n"
                    "__attribute__((section(\".fixed\"))) int fixed(void) { return 42; }\n";
    checks += "CHECK(by_call() == 42 && by_name() == 42);\n";
}

// Block 1 changes the frame before its jump, so the cases' unwind rules must be its own.
void Conventions::add_switch() {
    declarations += "int thrower(void) { ENDING(0); }\n";
    for (bool is_listed : {true, false}) {
        StackFrame frame;
        std::string name = is_listed ? "listed" : "unlisted";
        Register index = start_function_of_word(name, frame);
        const uint32_t cases[] = {2, 3, 4, 2};
        Block graph[] = {{.next = 1}, {}, {.weight = 9}, {}, {.weight = 0}};
        if (is_listed)
            graph[1] = {.cases = cases, .index = index};
        const Label labels[] = {code.label(), code.label(), code.label(), code.label(), code.label()};
        auto move_stack = [&](int size) {
            code.emit_text(rules.instructions.add_constant.text, roles.stack_pointer, roles.stack_pointer, -size);
            if (machine.target != Target::xtensa)
                code.emit(".cfi_adjust_cfa_offset %", size);
        };
        auto body = [&](uint32_t block) {
            if (block == 1)
                move_stack(32);
            if (block == 1 && !is_listed)
                code.jump_table(index, std::array{labels[2], labels[3], labels[4], labels[2]});
            if (block < 2)
                return;
            overwrite_preserved(false);
            code.call(code.symbol("thrower"));
            move_stack(-32);
            give(frame, 10 * static_cast<int>(block));
        };
        code.blocks(graph, body, labels);
        for (size_t i = 0; i < std::size(cases); ++i)
            append(checks, "CHECK({0}({1}) == {2});\nALSO_THROWN({0}({1}))\n", name, i, 10 * cases[i]);
    }
}

// A literal, a branch ahead and a branch back each have more than 1 MiB to cross.
void Conventions::add_long_function() {
    StackFrame frame;
    // readelf shows RISC-V's longest steps of an unwind table unrelocated, so those cannot be compared.
    Register count = start_function_of_word("far", frame, false);
    Label again = code.label(), done = code.label();
    bool is_riscv = machine.target == Target::riscv32 || machine.target == Target::riscv64;
    code.load_constant(frame.result.reg, 0x12345678);
    if (machine.is_hosted())
        code.load_constant(roles.preserved.back(), 1.234);
    code.emit_text(is_riscv                            ? "beqz %, %"
                   : machine.target == Target::aarch64 ? "tbz %, #1, %"
                                                       : "cmp %, #0; beq %",
                   count, done);
    code.bind(again);
    code.emit_text(rules.instructions.add_constant.text, frame.result.reg, frame.result.reg, 1);
    // Short steps while the shortest reaches run out, and then long ones.
    for (int i = 0; i < 350; ++i) {
        Label past = code.label();
        uint32_t size = i < 100 ? 40 : 4400;
        if (size > 40)
            code.keep_together(size + 4);
        code.emit_text(info_of(machine.target).idioms.jump.text, past);
        code.emit(".skip %", size);
        code.bind(past);
        code.emit("nop");
    }
    code.emit_text(is_riscv ? "addi %, %, -1; bnez %, %" : "sub %, %, #1; cmp %, #0; bne %", count, count, count,
                   again);
    code.bind(done);
    code.epilogue(frame);
    checks += "CHECK(far(0) == 0x12345678 && far(3) == 0x12345678 + 3);\n";
}

TEST_P(Conventions, AgreeWithGcc) {
    add_relays();
    add_constants();
    add_switch();
    if (info_of(machine.target).idioms.islands.interval)
        add_long_function();
    run({"-no-pie", "-Wl,--section-start=.fixed=0x30000000"});
}

// The packages have no C library for these.
TEST(OtherConventions, FollowTheMachineFlags) {
    const CallSignature signature{f64, {f32, f64}};
    CallPlaces soft = Emitter(Target::arm, {{"-mfloat-abi=softfp"}}).places(signature);
    EXPECT_TRUE(soft.arguments[0].reg == arm::r0 && soft.arguments[1].reg == arm::r2 && soft.result.high == arm::r1);
    CallPlaces single = Emitter(Target::riscv32, {{"-march=rv32gc", "-mabi=ilp32f"}}).places(signature);
    EXPECT_TRUE(single.arguments[0].reg == riscv::fa0 && single.arguments[1].high == riscv::a1);
    CallPlaces hard = Emitter(Target::riscv32, {{"-march=rv32gc", "-mabi=ilp32d"}}).places(signature);
    EXPECT_TRUE(hard.arguments[1].reg == riscv::fa1 && hard.result.reg == riscv::fa0);
}

INSTANTIATE_TEST_SUITE_P(
    Machine, Conventions,
    testing::Values(Machine{"x86_64", Target::x86_64}, Machine{"i386", Target::i386, {}, {"-msse2", "-mfpmath=sse"}},
                    Machine{"aarch64", Target::aarch64}, Machine{"a32", Target::arm},
                    Machine{"thumb", Target::arm, {"-mthumb"}}, Machine{"riscv64", Target::riscv64},
                    Machine{"riscv32", Target::riscv32, {"-mabi=ilp32"}}, Machine{"xtensa", Target::xtensa}),
    [](const auto& info) { return std::string(info.param.name); });

} // namespace
} // namespace tenon::test
