// The line cache, the second thread and the readers of usual lines must give what the general path gives. The sources
// here repeat their lines as a compiler does, and keep changing what those lines mean.
#include "differential/flavours.h"
#include "harness/lines.h"
#include "harness/shrinking.h"

#include "dialect/gnu/lookahead.h"
#include "support/format.h"

namespace tenon::test {
namespace {

class SourceWriter {
public:
    SourceWriter(const Flavour& given, Random& random, bool with_errors)
        : given_(given), random_(random), with_errors_(with_errors) {
        text_ = fmt::format("{}\n\t.file 1 \"a.c\"\n\t.set moving, outside\n", given.preamble);
        while (text_.size() < 3 * gnu::Lookahead::smallest_source / 2)
            write_function();
        // From here on there is no reading ahead, and then no symbol is remembered.
        for (std::string_view change : {".macro unused\n.endm", ".macro NOP\n\t.long 77\n.endm", ".purgem nop",
                                        ".macro nop\n.endm", ".weakref other, outside"}) {
            append(text_, "{}\n", change);
            write_function();
        }
        text_ += "\t.text\n\tnop";
    }

    const std::string& text() const { return text_; }

private:
    static constexpr int label_count = 8;

    // As gcc and as clang name them.
    std::string label(unsigned number) const {
        constexpr std::string_view stems[] = {"", "", "BB1_", "debug_ranges", "a_stem_of_many_letters"};
        return fmt::format(".L{}{}", stems[number % std::size(stems)], first_label_ + number);
    }
    std::string near() { return label(random_.below(label_count)); }
    // The end of a line, and perhaps lines that have only a comment.
    std::string line_end() {
        if (!random_.one_in(4))
            return "\n";
        std::string_view mark = given_.target == Target::arm ? "@" : given_.target == Target::aarch64 ? "//" : "#";
        std::string blanks(random_.pick({0, 1, 1, 20, 30, 70}), ' ');
        return fmt::format("{}{} {}{}", blanks, mark, random_.pick({"x", ".L1", "\"", "/* a; nop"}),
                           random_.one_in(3) ? "\n" + line_end() : "\n");
    }
    void write(std::string_view pattern) {
        std::string symbol = random_.one_in(2) ? near() : random_.pick({"outside", "other", "moving", "f0", "1b"});
        append(text_, "\t{}", filled(pattern, random_, std::to_string(random_.between(0, 124, 4)), near(), symbol));
        text_ += line_end();
    }

    void write_function() {
        append(text_, "\t.text\n\t.p2align 4,,10\n\t.p2align 2\nf{}:\n1:\n\t.cfi_startproc\n", functions_++);
        auto [enter, leave] = random_.pick(given_.episodes);
        bool has_episode = functions_ > 1 && random_.one_in(40);
        append(text_, "{}\n", has_episode ? enter : "");
        // Without transformations, a branch may not reach.
        may_refer_ = !has_episode || given_.target != Target::xtensa;
        for (int number = 0; number < label_count; ++number) {
            append(text_, "{}:{}", label(number), line_end());
            for (unsigned count = random_.below(12); count > 0; --count)
                write_statement();
        }
        append(text_, "{}\n\t.cfi_endproc\n", has_episode ? leave : "");
        write_data();
        // Sparse numbers are kept in another way.
        first_label_ += functions_ == 150 ? 3'000'000 : label_count;
    }

    void write_statement() {
        switch (random_.below(40)) {
        case 0: return write(random_.pick({".cfi_def_cfa_offset {2}", ".cfi_restore {0}", ".cfi_remember_state"}));
        case 1:
            return write(random_.pick({".p2align 3", ".balign 8, 0x90", ".long {2}", ".set moving, outside + {2}"}));
        case 2:
            return write(random_.pick({".if 0\n\tnop\n\tnop\n\t.endif", ".rept 2\n\tnop\n\t.endr", "/*\n\tnop\n*/"}));
        case 3: return write(random_.pick({"nop; nop", "2: nop", "nop /* nop */", "/* # @ // */ nop", "", "nop\r"}));
        case 4:
        case 5: return write_source_line();
        case 6:
            if (with_errors_ && random_.one_in(20))
                write(random_.pick({".loc 2 1 1", ".byte 300", ".loc 1 1 1 is_stmt 2", ".cfi_restore_state", ".long 08",
                                    ".bss\n\tnop\n\t.byte 1\n\t.text", ".uleb128 {3}-.L0x", "\n{3}:"}));
            return;
        default: return write(random_.pick(random_.one_in(4) && may_refer_ ? given_.references : given_.plain));
        }
    }

