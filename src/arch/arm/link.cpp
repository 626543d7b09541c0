// Linking for ARM: the PLT, and which of the other link_*.cpp deals with each relocation.
#include "arch/arm/link_errata.h"
#include "arch/arm/link_gateways.h"
#include "arch/arm/link_moved_code.h"
#include "arch/arm/link_tls.h"
#include "arch/arm/relocations.h"
#include "arch/targets.h"

#include <algorithm>

namespace tenon::arm {
namespace {

using linker::Link;
using linker::put_words;
using linker::Site;
using linker::Symbol;

// A little under the 4 MiB that the oldest `bl` reaches, which leaves room for the veneers.
constexpr uint64_t veneer_group_size = 4170000;

// clang-format off
constexpr uint32_t rewritten_types[] = {
    R_ARM_CALL, R_ARM_JUMP24, R_ARM_PC24, R_ARM_PLT32, R_ARM_THM_CALL, R_ARM_THM_JUMP24, R_ARM_THM_JUMP19, R_ARM_THM_JUMP11,
    R_ARM_THM_JUMP8, R_ARM_TARGET1, R_ARM_TARGET2, R_ARM_V4BX, R_ARM_ABS32_NOI, R_ARM_REL32_NOI, R_ARM_TLS_GOTDESC, R_ARM_TLS_CALL,
    R_ARM_THM_TLS_CALL, R_ARM_TLS_DESCSEQ, R_ARM_THM_TLS_DESCSEQ16, R_ARM_THM_TLS_DESCSEQ32, R_ARM_SBREL32, R_ARM_MOVW_BREL_NC,
    R_ARM_MOVW_BREL, R_ARM_MOVT_BREL, R_ARM_THM_MOVW_BREL_NC, R_ARM_THM_MOVW_BREL, R_ARM_THM_MOVT_BREL,
};

// For processors with only Thumb. `ip` gets the slot's address, and in the header `lr` does.
constexpr linker::VeneerForm thumb_plt_entry{0, {
    wide_piece(0xf2400c00, R_ARM_THM_MOVW_PREL_NC, -12), wide_piece(0xf2c00c00, R_ARM_THM_MOVT_PREL, -8),
    narrow_piece(0x44fc), wide_piece(0xf8dcf000), narrow_piece(0xe7fc)}}; // add ip, pc; ldr pc, [ip]; b .-4
constexpr linker::VeneerForm thumb_plt_header{0, {
    narrow_piece(0xb500), wide_piece(0xf2400e00, R_ARM_THM_MOVW_PREL_NC, -12), wide_piece(0xf2c00e00, R_ARM_THM_MOVT_PREL, -8),
    narrow_piece(0x44fe), wide_piece(0xf85eff08), wide_piece(0xf3af8000)}}; // add lr, pc; ldr pc, [lr, #8]!; nop
// clang-format on

// add rN, pc, #..; add rN, rN, #..; add rN, rN, #..; ldr pc, [rN, #..]!
void write_jump_through(uint8_t* out, uint32_t reg, uint64_t address, uint64_t slot) {
    uint32_t distance = slot - (address + 8), both = reg << 16 | reg << 12;
    put_words(out, {0xe28f0200 | reg << 12 | distance >> 28, 0xe2800600 | both | (distance >> 20 & 0xff),
                    0xe2800a00 | both | (distance >> 12 & 0xff), 0xe5b0f000 | reg << 16 | (distance & 0xfff)});
}

bool is_static_base_group(uint32_t type) { return type >= R_ARM_ALU_SB_G0_NC && type <= R_ARM_LDC_SB_G2; }

// The static base is the start of the symbol's segment. For the group relocations, GNU ld takes its output section.
void count_from_static_base(Site& site) {
    const linker::OutputSection* output = site.symbol->section ? site.symbol->section->output : nullptr;
    site.is_difference = true;
    if (!site.out || !output)
        return;
    uint64_t base = output->address;
    for (const linker::Segment& segment : site.link.segments)
        if (segment.type == PT_LOAD && !is_static_base_group(site.type()) &&
            std::ranges::count(segment.sections, output))
            base = segment.address;
    site.result = int32_t(site.compute() - base);
}

class ArmLinkTarget final : public linker::LinkTarget {
public:
    explicit ArmLinkTarget(Link& link)
        : LinkTarget(link), adapted_(std::begin(rewritten_types), std::end(rewritten_types)), branches_(link),
          exchanges_(link), moved_code_(link), gateways_(link) {
        for (uint32_t type = R_ARM_ALU_SB_G0_NC; is_static_base_group(type); ++type)
            adapted_.push_back(type);
        // sub sp, r1, #4; mov r0, #0; b entry
        static constexpr uint8_t adapter[] = {0x04, 0xd0, 0x41, 0xe2, 0x00, 0x00, 0xa0, 0xe3, 0xfe, 0xff, 0xff, 0xea};
        traits = {.adapted_types = adapted_,
                  .dynamic = {R_ARM_ABS32, R_ARM_RELATIVE, R_ARM_GLOB_DAT, R_ARM_JUMP_SLOT, R_ARM_COPY, R_ARM_IRELATIVE,
                              R_ARM_TLS_DTPMOD32, R_ARM_TLS_DTPOFF32, R_ARM_TLS_TPOFF32, R_ARM_TLS_DESC},
                  .plt_header_size = 20,
                  .plt_entry_size = 16,
                  .stub_size = 16,
                  .got_brings_got_plt = true,
                  .ifuncs_with_plt = false,
                  .tolerates_two_addresses = true,
                  .code_marker = "$a",
                  .functions_have_mode_bit = true,
                  .tls_control_block = 8,
                  .descriptor_argument = 0,
                  .last_text_rules = " *(.glue_7t) *(.glue_7) *(.vfp11_veneer) *(.v4_bx)",
                  .script_after_constants = R"(
  .ARM.extab : { *(.ARM.extab* .gnu.linkonce.armextab.*) }
  .ARM.exidx : {
    PROVIDE_HIDDEN(__exidx_start = .); *(.ARM.exidx* .gnu.linkonce.armexidx.*) PROVIDE_HIDDEN(__exidx_end = .);
  })",
                  .end_symbols = "__bss_start __bss_start__ __bss_end__ _bss_end__ __end__ _edata _end",
                  .has_glue_orphans = true,
                  .special_section_type = unwind_index_section,
                  .special_segment_type = PT_ARM_EXIDX,
                  .entry_adapter = {adapter, {8, R_ARM_JUMP24, 1}}};
    }

