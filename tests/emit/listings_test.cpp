// Templates as compilers and books write them: branches by counted bytes, and listings with `;` comments.
#include "harness/harness.h"

#include "tenon/emitter.h"
#include "tenon/jit.h"
#include "tenon/tenon.h"

namespace tenon::test {
namespace {

std::string text_bytes(const Object& object) {
    return hex({reinterpret_cast<const char*>(object.sections[1].bytes.data()), object.sections[1].bytes.size()});
}

// In a flat image, so that relocations have been applied.
std::string image_at(uint64_t base, Emitter& code) {
    Object object = code.finish();
    Result<std::vector<uint8_t>> image = link({&object, 1}, {.output = LinkSettings::Output::binary, .base = base});
    return image ? hex(std::string(image->begin(), image->end())) : image.diagnostics[0].text;
}

/// `text` ends with a hole, and does the same as with `. + distance` there.
void expect_distance(Target target, Template<1> text, int distance) {
    Emitter parsed_once(target), parsed_each_time(target), spelt(target);
    for (int turn = 0; turn < 2; ++turn) {
        parsed_once.emit(text, distance);
        parsed_each_time.emit_text(text.text, distance);
        spelt.emit_text(std::string(text.text.substr(0, text.text.size() - 1)) + ". + " + std::to_string(distance));
    }
    std::string expected = image_at(0x4000, spelt);
    EXPECT_EQ(expected.find("error"), expected.npos) << expected;
    EXPECT_EQ(image_at(0x4000, parsed_once), expected) << text.text;
    EXPECT_EQ(image_at(0x4000, parsed_each_time), expected) << text.text;
}

TEST(Branches, ANumberIsADistanceFromTheInstruction) {
    for (int distance : {0, 8, -64, 2000}) {
        for (Target target : {Target::x86_64, Target::i386})
            for (Template<1> text : std::initializer_list<Template<1>>{"jne %", "JMP %", "call %", "{disp32} jmp %"})
                expect_distance(target, text, distance);
        for (Template<1> text :
             std::initializer_list<Template<1>>{"beq %", "b.ne %", "bl %", "cbz x0, %", "tbz x1, #3, %", "adr x0, %"})
            expect_distance(Target::aarch64, text, distance);
        for (Template<1> text :
             std::initializer_list<Template<1>>{"beq %", "b #%", "bl %", "blls %", ".thumb; bne.w %"})
            expect_distance(Target::arm, text, distance);
        for (Target target : {Target::riscv32, Target::riscv64})
            for (Template<1> text :
                 std::initializer_list<Template<1>>{"beq a0, a1, %", "bgtu a0,a1,%", "j %", "jal t0, %", "call %"})
                expect_distance(target, text, distance);
        for (Template<1> text : std::initializer_list<Template<1>>{"beq a2, a3, %", "beqi a2, 4, %", "j %"})
            expect_distance(Target::xtensa, text, distance);
    }
    Emitter arm(Target::arm), x86(Target::x86_64);
    arm.emit("beq %; b% 4 * %; bkpt %; bic r0, r0, %", 8, Condition::ne, 3, 8, 8);
    EXPECT_EQ(text_bytes(arm.finish()), "00 00 00 0a 01 00 00 1a 78 00 20 e1 08 00 c0 e3");
    x86.emit(".top: jmp short %; jmp .top + %; jmp . + %; jmp [rax + %]; jmp short -%", 4, 1, 2, 8, 9);
    EXPECT_EQ(text_bytes(x86.finish()), "eb 02 eb fd eb 00 ff 60 08 eb f5");
}

TEST(Branches, AValueIsAnAddress) {
    const std::pair<Target, const char*> jumps[] = {{Target::x86_64, "{disp32} jmp "}, {Target::i386, "{disp32} jmp "},
                                                    {Target::aarch64, "b "},           {Target::arm, "b "},
                                                    {Target::riscv64, "jal t0, "},     {Target::xtensa, "j "}};
    for (auto [target, jump] : jumps) {
        Emitter by_address(target), by_distance(target);
        by_address.emit_text(std::string(jump) + "%", Value(0x5000));
        by_distance.emit_text(std::string(jump) + "%", 0x1000);
        EXPECT_EQ(image_at(0x4000, by_address), image_at(0x8000, by_distance)) << target_name(target);
    }
    // One literal keeps the two apart.
    Emitter both(Target::aarch64, {.text = EmitterOptions::Text::gnu});
    both.emit("b %", 0x100);
    both.emit("b %", Value(0x100));
    EXPECT_EQ(image_at(0x80, both), "40 00 00 14 1f 00 00 14");
    Object again = *assemble(both.text(), {Target::aarch64});
    EXPECT_EQ(again.sections[1].relocations.size(), 1) << both.text();
}

int seven() { return 7; }

TEST(Branches, LoadedCodeReachesAnAddressOfTheHost) {
    Emitter code;
    code.function("f");
    code.emit_text(host_target == Target::x86_64 ? "jmp %" : "b %", Value(reinterpret_cast<intptr_t>(seven)));
    EXPECT_EQ(JitModule(code.finish()).function<int()>("f")(), 7);
}

TEST(Listings, AssembleAsBooksPrintThem) {
    Emitter code(Target::x86_64);
    code.emit_text(contents_of(source_path("tests/cli/sum.s")));
    Object object = code.finish();
    EXPECT_EQ(text_bytes(object), "31 c0 48 85 f6 74 0b 03 07 48 83 c7 04 48 ff ce eb f0 c3");
    EXPECT_TRUE(object.symbols.back().name == "sum" && object.symbols.back().size == 19);
}

TEST(Listings, MayBeWholeFiles) {
    const char* text = R"(        .file   "greet.c"       ; as a compiler begins it
        .intel_syntax noprefix
        .section .rodata
.LC0:   .string "a; b"          ; the text's own
        .data
count:  .long   3
        .text
        .p2align 4
        .global greet
        .type   greet, @function
greet:  PUSH    RBP             ; Save the frame pointer
        lea     rdi, [rip + .LC0]
        mov     esi, DWORD PTR count[rip]
        call    puts@PLT        ; puts(text)
        pop     rbp
        ret
        .size   greet, .-greet
        .section .note.GNU-stack,"",@progbits
)";
    Emitter code(Target::x86_64);
    code.emit_text(text);
    Scratch folder;
    std::vector<uint8_t> file = to_elf(code.finish());
    folder.write("emitted.o", std::string(file.begin(), file.end()));
    folder.check({"tenon", "--target", "x86_64", "--syntax", "intel", "-c", folder.write("greet.s", text)});
    EXPECT_EQ(object_difference(folder.path("greet.o"), folder.path("emitted.o")), "");
    EXPECT_EQ(section_bytes(folder.path("greet.o"), ".rodata"), std::string("a; b") + '\0');
}

TEST(Listings, ASemicolonBetweenStatementsLosesNone) {
    const std::pair<const char*, const char*> cases[] = {
        {"nop ; ret", "90 c3"},
        {"push rbp ; inc eax\npop rbp ; ret", "55 ff c0 5d c3"},
        {"nop ; rep movsb\nnop ; lock inc dword ptr [rax]", "90 f3 a4 90 f0 ff 00"},
        {".ascii \"a ; b c\"\n.byte ';' ; .byte 1", "61 20 3b 20 62 20 63 3b 01"},
        {"nop ; inc eax\nret ; back to the caller", "90 c3"},
        {"; ret\nnop ; ret", "90"},
        {"nop ; mvo eax, 1\nret", "unknown instruction `mvo`"},
        {"nop; ret\nnop ; the end", "unknown instruction `the`"},
        {"nop ; the end", "unknown instruction `the`"},
    };
    for (auto [text, expected] : cases) {
        Emitter code(Target::x86_64);
        try {
            code.emit_text(text);
            EXPECT_EQ(text_bytes(code.finish()), expected) << text;
        } catch (const Failure& failure) {
            EXPECT_EQ(failure.diagnostics[0].message, expected) << text;
        }
    }
}

} // namespace
} // namespace tenon::test