    void write_source_line() {
        append(text_, "\t.loc{}1 {} {}", random_.pick({" ", "\t"}), random_.between(1, 20'000'000),
               random_.pick({"0", "7", "12", "012", "0x10"}));
        text_ += random_.pick({"", "", " is_stmt 0", " is_stmt 1", " prologue_end"});
        text_ += random_.pick({"", "", " discriminator 3"});
        text_ += random_.one_in(4) ? random_.pick({"", " view -0", " "}) : fmt::format(" view .LVU{}", views_++);
        text_ += line_end();
    }

    void write_data() {
        append(text_, "\t.section .debug_info\n.LASF{}:\n\t.set .LC{}, {}\n", functions_, functions_, functions_ % 100);
        for (unsigned count = random_.below(30); count > 0; --count)
            write(random_.pick({".byte {2}", ".uleb128 0x{2}", ".sleb128 -{2}", ".long {4}", ".long {3}",
                                ".long {3}+{2}", ".quad {0}, {1}", ".short {2}", ".long {3}-{3}", ".short {3}-{3}+1",
                                ".ascii \"a@{0}//{1}\""}));
        append(text_, "\t.long .LC{}\n\t.long .LASF{}\n", functions_, 1 + random_.below(functions_));
        if (views_)
            append(text_, "\t.uleb128 .LVU{}\n", random_.below(views_));
        if (given_.target != Target::riscv64 &&
            given_.target != Target::riscv32) // There the linker would change the distance.
            append(text_, "\t{} {}-{}{}", random_.pick({".uleb128", ".sleb128", ".long", ".4byte"}), near(), label(0),
                   line_end());
    }

    const Flavour& given_;
    Random& random_;
    bool with_errors_, may_refer_ = true;
    std::string text_;
    unsigned functions_ = 0, first_label_ = 0, views_ = 0;
};

// No shortcut takes a line that is written like this.
std::string with_odd_spacing(std::string_view text) {
    std::string spaced;
    for (char c : text) {
        spaced.append(c == '\n' || c == ',', ' ') += c;
        spaced.append(c == '[' || c == '#' || c == '%', ' ');
    }
    return spaced;
}

class Shortcuts : public testing::TestWithParam<Flavour> {
protected:
    std::pair<Outcome, std::string> assemble(const std::string& text, const Words& flags) {
        folder_.write("a.s", text);
        Outcome outcome = folder_.run(tenon_as(GetParam().target) + flags + Words{"a.s", "-o", "a.o"});
        return {outcome, outcome.status == 0 ? folder_.read("a.o") : ""};
    }

    /// `status` is that of the whole source. Once lines are taken out of it, any will do.
    void expect_same_on_each_path(int status, std::string (*respell)(std::string_view)) {
        std::optional<Outcome> first;
        auto make = [&](Random& random) { return lines_in(SourceWriter(GetParam(), random, status != 0).text()); };
        EXPECT_TRUE(no_random_case_fails(1, make, [&](const Words& lines) -> std::string {
            std::string text = joined(lines);
            text.pop_back();
            // A listing has to see every statement, which turns off the cache, the thread and the readers of whole
            // lines.
            auto [general, expected] = assemble(respell(text), {"-al=a.lst"});
            first = first.value_or(general);
            for (const Words& flags : {Words{}, Words{"--no-threads"}})
                if (auto [outcome, object] = assemble(text, flags);
                    object != expected || outcome.status != general.status || (status && outcome.err != general.err))
                    return fmt::format("the result differs with {} flags:\n{}", flags.size(),
                                       outcome.err.substr(0, 2000));
            return {};
        }));
        ASSERT_TRUE(first);
        EXPECT_EQ(first->status, status) << first->err.substr(0, 2000);
    }

    Scratch folder_;
};

TEST_P(Shortcuts, GiveTheSameObjectWithAndWithoutThreads) { expect_same_on_each_path(0, with_odd_spacing); }

TEST_P(Shortcuts, GiveTheSameMessages) {
    expect_same_on_each_path(1, [](std::string_view text) { return std::string(text); });
}

INSTANTIATE_TEST_SUITE_P(, Shortcuts, testing::ValuesIn(gnu_flavours()),
                         [](const auto& info) { return info.param.name; });

} // namespace
} // namespace tenon::test
