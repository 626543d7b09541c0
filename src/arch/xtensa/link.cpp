// Linking for Xtensa. Code gets its constants and addresses with `l32r`, which reaches only backwards. So literals go
// before their code, and where the loader must change them, they and the GOT are a writable segment before all code.
#include "arch/xtensa/link.h"

#include "arch/targets.h"
#include "arch/xtensa/forms.h"
#include "arch/xtensa/relocations.h"

#include <algorithm>

namespace tenon::xtensa {
namespace {

using linker::InputSection;
using linker::Link;
using linker::Site;

constexpr uint32_t jump_word = 0x000006;

bool is_call(uint64_t word) { return (word & 0xf) == call_opcode; }
bool is_jump(uint64_t word) { return (word & 0x3f) == jump_word; }

// Of a note `.xtensa.info`, or empty if it names none.
std::string_view abi_of(const InputSection& note) {
    std::string_view text(reinterpret_cast<const char*>(note.bytes().data()), note.bytes().size());
    return text.find("\nABI=0\n") != text.npos ? "windowed" : text.find("\nABI=1\n") != text.npos ? "call0" : "";
}

// Only a warning, since GNU as gives plain data an ABI too.
void check_abi(Link& link, const InputSection& first, const InputSection& note) {
    std::string_view expected = abi_of(first), found = abi_of(note);
    if (found != expected && !found.empty() && !expected.empty() && link.options.check_abi)
        link.report(LinkOptions::Report::warning, {{},
                                                   fmt::format("{} is for the {} ABI, but {} is for {}",
                                                               note.file->name, found, first.file->name, expected)});
}

// An addend counts bytes of the input, also from a label.
void follow_cuts(Site& site) {
    const linker::Symbol& symbol = *site.symbol;
    if (const CodeSection* code = site.addend ? CodeSection::of(symbol.section) : nullptr)
        if (symbol.type != SymbolType::section)
            site.addend = code->new_offset(goal_offset(site)) - code->new_offset(symbol.value);
}

void write_direct_call(Site& site) {
    int64_t distance = site.note() == call_alone ? 0 : 3;
    site.patch(0, no_op_word, 3);
    site.patch(distance, direct_call_of(site), 3);
    site.become(R_XTENSA_SLOT0_OP, distance);
    follow_cuts(site);
}

// A DIFF relocation names the start of a distance that is in the bytes.
void measure_again(Site& site) {
    const CodeSection* code = CodeSection::of(site.symbol->section);
    if (!code)
        return;
    // Each family has types for 1, 2 and 4 bytes. Its distances are signed, positive or negative.
    constexpr uint32_t families[] = {R_XTENSA_DIFF8, R_XTENSA_PDIFF8, R_XTENSA_NDIFF8};
    uint32_t first = std::ranges::upper_bound(families, site.type())[-1];
    unsigned size = 1 << (site.type() - first), width = 8 * size;
    int64_t lowest = first == R_XTENSA_PDIFF8 ? 0 : -(int64_t{1} << (first == R_XTENSA_NDIFF8 ? width : width - 1));
    int64_t distance = lowest + ((site.code(0, size) - lowest) & low_mask(width));
    distance = code->new_offset(goal_offset(site) + distance) - code->new_offset(goal_offset(site));
    site.patch(0, distance, size);
    if (!fits_unsigned(distance - lowest, width))
        site.refuse(fmt::format("{} does not fit: the distance has become {}", site.describe(), distance));
}

class XtensaLinkTarget final : public linker::LinkTarget {
public:
    explicit XtensaLinkTarget(Link& link) : LinkTarget(link), relaxer_(link) {
        static constexpr uint32_t adapted[] = {
            R_XTENSA_32,         R_XTENSA_SLOT0_OP, R_XTENSA_OP0,       R_XTENSA_OP1,        R_XTENSA_OP2,
            R_XTENSA_ASM_EXPAND, R_XTENSA_PLT,      R_XTENSA_TLS_TPOFF, R_XTENSA_TLS_DTPOFF, R_XTENSA_DIFF8,
            R_XTENSA_DIFF16,     R_XTENSA_DIFF32,   R_XTENSA_PDIFF8,    R_XTENSA_PDIFF16,    R_XTENSA_PDIFF32,
            R_XTENSA_NDIFF8,     R_XTENSA_NDIFF16,  R_XTENSA_NDIFF32};
        // addi a1, a3, -4; j entry
        static constexpr uint8_t adapter[] = {0x12, 0xc3, 0xfc, jump_word, 0, 0};
        traits = {.adapted_types = adapted,
                  .image_base = 0x400000,
                  .separate_code = true,
                  .dynamic = {R_XTENSA_GLOB_DAT, R_XTENSA_RELATIVE, R_XTENSA_GLOB_DAT, R_XTENSA_JMP_SLOT},
                  .stub_size = 8,
                  .relative_adds_in_place = true,
                  .tls_control_block = 8,
                  .text_patterns = ".literal .text .literal.* .text.* .gnu.linkonce.literal.* .gnu.linkonce.t.*",
                  .script_before_code =
                      link.is_position_independent() ? "\n  .literal : { *(.literal .literal.* *.literal) }" : "",
                  .script_at_end =
                      "\n  .xt.lit 0 : { *(.xt.lit .xt.lit.*) }\n  .xt.prop 0 : { *(.xt.prop .xt.prop.*) }",
                  .got_before_code = true,
                  .entry_adapter = {adapter, {3, R_XTENSA_SLOT0_OP, 1}}};
    }

