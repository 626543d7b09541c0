// tenon and its reference must take the same random lines, and make the same of them.
#include "differential/flavours.h"
#include "harness/rivals.h"
#include "harness/shrinking.h"

#include "dialect/gnu/lookahead.h"
#include "support/format.h"
#include "support/text.h"

namespace tenon::test {
namespace {

/// What a dialect adds to a flavour's patterns.
struct Language {
    /// These two define the names below.
    std::string_view first_lines, last_lines;
    Patterns numbers, labels, symbols, data;
    /// Each gives other lines another meaning.
    Patterns changes;
};

// clang-format off
const Language languages[] = { // In the order of Dialect.
    {"k = 4; .Lsize1 = 8; .Lsize2 = 100; moving = outside; .weakref alias, elsewhere\n.globl first\nfirst: .L1: 1:",
     ".text\n.balign 4\n.L2: 1: late = 12",
     {"k", "k", ".Lsize1", ".Lsize2", "late"}, {".L1", ".L2", "1b", "1f"}, {"outside", "first", "moving", "alias", ".L1", ".L2"},
     {".long {2}", ".long {4}", ".long {2}, .", ".p2align 3", ".balign 16,,{2} & 15"},
     {"k = 0", "k = 120", "k = k ^ 64", ".balign 4, 0; moving = .", "moving = outside + 4", ".balign 4, 0; 1:", ".text", ".text 1", ".section .other, \"ax\"",
      ".macro nop\n.long k\n.endm", ".purgem nop", ".if k\nnop\n.endif", "/*\nnop\n*/", ".rept 2\nnop\n.endr"}},
    {"%assign k 4\n%define moving outside\n%define counter ecx\nextern outside\nfirst:\n..@start:",
     "section .text\n..@end:\nlate equ 12",
     {"k", "k", "late", "__?BITS?__"}, {"..@start", "..@end", "$"}, {"outside", "first", "moving", "..@end"},
     {"dd {2}", "dd {4}", "dd $-$$", "align 8", "times {0} db {2}"},
     {"%assign k 0", "%assign k k+100", "%define moving first", "%xdefine moving moving+4", "%define counter edx",
      "section .text", "section .other exec", "%macro nop 0\ndd k\n%endmacro", "%unmacro nop 0", "%if k\nnop\n%endif"}},
    {"k = 4\nmoving = 0x1000\ncounter equ ecx\nfirst:\n@@:",
     "@@:\nlast:\nlate = 12",
     {"k", "k", "late"}, {"@b", "@f", "$", "last"}, {"first", "moving", "last"},
     {"dd {2}", "dd {4}", "dd $-$$", "align 8", "times {0} db %"},
     {"k = 0", "k = k + 100", "moving = $", "counter equ edx", "@@:", "org 0x100", "macro nop { dd k }", "purge nop",
      "if k\nnop\nend if"}},
};
// clang-format on

class RandomSources : public testing::TestWithParam<Flavour> {
protected:
    std::string line_from(const Patterns& patterns, Random& random) const {
        std::string number =
            random.one_in(2) ? std::string(random.pick(language_.numbers)) : std::to_string(random.between(0, 124, 4));
        bool is_riscv = given_.target == Target::riscv32 || given_.target == Target::riscv64;
        if (is_riscv && number == "late") // There tenon means to take more than GNU as does.
            number = "k";
        std::string_view pattern = random.pick(patterns), label = random.pick(language_.labels);
        return "\t" + filled(pattern, random, number, label, random.pick(language_.symbols));
    }

    Words some_lines(Random& random, int count, bool with_references) const {
        Words lines;
        while (std::ssize(lines) < count)
            lines.push_back(line_from(random.one_in(5)                      ? language_.data
                                      : with_references && random.one_in(3) ? given_.references
                                                                            : given_.plain,
                                      random));
        return lines;
    }

