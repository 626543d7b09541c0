#include "emitted.h"

#include "compiler/ir.h"
#include "emit/compiled_template.h"
#include "support/bits.h"
#include "tenon/aarch64.h"
#include "tenon/arm.h"
#include "tenon/riscv.h"
#include "tenon/tenon.h"
#include "tenon/x86.h"

#include <random>
#include <thread>

namespace tenon::test {
namespace {

// Variable 7 counts down in each function, and every jump back depends on it, so the programs end.
example::Program random_ir(std::mt19937& random) {
    using example::Op;
    auto below = [&](size_t limit) { return static_cast<int>(random() % limit); };
    example::Program program{{}, {below(1000), -below(1000), static_cast<int32_t>(random())}};
    for (int number = 0; number < 3; ++number) {
        example::Function function(3 + below(8));
        function[0].steps = {{Op::constant, 7, 0, 0, 4}};
        for (uint32_t i = 0; i < function.size(); ++i) {
            example::BasicBlock& block = function[i];
            for (int count = below(4) ? below(6) : below(40); count > 0; --count) {
                Op op = static_cast<Op>(below(9));
                op = op == Op::call && (number == 0 || count > 2) ? Op::add : op;
                int32_t operand = op == Op::constant ? static_cast<int32_t>(random()) >> below(32)
                                                     : below(op == Op::call ? number : 3);
                block.steps.push_back({op, below(5), below(6), below(6), operand});
                block.steps.push_back({Op::add, 5, 5, below(5)});
            }
            block.left = 5;
            block.flow.weight = below(4) ? below(100) : 0;
            uint32_t ahead = function.size() - 1 - i;
            if (ahead == 0 || (i > 1 && below(8) == 0))
                continue;
            block.flow.next = i + 1 + (below(3) ? 0 : below(ahead));
            if (i > 0 && below(3) == 0) {
                block.steps.insert(block.steps.end(), {{Op::constant, 6, 0, 0, 1}, {Op::subtract, 7, 7, 6}});
                block.left = 7, block.right = 6, block.flow.condition = Condition::gt, block.flow.taken = 1 + below(i);
            } else if (below(4)) {
                block.left = below(6), block.right = below(6), block.flow.condition = Condition(below(10)),
                block.flow.taken = i + 1 + below(ahead);
            }
        }
        program.functions.push_back(function);
    }
    return program;
}

class WorkedCompiler : public testing::TestWithParam<Target> {};

TEST_P(WorkedCompiler, AgreesWithItsInterpreterAndItsText) {
    Target target = GetParam();
    Scratch folder;
    for (unsigned seed = 0; seed < 8; ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        example::Program program = random_ir(random);
        Words flags = target == Target::arm && seed % 2 ? Words{"-mthumb"} : Words{};
        Emitter code(target, {flags, seed % 2 ? TextKind::intel : TextKind::gnu});
        example::compile(program, code);
        Object object = code.finish();

        std::string path = folder.write("program", as_text(*link({&object, 1})));
        folder.check({"chmod", "+x", path});
        std::string result = folder.check(runner(target) + Words{path});
        ASSERT_EQ(result.size(), 4);
        EXPECT_EQ(load<int32_t>(result.data()), example::interpret(program));

        expect_text_gives(object, code);
    }
}

INSTANTIATE_TEST_SUITE_P(Target, WorkedCompiler, testing::ValuesIn(all_targets),
                         [](const auto& info) { return std::string(target_name(info.param)); });

// Patching a parsed literal is a fast path for parsing the text with the arguments in it.
template <size_t count>
void expect_like_text(Target target, const Template<count>& text, bool is_patched,
                      const std::function<std::array<Argument, count>(std::mt19937&)>& make) {
    SCOPED_TRACE(text.text);
    std::mt19937 random(7);
    int accepted = 0;
    for (int round = 0; round < 100; ++round) {
        std::array<Argument, count> arguments = make(random);
        Emitter patched(target), parsed(target);
        bool fails = failure_of_call([&] {
                         std::apply([&](auto... each) { patched.emit(text, each...); }, arguments);
                     }) != "no failure";
        ASSERT_EQ(fails, failure_of_call([&] { parsed.emit_with(text.text, arguments); }) != "no failure");
        ASSERT_TRUE(to_elf(patched.finish()) == to_elf(parsed.finish())) << "round " << round;
        ASSERT_EQ(emit::TemplateCache::find(target, text, arguments).statements[0].is_patched, is_patched);
        accepted += !fails;
    }
    EXPECT_GT(accepted, 10);
}

int64_t any_size(std::mt19937& random) { return static_cast<int32_t>(random()) >> random() % 32; }

TEST(Templates, PatchingEqualsParsing) {
    using Two = std::array<Argument, 2>;
    using Three = std::array<Argument, 3>;
    auto wide = [](std::mt19937& r) { return x86::r64_of(r() % 16); };
    expect_like_text<3>(Target::x86_64, "mov %, [% + % * 4 - 1]", true, [&](auto& r) {
        return Three{wide(r), wide(r), any_size(r)};
    });
    expect_like_text<3>(Target::x86_64, "lea %, [% + % * 8]", true, [&](auto& r) {
        return Three{wide(r), wide(r), wide(r)};
    });
    expect_like_text<2>(Target::x86_64, "shl %, %", true, [&](auto& r) { return Two{x86::r32_of(r() % 16), r() % 4}; });
    expect_like_text<2>(Target::x86_64, "and %, % & 0xff0", false, [&](auto& r) { return Two{wide(r), any_size(r)}; });
    expect_like_text<2>(Target::x86_64, "add rax, (% + 1) * (% + 1)", false, [&](auto& r) {
        return Two{r() % 99, r() % 99};
    });
    expect_like_text<2>(Target::i386, "add dword ptr [@data + %], %", true, [&](auto& r) {
        return Two{r() % 99, any_size(r)};
    });
    expect_like_text<3>(Target::aarch64, "ldr %, [%, #%]", true, [&](auto& r) {
        return Three{make_register(aarch64::Bank::x, r() % 31), make_register(aarch64::Bank::x, r() % 31), any_size(r)};
    });
    expect_like_text<2>(Target::aarch64, "cset %, %", true, [&](auto& r) {
        return Two{make_register(aarch64::Bank::w, r() % 31), Condition(r() % 10)};
    });
    expect_like_text<3>(Target::arm, "ldr %, [%, #%]", true, [&](auto& r) {
        return Three{arm::r(r() % 13), arm::r(r() % 13), any_size(r)};
    });
    expect_like_text<2>(Target::arm, "push {%, %}", false, [&](auto& r) {
        return Two{arm::r(r() % 6), arm::r(6 + r() % 6)};
    });
    expect_like_text<3>(Target::riscv64, "sd %, %(%)", true, [&](auto& r) {
        return Three{riscv::x(r() % 32), any_size(r), riscv::x(r() % 32)};
    });
}

TEST(Templates, HolesAreCounted) {
    EXPECT_EQ(count_holes("lui %, %hi(%); .byte 5 %% 3; b.% %"), 4);
    Emitter code(Target::x86_64);
    EXPECT_NE(failure_of_call([&] { code.emit_text("push %"); }).find("1 holes, but 0 arguments"), std::string::npos);

    Scratch folder;
    folder.write("a.cpp", "#include <tenon/template.h>\ntenon::Template<COUNT> text = \"add %, %\";");
    Words compile = {"g++", "-std=c++20", "-fsyntax-only", "-I" + source_path("include"), "a.cpp"};
    folder.check(compile + Words{"-DCOUNT=2"});
    EXPECT_NE(folder.run(compile + Words{"-DCOUNT=1"}).err.find("different_number_of_holes"), std::string::npos);
}

TEST(Templates, LabelsAreLocalToTheirFunction) {
    Emitter code(Target::x86_64);
    for (const char* name : {"a", "b"}) {
        code.function(name, {.alignment = 1});
        code.emit("jmp .out\n.loop: jmp .loop");
        code.emit(".out: ret");
    }
    EXPECT_EQ(code_of(code), "eb 02 eb fe c3 eb 02 eb fe c3");
}

TEST(Templates, AFailureEmitsNothing) {
    Emitter code(Target::aarch64, {.text = TextKind::gnu});
    auto emit = [&](int amount) { code.emit(".again: b .again\n  add x0, x0, #%", amount); };
    std::string message = failure_of_call([&] { emit(0x12345); });
    EXPECT_TRUE(message.starts_with("<template>:2:3: error: ")) << message;
    EXPECT_NE(message.find("(with 74565)\n    2 |   add x0, x0, #%\n"), std::string::npos) << message;
    emit(1);
    EXPECT_NE(failure_of_call([&] { code.raw(std::array<uint8_t, 3>()); }).find("4-byte boundary"), std::string::npos);
    EXPECT_NE(failure_of_call([&] { code(x86::Mnemonic::nop); }).find("not one of aarch64"), std::string::npos);
    EXPECT_EQ(code_of(code), "00 00 00 14 00 04 00 91");
    EXPECT_EQ(hex(as_text(assemble(code.text(), {Target::aarch64})->sections[1].bytes)), "00 00 00 14 00 04 00 91");
}

TEST(Templates, AFailureAfterALastingDirectiveEndsTheEmitter) {
    for (const char* text : {".ltorg; add x0, x0, #0x12345", ".ltorg 8", ".data; .byte 256", "nop; .set x, . 1"}) {
        Emitter code(Target::aarch64);
        code.emit("ldr x0, =0x123456789");
        EXPECT_THROW(code.emit_text(text), Failure) << text;
        EXPECT_NE(failure_of_call([&] { code.emit("nop"); }).find("cannot be taken back"), std::string::npos) << text;
        EXPECT_THROW(code.finish(), Failure) << text;
    }
}

TEST(Emitter, AFailureAfterAFunctionsPoolEndsTheEmitter) {
    Emitter code(Target::aarch64);
    code.function("f", {.unwind = true});
    code.emit("ldr x0, =0x123456789; .cfi_endproc");
    EXPECT_THROW(code.end_function(), Failure);
    EXPECT_NE(failure_of_call([&] { code.finish(); }).find("cannot be taken back"), std::string::npos);
}

TEST(Templates, NumbersAndAlignmentAreTakenBack) {
    Emitter code(Target::aarch64);
    code.emit("nop");
    code.emit(".globl outside");
    for (const char* text : {".long 1; .p2align 4; add x0, x0, #0x12345", ".nonsense", ".set x,"})
        EXPECT_THROW(code.emit_text(text), Failure) << text;
    code.emit("ret");
    EXPECT_EQ(code_of(code), "1f 20 03 d5 c0 03 5f d6");
}

TEST(Templates, AnUnboundLabelIsFoundAtTheEnd) {
    Emitter code(Target::riscv32);
    code.emit("nop\nj .nowhere");
    std::string message = failure_of_call([&] { code.finish(); });
    EXPECT_TRUE(message.starts_with("<template>:2:1: error: ") &&
                message.find("`.nowhere` is not defined") != message.npos)
        << message;
}

TEST(Emitter, ReportsWhereStatementsEndedUp) {
    Emitter code(Target::x86_64, {.record_statements = true});
    code.emit("jmp .far\n.skip 200\n.far: ret");
    code.finish();
    std::vector<EmittedStatement> statements = code.statements();
    ASSERT_EQ(statements.size(), 4);
    EXPECT_EQ(std::tuple(statements[0].text, statements[0].offset, statements[0].size), std::tuple("jmp .far", 0, 5));
    EXPECT_EQ(std::tuple(statements[3].offset, statements[3].size), std::tuple(205, 1));
}

TEST(Emitter, TheLikelySuccessorFallsThrough) {
    Emitter code(Target::x86_64);
    const Block graph[] = {
        {.next = 1, .taken = 2, .condition = Condition::lt}, {.next = 3}, {.next = 3, .weight = 9}, {.weight = 10}, {}};
    code.blocks(graph, [&](uint32_t block) { code.emit("mov al, %", block); });
    EXPECT_EQ(code_of(code), "b0 00 7d 04 b0 02 b0 03 b0 01 eb fa");
}

TEST(Emitter, ThreadsShareOnlyTemplates) {
    std::vector<uint8_t> results[4];
    std::vector<std::jthread> threads;
    for (std::vector<uint8_t>& result : results)
        threads.emplace_back([&] {
            std::mt19937 random(1);
            Emitter code(Target::aarch64);
            example::compile(random_ir(random), code);
            result = to_elf(code.finish());
        });
    threads.clear();
    for (const std::vector<uint8_t>& result : results)
        EXPECT_TRUE(!result.empty() && result == results[0]);
}

} // namespace
} // namespace tenon::test