    void prepare() override {
        const InputSection* first_info = nullptr;
        for (linker::ObjectFile* file : link.objects) {
            link.elf_flags |= file->object.flags;
            for (InputSection& section : file->sections) {
                if (section.name() == ".xtensa.info") {
                    section.live = !first_info;
                    first_info = first_info ? first_info : &section;
                    check_abi(link, *first_info, section);
                }
                if (section.live && link.is_position_independent() && !link.script.replaces_default &&
                    is_literal_pool(section))
                    section.header->flags =
                        (section.header->flags & ~uint64_t{SectionFlag::code}) | SectionFlag::writable;
            }
        }
    }

    void arrange_sections() override {
        if (link.is_relocatable())
            return;
        place_literal_sections(link);
        if (link.is_flat() && !link.script.replaces_default)
            jump_over_first_literals(*(*link.outputs_by_name.find(".text"))->commands[0].rule);
    }

    bool adjust_layout(unsigned pass) override { return relaxer_.relax(pass); }

    void adapt(Site& site) const override {
        if (site.note() == dropped)
            return site.drop();
        switch (site.type()) {
        case R_XTENSA_32: // Part of its addend is in the bytes.
            site.addend = wrapping_add(site.addend, int32_t(site.code(0, 4)));
            site.become(R_XTENSA_GLOB_DAT);
            site.formula = {Referent::symbol};
            return follow_cuts(site);
        case R_XTENSA_ASM_EXPAND: return site.note() ? write_direct_call(site) : void();
        case R_XTENSA_SLOT0_OP:
        case R_XTENSA_OP0:
        case R_XTENSA_OP1:
        case R_XTENSA_OP2: return adapt_operand(site);
        default:
            if (site.out && site.formula.referent == Referent::nothing)
                measure_again(site);
        }
    }

    void write_stub(uint8_t* out, const linker::PltEntry& entry) const override {
        store<uint64_t>(out, 0x0009a0'000091); // l32r a9, slot; jx a9
        insert(link, R_XTENSA_SLOT0_OP, out, entry.slot - entry.address);
    }

    bool is_literal_pool(const InputSection& section) const override { return holds_only_literals(section); }

private:
    static void adapt_operand(Site& site) {
        uint64_t word = site.note() == widened_branch ? wide_zero_test(site.code(0, 2)) : site.code(0, 2);
        if (site.note() >= borrows_literal)
            site.symbol = &CodeSection::of(&site.section)->borrowed[site.note() - borrows_literal], site.addend = 0;
        else
            follow_cuts(site);
        const uint8_t opcode[] = {uint8_t(word), uint8_t(word >> 8)};
        const isa::Field* field = relative_field(opcode);
        if (!field)
            return site.refuse(fmt::format("{} is on an instruction with no operand for it", site.describe()));
        site.width = word & 8 ? 2 : 3;
        if ((word & 0xf) != load_literal_opcode)
            site.formula.referent = Referent::plt_entry;
        // The stub uses a9, which is free for `call0` and `call8` but not with the other window sizes.
        if (is_call(word) && word & 0x10 && site.symbol->preemptible)
            return site.refuse(fmt::format("{} cannot reach another module with `call4` or `call12`", site.describe()),
                               "load the address and use `callx4` or `callx12`");
        if (site.out)
            check_reach(site, *field, word);
    }

    // The table's row cannot tell the limits, which depend on the instruction.
    static void check_reach(Site& site, const isa::Field& field, uint64_t word) {
        if (site.calls_nothing() && (is_call(word) || is_jump(word)))
            return site.replace(no_op_word, 3);
        int64_t distance = site.compute();
        if (distance < field.low || distance > field.high)
            site.refuse(fmt::format("{} does not fit: the distance {} is out of range ({} to {})", site.describe(),
                                    distance, field.low, field.high),
                        is_call(word) ? "assemble with `--longcalls`, or compile with `-mlongcalls`"
                        : (word & 0xf) == load_literal_opcode ? "a literal must lie in the 256 KiB before its `l32r`"
                                                              : "");
        else if (counts_words(field) && (site.place() + distance) % 4)
            site.refuse(fmt::format("{} needs an address that is a multiple of 4, not {:#x}", site.describe(),
                                    uint32_t(site.place() + distance)),
                        "align the label to 4 bytes");
    }

    // A flat image is entered at its first byte.
    void jump_over_first_literals(linker::InputRule& rule) const {
        auto code = rule.sections.begin();
        bool has_literals = false;
        for (; code != rule.sections.end() && (is_literal_pool(**code) || !(*code)->size); ++code)
            has_literals |= (*code)->size != 0;
        if (!has_literals || code == rule.sections.end())
            return;
        InputSection& jump =
            link.make_section(".text", SectionKind::bytes, SectionFlag::allocated | SectionFlag::code, 4);
        jump.output = rule.output;
        Link::fill(jump, 4, [&link = link, &jump, goal = *code](uint8_t* out) {
            store(out, jump_word);
            insert(link, R_XTENSA_SLOT0_OP, out, goal->address - jump.address);
        });
        rule.sections.insert(rule.sections.begin(), &jump);
    }

    LinkRelaxer relaxer_;
};

} // namespace

std::unique_ptr<linker::LinkTarget> make_link_target(Link& link) { return std::make_unique<XtensaLinkTarget>(link); }

} // namespace tenon::xtensa
