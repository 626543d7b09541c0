// What the emitter must refuse, or get right, where it is easy to give wrong code in silence.
#include "emitted.h"

#include "tenon/a64.h"
#include "tenon/aarch64.h"
#include "tenon/arm.h"
#include "tenon/riscv.h"
#include "tenon/x86.h"
#include "tenon/xtensa.h"

#include <map>

namespace tenon::test {
namespace {

TEST(Mistakes, AnotherEmittersLabelsAndValues) {
    Emitter other(Target::x86_64), code(Target::x86_64);
    Label stale = other.label();
    Value name = other.symbol("f"), bytes = other.constant(std::array<uint8_t, 1>());
    for (int i = 0; i < 20; ++i)
        code.bind(code.label());
    const char* words = "did not come from this emitter";
    for (Value foreign : {Value(stale), Value(Label()), name + 4, bytes}) {
        EXPECT_REFUSED(code.emit("jmp %", foreign), words);
        EXPECT_REFUSED(code.emit_text("jmp %", foreign), words);
        EXPECT_REFUSED(code.emit("inc dword ptr %", x86::mem(x86::rip, foreign)), words);
        EXPECT_REFUSED(code(x86::Mnemonic::lea, x86::rax, x86::mem(x86::rip, foreign)), words);
        EXPECT_REFUSED(code.data_pointer(foreign), words);
        EXPECT_REFUSED(code.call(foreign), words);
    }
    EXPECT_REFUSED(code.bind(stale), words);
    EXPECT_REFUSED(code.jump_table(x86::rax, {&stale, 1}), words);
    EXPECT_EQ(code_of(code), "");
    EXPECT_REFUSED(code.offset(stale), "the emitter that made it");
}

TEST(Mistakes, AnotherTargetsRegisters) {
    Emitter code(Target::x86_64);
    const char* words = "this register is not one of x86_64";
    EXPECT_REFUSED(code(x86::Mnemonic::add, aarch64::x4, aarch64::x5), words);
    EXPECT_REFUSED(code.emit("inc %", riscv::ra), words);
    EXPECT_REFUSED(code.load_constant(aarch64::s0, 1), words);
    EXPECT_REFUSED(code.emit("inc %", a64::w1), words);
    EXPECT_REFUSED(code.emit_text("inc %", a64::w1), words);
    EXPECT_REFUSED(code.emit_text("inc %", arm::r(1)), words);

    // The types do not get in the way.
    Register variable{x86::rbx};
    auto named = x86::rax;
    named = variable == x86::rbx ? x86::rcx : variable;
    code(x86::Mnemonic::push, named);
    EXPECT_EQ(code_of(code), "51");
}

TEST(Mistakes, ConditionsAndFlagsThatWouldBeLost) {
    Emitter intel(Target::x86_64), a64(Target::aarch64), rv(Target::riscv64), lx(Target::xtensa);
    const char* words = "takes no condition";
    EXPECT_REFUSED(intel(Opcode(x86::Mnemonic::mov).when(x86::Condition::e), x86::eax, 1), words);
    EXPECT_REFUSED(intel(Opcode(x86::Mnemonic::jmp).when(x86::Condition::o), intel.label()), words);
    EXPECT_REFUSED(a64(Opcode(aarch64::Mnemonic::b).when(aarch64::Condition::eq), a64.label()), words);
    EXPECT_REFUSED(rv(Opcode(riscv::Mnemonic::nop).when(1)), words);
    EXPECT_REFUSED(lx(Opcode(xtensa::Mnemonic::nop).when(1)), words);
    EXPECT_REFUSED(a64(Opcode(aarch64::Mnemonic::b_cond).when(arm::eq), a64.label()), "not one of aarch64");
    EXPECT_REFUSED(rv(Opcode(riscv::Mnemonic::nop, 1)), "no such flags");
    intel(Opcode(x86::Mnemonic::setcc).when(x86::Condition::o), x86::al);
    intel(Opcode(x86::Mnemonic::cmovcc).when(x86::Condition::e), x86::eax, x86::ecx);
    EXPECT_EQ(code_of(intel), "0f 90 c0 0f 44 c1");
}

TEST(Mistakes, FractionsAreKept) {
    static_assert(!std::constructible_from<Value, double> && !std::convertible_to<float, Argument>);
    Emitter a64(Target::aarch64), intel(Target::x86_64), rv(Target::riscv64), a32(Target::arm), lx(Target::xtensa);
    a64(aarch64::Mnemonic::fmov, aarch64::d0, 1.5);
    EXPECT_THROW(a64(aarch64::Mnemonic::mov, aarch64::x0, 1.5), Failure);
    EXPECT_THROW(intel(x86::Mnemonic::mov, x86::rax, 1.5), Failure);
    EXPECT_THROW(rv(riscv::Mnemonic::li, riscv::a0, 1.5), Failure);
    EXPECT_THROW(a32(arm::Mnemonic::mov, arm::r0, 1.5), Failure);
    EXPECT_THROW(lx(xtensa::Mnemonic::movi, xtensa::a2, 1.5), Failure);
    EXPECT_EQ(code_of(a64), "00 10 6f 1e");
}

TEST(Mistakes, AWarningIsAFailureUnlessItIsAllowed) {
    Emitter strict(Target::aarch64), lenient(Target::aarch64, {.allow_warnings = true});
    EXPECT_REFUSED(strict.emit("nop; ldp x0, x0, [x1]"), "unpredictable");
    EXPECT_REFUSED(strict.emit("ldp %, %, [x1]", aarch64::x0, aarch64::x0), "unpredictable");
    EXPECT_REFUSED(strict(aarch64::Mnemonic::ldp, aarch64::x0, aarch64::x0, aarch64::mem(aarch64::x1)),
                   "unpredictable");
    EXPECT_EQ(code_of(strict), "");

    lenient.emit("ldp x0, x0, [x1]");
    EXPECT_REFUSED(lenient.emit("nonsense"), "unknown instruction");
    EXPECT_EQ(code_of(lenient), "20 00 40 a9");
    ASSERT_EQ(lenient.warnings().size(), 1);
    EXPECT_EQ(lenient.warnings()[0].severity, Severity::warning);
}

TEST(Mistakes, TheCaretIsOnItsStatement) {
    Emitter code(Target::x86_64);
    code.emit("lea rax, [@data + 5 %% 3]; jmp .nowhere");
    EXPECT_REFUSED(code.emit("nop; .a: mvo eax, 1; nop"), "<template>:1:10: ");
    EXPECT_REFUSED(code.emit_text("nop; /* ; */ mvo /* ; */ eax, 1; nop"), "<template>:1:6: ");
    EXPECT_REFUSED(code.finish(), "<template>:1:28: ");
}

TEST(Mistakes, DataAfterATemplatesData) {
    const uint8_t bytes[] = {1, 2, 3, 4, 5};
    for (Target target : all_targets) {
        Emitter code(target, {.text = TextKind::gnu});
        code.emit(
            ".data; .byte 9; .balign 4; .byte 9; .section .rodata; .byte 9; .uleb128 .b - .a; .bss; .skip 3; .text");
        code.emit(".a: .b:");
        code.variable("first", code.data_address(code.data(bytes, 8)), 5);
        code.emit(".pushsection .data; .balign 16; .byte 9; .popsection");
        code.variable("second", code.data_address(code.data(bytes, 2)), 5);
        code.variable("fixed", code.constant(bytes, 32), 5);
        code.variable("zeros", code.glob_address(code.reserve(5, 4)), 5);
        Object object = code.finish();
        std::map<std::string, uint64_t> places;
        for (const Object::Symbol& symbol : object.symbols)
            if (symbol.type == SymbolType::data)
                places[std::string(symbol.name)] = symbol.value;
        EXPECT_EQ(places, (decltype(places){{"first", 8}, {"second", 18}, {"fixed", 32}, {"zeros", 4}}));
    }
    Emitter code(Target::x86_64);
    code.emit(".data; .uleb128 .b - .a; .text");
    EXPECT_REFUSED(code.data(bytes), "unknown size");
}

TEST(Mistakes, NamesThatAreWordsOfTheSyntax) {
    for (Target target : {Target::x86_64, Target::i386, Target::aarch64, Target::arm, Target::riscv64}) {
        SCOPED_TRACE(target_name(target));
        Emitter code(target, {.text = TextKind::intel});
        Register index = code.roles().preserved[0];
        for (const char* name : {"si", "rax", "byte", "offset", "and", "x0", "r0", "a0", "sp", "lsl"}) {
            Value self = code.function(name);
            code.call(self);
            code.load_constant(index, self);
            code.data_pointer(self + 4);
        }
        code.call(code.symbol("di"));
        expect_text_gives(code.finish(), code);
    }
}

TEST(Mistakes, UnwindRulesThatCannotBeKnownOrSaid) {
    Emitter code(Target::x86_64);
    code.function("f", {.unwind = true});
    const Block graph[] = {{.next = 1, .taken = 2}, {}, {}, {}};
    const Label labels[] = {code.label(), code.label(), code.label(), code.label()};
    auto body = [&](uint32_t block) {
        code.emit("sub rsp, %; .cfi_adjust_cfa_offset %; jmp rax", 8 * block, 8 * block);
    };
    EXPECT_REFUSED(code.blocks(graph, body, labels), "nothing in the graph leads to it");
    EXPECT_THROW(code.finish(), Failure);

    Emitter a32(Target::arm);
    a32.function("f", {.unwind = true});
    EXPECT_REFUSED(a32.emit("mov r4, lr; .cfi_register lr, r4"), "`.ARM.exidx` cannot say this");
}

TEST(Mistakes, InConstantsAndSignatures) {
    using enum ScalarType;
    Emitter code(Target::aarch64);
    EXPECT_REFUSED(code.load_constant(aarch64::w0, int64_t{1} << 32), "does not fit in 32 bits");
    EXPECT_REFUSED(code.load_constant(aarch64::d0, 1), "integer register");
    EXPECT_REFUSED(code.load_constant(aarch64::s0, 1.0), "cannot load a double");
    EXPECT_REFUSED(code.jump_table(aarch64::x16, std::array{code.label()}), "scratch");
    EXPECT_REFUSED(code.places({none, {pointer, f32}, 1}), "takes a double");
    EXPECT_REFUSED(code.prologue({}, {.locals = UINT32_MAX}), "frame's variables");
    code.epilogue(code.prologue({}, {.uses = {aarch64::w0}, .is_leaf = true}));
    EXPECT_EQ(code_of(code), "c0 03 5f d6");
    EXPECT_REFUSED(Emitter(Target::riscv32, {{"-march=rv32e", "-mabi=ilp32e"}}).places({}), "does not know");
}

TEST(Mistakes, UnwindRulesInsideAnItBlock) {
    Emitter code(Target::arm, {.machine_flags = {"-mthumb"}, .text = TextKind::gnu});
    code.function("f", {.unwind = true});
    code.emit(R"(sub sp, #8; .cfi_def_cfa_offset 8
                 itt eq; addeq sp, #8; .cfi_def_cfa_offset 0; bxeq lr; .cfi_def_cfa_offset 8
                 bl g)");
    Object object = code.finish();
    EXPECT_EQ(hex(as_text(object.sections[1].bytes)), "82 b0 04 bf 02 b0 70 47 ff f7 fe ff");
    expect_text_gives(object, code);
}

TEST(Mistakes, ArmsOwnUnwindDirectivesAreKept) {
    auto index_of = [](bool unwind) {
        Emitter code(Target::arm);
        code.function("f", {.unwind = unwind});
        code.emit(".fnstart; push {r4, lr}; .save {r4, lr}; bl g; pop {r4, pc}; .fnend");
        Scratch folder;
        return hex(section_bytes(folder.write("a.o", as_text(to_elf(code.finish()))), ".ARM.exidx"));
    };
    EXPECT_EQ(index_of(true), "00 00 00 00 b0 b0 a8 80");
    EXPECT_EQ(index_of(true), index_of(false));
}

} // namespace
} // namespace tenon::test