    void prepare() override {
        const LinkFeatures& features = branches_.features = merge_link_attributes(link);
        branches_.marks.read(link);
        bool has_script = link.script.replaces_default;
        if (link.options.target2.empty())
            link.options.target2 = has_script && !link.is_dynamic ? "rel" : "got-rel";
        traits.got_starts_with_output = has_script;
        if (features.is_thumb_only) {
            traits.code_marker = "$t";
            traits.table_mode_bit = 1;
        }
        fixes_cortex_a8_ = link.options.arm.fix_cortex_a8.value_or(features.may_be_cortex_a8);
        branches_.veneers.pools.set_rules(
            {.group_size = veneer_group_size,
             .only_after_branches = fixes_cortex_a8_,
             .inner_pools_are_pages = fixes_cortex_a8_ && !link.has_chosen_layout(),
             .first_section_number = 20u + (link.options.arm.stm32l4_fix != LinkOptions::Arm::LoadFix::none)});
        exchanges_.make_section();
        moved_code_.make_sections();
        gateways_.make(features);
    }

    void arrange_sections() override {
        if (link.is_relocatable())
            return complete_partial_unwind_indexes(link);
        exchanges_.fill_section();
        moved_code_.fill_sections(branches_.marks);
        gateways_.place();
    }

    bool adjust_layout(unsigned pass) override {
        if (branches_.features.is_thumb_only && !branches_.features.has_thumb2 &&
            link.tables.plt->size + link.tables.stubs->size)
            fail({}, "a PLT needs ARM or Thumb-2 code, and this processor has neither");
        if (pass == 0 && complete_unwind_index(link))
            return true;
        branches_.veneers.update([this](const Site& site) {
            return site.formula.referent == Referent::plt_entry ? branches_.choose_veneer(site)
                                                                : choose_descriptor_trampoline(site);
        });
        if (branches_.veneers.pools.commit())
            return true;
        if (fixes_cortex_a8_)
            fix_cortex_a8(link, branches_);
        return branches_.veneers.pools.commit();
    }