    // A few lines come again and again. One line in `calm` changes what they mean.
    Words changing_source(Random& random, const Words& lines, size_t size, unsigned calm) const {
        Words parts;
        std::string_view way_back;
        for (size_t written = 0; written < size; written += parts.back().size()) {
            auto [enter, leave] = random.pick(given_.episodes);
            if (std::string line = random.pick(lines); !random.one_in(calm))
                // GNU as pads all code as for the mode in which the source ends.
                parts.push_back(way_back.empty() || line.find("align") == line.npos ? line : "\tnop");
            else if (!random.one_in(3))
                parts.emplace_back(random.pick(language_.changes));
            else
                parts.emplace_back(way_back.empty() ? (way_back = leave, enter) : std::exchange(way_back, {}));
        }
        parts.emplace_back(way_back);
        return parts;
    }

    void expect_agreement(int rounds, double least_share, const CaseMaker& make) {
        Rivals rivals(given_.target, given_.dialect, given_.flags,
                      fmt::format("{}\n{}", given_.preamble, language_.first_lines), std::string(language_.last_lines));
        ASSERT_TRUE(no_random_case_fails(rounds, make, [&](const Words& parts) { return rivals.disagreement(parts); }));
        EXPECT_GT(rivals.share_compared(), least_share);
    }

    const Flavour& given_ = GetParam();
    const Language& language_ = languages[size_t(given_.dialect)];
};

TEST_P(RandomSources, RepeatLinesBetweenChanges) {
    expect_agreement(8, 0.6,
                     [&](Random& random) { return changing_source(random, some_lines(random, 10, true), 1500, 4); });
}

// Only GNU source has a second thread to reach.
TEST_P(RandomSources, DoSoAtLength) {
    size_t size = gnu::Lookahead::smallest_source * (given_.dialect == Dialect::gnu ? 6 : 1) / 4;
    expect_agreement(1, 0.5,
                     [&](Random& random) { return changing_source(random, some_lines(random, 40, false), size, 400); });
}

// The mnemonic, and then the operands.
Words pieces_of(const std::string& line) {
    size_t blank = std::min(line.find(' '), line.size());
    Words pieces = {line.substr(0, blank)};
    std::istringstream operands(line.substr(blank));
    for (std::string operand; std::getline(operands, operand, ',');)
        pieces.push_back(operand);
    return pieces;
}

std::string with_other_number(std::string operand, Random& random) {
    size_t start = operand.find_first_of("0123456789");
    if (start == operand.npos)
        return operand;
    bool is_in_name = start > 0 && is_letter(operand[start - 1]);
    return operand.replace(start, operand.find_first_not_of("0123456789", start) - start,
                           std::to_string(is_in_name ? random.below(33) : random.between(-70'000, 70'000)));
}

std::string mutated(const std::string& line, const std::string& other, Random& random) {
    Words pieces = pieces_of(line), others = pieces_of(other);
    if (pieces.size() < 2 || others.size() < 2)
        return line;
    std::string& operand = pieces[1 + random.below(pieces.size() - 1)];
    switch (random.below(6)) {
    case 0: pieces[0] = others[0]; break;
    case 1: operand = others[1 + random.below(others.size() - 1)]; break;
    case 2: std::swap(operand, pieces.back()); break;
    default: operand = with_other_number(operand, random);
    }
    std::string result = pieces[0];
    for (const std::string& piece : std::span(pieces).subspan(1))
        append(result, "{} {}", &piece == &pieces[1] ? "" : ",", trim(piece));
    return result;
}

TEST_P(RandomSources, HaveTheirOperandsChanged) {
    expect_agreement(4, 0.3, [&](Random& random) {
        Words lines;
        while (lines.size() < 40) {
            std::string line = line_from(given_.plain, random), other = line_from(given_.plain, random);
            if ((line + other).find('\n') != line.npos)
                continue;
            // A third operand can make an instruction of APX, which the references are too old for.
            std::string changed = mutated(line, other, random);
            if (given_.target != Target::x86_64 || pieces_of(changed).size() <= 3)
                lines.push_back(changed);
        }
        return lines;
    });
}

INSTANTIATE_TEST_SUITE_P(, RandomSources, testing::ValuesIn(all_flavours()),
                         [](const auto& info) { return info.param.name; });

} // namespace
} // namespace tenon::test
