// Linking for Xtensa. Code gets its constants and addresses with `l32r`, which reaches only backwards. So literals go
// before their code, and where the loader must change them, they and the GOT are a writable segment before all code.
#include "arch/targets.h"
#include "arch/xtensa/relocations.h"
#include "link/site.h"

#include <unordered_set>

namespace tenon::xtensa {
namespace {

using linker::InputSection;
using linker::Link;
using linker::Site;

constexpr uint32_t load_literal_opcode = 0x1, call_opcode = 0x5, jump_word = 0x000006, no_op_word = 0x201110;

bool is_call(uint64_t word) { return (word & 0xf) == call_opcode; }
bool is_jump(uint64_t word) { return (word & 0x3f) == jump_word; }

class XtensaLinkTarget final : public linker::LinkTarget {
public:
    explicit XtensaLinkTarget(Link& link) : LinkTarget(link) {
        static constexpr uint32_t adapted[] = {R_XTENSA_32, R_XTENSA_SLOT0_OP, R_XTENSA_OP0, R_XTENSA_OP1,
                                               R_XTENSA_OP2};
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
                  .script_at_end = "\n  .xt.lit : { *(.xt.lit .xt.lit.*) }\n  .xt.prop : { *(.xt.prop .xt.prop.*) }",
                  .got_before_code = true,
                  .entry_adapter = {adapter, {3, R_XTENSA_SLOT0_OP, 1}}};
    }

    void prepare() override {
        bool has_info = false;
        for (linker::ObjectFile* file : link.objects) {
            link.elf_flags |= file->object.flags;
            for (InputSection& section : file->sections) {
                if (section.name() == ".xtensa.info")
                    section.live = !std::exchange(has_info, true);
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
        std::unordered_set<const InputSection*> placed;
        for (linker::OutputSection* output : link.outputs)
            for (linker::Command& command : output->commands)
                if (command.rule && output->flags & SectionFlag::code)
                    put_literals_first(*command.rule, placed);
        if (link.is_flat() && !link.script.replaces_default)
            jump_over_first_literals(*(*link.outputs_by_name.find(".text"))->commands[0].rule);
    }

    void adapt(Site& site) const override {
        if (site.type() == R_XTENSA_32) { // Part of its addend is in the bytes.
            site.addend = wrapping_add(site.addend, int32_t(site.code(0, 4)));
            site.become(R_XTENSA_GLOB_DAT);
            site.formula = {Referent::symbol};
            return;
        }
        uint64_t word = site.code(0, 2);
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

    void write_stub(uint8_t* out, const linker::PltEntry& entry) const override {
        store<uint64_t>(out, 0x0009a0'000091); // l32r a9, slot; jx a9
        insert(link, R_XTENSA_SLOT0_OP, out, entry.slot - entry.address);
    }

    bool is_literal_pool(const InputSection& section) const override {
        return section.name().ends_with(".literal") || section.name().starts_with(".literal.");
    }

private:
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

    // Literals that the script puts later in the same output section, or does not mention, move up to their first user.
    void put_literals_first(linker::InputRule& rule, std::unordered_set<const InputSection*>& placed) const {
        for (InputSection* section : std::exchange(rule.sections, {})) {
            for (size_t i = 0; section->is_code() && i < section->relocations().size(); ++i) {
                Site site(link, *section, i);
                InputSection* pool = site.symbol->section;
                if (site.type() == R_XTENSA_SLOT0_OP && pool && pool != section && pool->live && pool->is_code() &&
                    is_literal_pool(*pool) && (pool->output == rule.output || !pool->pattern) &&
                    placed.insert(pool).second)
                    rule.add(*pool);
            }
            if (placed.insert(section).second)
                rule.sections.push_back(section);
        }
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
};

} // namespace

std::unique_ptr<linker::LinkTarget> make_link_target(Link& link) { return std::make_unique<XtensaLinkTarget>(link); }

} // namespace tenon::xtensa