    void finish_layout() override {
        branches_.veneers.pools.finish();
        gateways_.check_address();
    }

    void adapt(Site& site) const override {
        switch (site.type()) {
        case R_ARM_CALL:
        case R_ARM_JUMP24:
        case R_ARM_PC24:
        case R_ARM_PLT32:
        case R_ARM_THM_CALL:
        case R_ARM_THM_JUMP24:
        case R_ARM_THM_JUMP19:
        case R_ARM_THM_JUMP11:
        case R_ARM_THM_JUMP8: return site.out ? branches_.adapt(site) : void();
        case R_ARM_TARGET1: return site.become(link.options.target1_is_relative ? R_ARM_REL32 : R_ARM_ABS32);
        case R_ARM_TARGET2:
            return site.become(link.options.target2 == "rel"   ? R_ARM_REL32
                               : link.options.target2 == "abs" ? R_ARM_ABS32
                                                               : R_ARM_GOT_PREL);
        case R_ARM_V4BX: return exchanges_.adapt(site);
        case R_ARM_ABS32_NOI:
        case R_ARM_REL32_NOI: return drop_mode_bit(site);
        case R_ARM_TLS_GOTDESC:
        case R_ARM_TLS_CALL:
        case R_ARM_THM_TLS_CALL:
        case R_ARM_TLS_DESCSEQ:
        case R_ARM_THM_TLS_DESCSEQ16:
        case R_ARM_THM_TLS_DESCSEQ32: return adapt_descriptor(site, branches_.veneers, branches_.features.has_thumb2);
        default: return count_from_static_base(site);
        }
    }

    void write_plt_header(uint8_t* out, uint64_t plt, uint64_t got_plt) const override {
        if (branches_.features.is_thumb_only)
            return thumb_plt_header.write(link, out, plt, got_plt);
        put_words(out, {0xe52de004}); // push {lr}
        write_jump_through(out + 4, 14, plt + 4, got_plt + 8);
    }

    void write_stub(uint8_t* out, const linker::PltEntry& entry) const override {
        if (branches_.features.is_thumb_only)
            return thumb_plt_entry.write(link, out, entry.address, entry.slot);
        write_jump_through(out, 12, entry.address, entry.slot);
    }

    uint64_t lazy_address(const linker::PltEntry&, uint64_t plt) const override { return plt | traits.table_mode_bit; }

    uint64_t entry_address(const Symbol& symbol) const override {
        bool is_forced = link.options.arm.entry_is_thumb && &symbol == link.entry;
        return symbol.address() | (is_forced || branches_.is_thumb(symbol, 0).value_or(false));
    }

    bool is_in_import_library(const Symbol& symbol) const override {
        return !link.options.arm.import_library_is_secure || gateways_.is_entry(symbol);
    }

private:
    static void drop_mode_bit(Site& site) {
        const Symbol& symbol = *site.symbol;
        if (symbol.type == SymbolType::function && symbol.value & 1 && !symbol.preemptible && !(site.addend & 1)) {
            --site.addend;
            site.result = int32_t(from_origin(site.formula.origin, symbol.address(site.addend), site.place()));
        }
    }

    std::vector<uint32_t> adapted_;
    LinkBranches branches_;
    ExchangeFix exchanges_;
    MovedCode moved_code_;
    SecureGateways gateways_;
    bool fixes_cortex_a8_ = false;
};

} // namespace

std::unique_ptr<linker::LinkTarget> make_link_target(Link& link) { return std::make_unique<ArmLinkTarget>(link); }

} // namespace tenon::arm
