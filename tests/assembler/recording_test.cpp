// What the line cache repeats, as an encoder sees it, and that the check of shortcuts catches one that cheats.
#include "arch/targets.h"
#include "dialect/dialect.h"
#include "harness/harness.h"

namespace tenon::test {
namespace {

unsigned lines_encoded = 0;

template <typename View>
constexpr bool can_finish = requires(View& as) {
    as.finish();
};
template <typename View>
constexpr bool can_ask_for_pass = requires(View& as) {
    as.unsettle("");
};
template <typename View>
constexpr bool can_apply = requires(View& as) {
    as.apply(Fixup(), 0);
};
template <typename View>
constexpr bool can_relocate = requires(View& as) {
    as.add_relocation(0, 0, 0, 0);
};

// A dialect and an encoder each see only what they may touch.
static_assert(can_finish<Assembler> && can_ask_for_pass<Assembler>);
static_assert(!can_finish<AssemblerCore> && !can_ask_for_pass<AssemblerCore>);
static_assert(can_apply<AssemblerCore> && can_relocate<AssemblerCore>);
static_assert(!can_apply<Assembler> && !can_relocate<Assembler>);

/// Each instruction gives one byte. Its name says where that comes from.
class ToyEncoder final : public Encoder {
public:
    explicit ToyEncoder(AssemblerCore& assembler) : Encoder(assembler) { mode = &only_mode; }

    bool parse(Scanner& text, Instruction& instruction) const override {
        instruction.mnemonic = text.name()[0];
        return true;
    }
    void encode(const Instruction& instruction) const override {
        ++lines_encoded;
        switch (instruction.mnemonic) {
        case 's': return line.put(setting_, 1);
        case 'c': return line.put(++*count_, 1);
        case 'p': return line.put(as->offset(), 1);
        case 't': return line.put(state ^= 1, 1);
        default: return line.put(lines_encoded, 1);
        }
    }
    bool directive(std::string_view, Scanner&) const override { return ++edit(this).setting_; }

    void print(const Instruction&, PrintContext&) override {}
    bool is_mnemonic(std::string_view) const override { return true; }
    Register find_register(std::string_view) const override { return {}; }
    unsigned dwarf_register(Scanner&) const override { return 0; }
    void emit_exit(SymbolId) override {}
    void pad_code(std::span<uint8_t>, uint8_t) const override {}
    uint16_t data_fixup(unsigned, Value, Location) const override { return 0; }
    uint16_t relative_twin(uint16_t) const override { return 0; }

private:
    static constexpr CodeMode only_mode{};

    unsigned setting_ = 7;
    Unrecorded<unsigned> count_{line};
};

std::string toy_bytes(std::string_view source, bool is_checked) {
    setenv("TENON_CHECK_SHORTCUTS", is_checked ? "1" : "", true);
    lines_encoded = 0;
    Diagnostics diagnostics;
    Assembler as(
        {}, [](AssemblerCore& it) -> std::unique_ptr<Encoder> { return std::make_unique<ToyEncoder>(it); },
        diagnostics);
    gnu::assemble(as, diagnostics.sources.add("toy.s", std::string(source)), {});
    Object object = as.finish();
    EXPECT_FALSE(diagnostics.has_errors());
    return hex({reinterpret_cast<const char*>(object.sections[1].bytes.data()), object.sections[1].size});
}

// The first instruction of a section has more to do, and so is never remembered.
TEST(Recording, RepeatsALineUntilASettingIsEdited) {
    EXPECT_EQ(toy_bytes("setting\nsetting\nsetting\nsetting\n.edit\nsetting\nsetting\n", false), "07 07 07 07 08 08");
    EXPECT_EQ(lines_encoded, 3);
}

TEST(Recording, RepeatsALineOnlyInTheSameState) {
    EXPECT_EQ(toy_bytes("setting\ntoggle\ntoggle\ntoggle\nsetting\n", false), "07 01 00 01 07");
}

TEST(Recording, LeavesOutWhatTouchesAnythingElse) {
    EXPECT_EQ(toy_bytes("count\ncount\ncount\ncount\n", false), "01 02 03 04");
    EXPECT_EQ(toy_bytes("place\nplace\nplace\nplace\n", false), "00 01 02 03");
}

TEST(Recording, IsCheckedAgainstTheGeneralPath) {
    EXPECT_EQ(toy_bytes("setting\nsetting\nsetting\ncount\n", true), "07 07 07 01");
    EXPECT_DEATH(toy_bytes("global\nglobal\nglobal\n", true), "a shortcut changed the result");
}

} // namespace
} // namespace tenon::test
