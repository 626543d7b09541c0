// Linking for AArch64: the PLT, and veneers for branches past 128 MiB.
#include "arch/aarch64/link_errata.h"
#include "arch/aarch64/link_tls.h"
#include "arch/aarch64/relocations.h"
#include "arch/targets.h"
#include "link/input/properties.h"
#include "link/layout/veneers.h"

#include <algorithm>

namespace tenon::aarch64 {
namespace {

using linker::InputSection;
using linker::Link;
using linker::PltEntry;
using linker::Site;
using linker::VeneerForm;
using linker::VeneerPiece;

constexpr VeneerPiece code_piece(uint32_t bits, uint16_t relocation = 0) { return {'x', 4, bits, relocation}; }

namespace piece {
constexpr VeneerPiece nop = code_piece(nop_word), bti_c = code_piece(0xd503245f), autia1716 = code_piece(0xd503219f),
                      branch = code_piece(branch_word, R_AARCH64_JUMP26), br_x16 = code_piece(0xd61f0200),
                      br_x17 = code_piece(0xd61f0220), adrp_x16 = code_piece(0x90000010, R_AARCH64_ADR_PREL_PG_HI21),
                      add_x16 = code_piece(0x91000210, R_AARCH64_ADD_ABS_LO12_NC),
                      ldr_x17 = code_piece(0xf9400211, R_AARCH64_LDST64_ABS_LO12_NC),
                      push_x16_x30 = code_piece(0xa9bf7bf0);

// clang-format off
constexpr VeneerForm page_veneer{0, {adrp_x16, add_x16, br_x16}, 8};
// ldr x16, 1f; adr x17, .; add x16, x16, x17; br x16; 1: .quad
constexpr VeneerForm far_veneer{0, {code_piece(0x58000090), code_piece(0x10000011), code_piece(0x8b110210), br_x16,
                                    {'d', 8, 0, R_AARCH64_PREL64, 12}}, 8, 8, &page_veneer};
constexpr VeneerForm landing_pad{0, {bti_c, branch}, 8};
// Code that runs on into a pool jumps over it.
constexpr VeneerForm pool_opening{0, {branch, nop}};

// By whether it starts with a landing pad, and then by whether the loader signs the address.
constexpr VeneerForm plt_entries[2][2] = {
    {{0, {adrp_x16, ldr_x17, add_x16, br_x17}},             {0, {adrp_x16, ldr_x17, add_x16, autia1716, br_x17, nop}}},
    {{0, {bti_c, adrp_x16, ldr_x17, add_x16, br_x17, nop}}, {0, {bti_c, adrp_x16, ldr_x17, add_x16, autia1716, br_x17}}},
};
constexpr VeneerForm plt_headers[2] = {
    {0, {push_x16_x30, adrp_x16, ldr_x17, add_x16, br_x17, nop, nop, nop}},
    {0, {bti_c, push_x16_x30, adrp_x16, ldr_x17, add_x16, br_x17, nop, nop}},
};
// clang-format on
} // namespace piece

// `bti c`, `bti j`, `bti jc`, `paciasp` and `pacibsp` all let `br x16` in.
bool is_landing_pad(const InputSection& section, uint64_t offset) {
    constexpr uint32_t pads[] = {0xd503245f, 0xd503249f, 0xd50324df, 0xd503233f, 0xd503237f};
    std::span<const uint8_t> bytes = section.bytes();
    return offset < bytes.size() && bytes.size() - offset >= 4 &&
           std::ranges::count(pads, load<uint32_t>(&bytes[offset]));
}

// Joined end to end they would make no sense, and compilers say the same in `.note.gnu.property`.
void drop_build_attributes(Link& link) {
    link.workers.for_each(link.objects, [](linker::ObjectFile* file) {
        for (linker::InputSection& section : file->sections)
            if (section.header->type == SectionKind{SHT_AARCH64_ATTRIBUTES})
                section.live = false;
    });
}

class AArch64LinkTarget final : public linker::LinkTarget {
public:
    explicit AArch64LinkTarget(Link& link)
        : LinkTarget(link), adapted_(thread_local_types()), veneers_(link), errata_(link, veneers_.pools) {
        adapted_.insert(adapted_.end(),
                        {R_AARCH64_CALL26, R_AARCH64_JUMP26, R_AARCH64_CONDBR19, R_AARCH64_TSTBR14, R_AARCH64_PLT32,
                         R_AARCH64_ADR_PREL_PG_HI21, R_AARCH64_ADR_PREL_PG_HI21_NC, R_AARCH64_ADR_PREL_LO21,
                         R_AARCH64_LD_PREL_LO19, R_AARCH64_PREL64, R_AARCH64_PREL32, R_AARCH64_PREL16});
        // sub sp, x1, #8; mov x0, #0; b entry
        static constexpr uint8_t adapter[] = {0x3f, 0x20, 0x00, 0xd1, 0x00, 0x00, 0x80, 0xd2, 0, 0, 0, 0x14};
        traits = {.adapted_types = adapted_,
                  .image_base = 0x400000,
                  .max_page_size = 0x10000,
                  .default_code_fill = " =0x1f2003d5",
                  .dynamic = {R_AARCH64_ABS64, R_AARCH64_RELATIVE, R_AARCH64_GLOB_DAT, R_AARCH64_JUMP_SLOT,
                              R_AARCH64_COPY, R_AARCH64_IRELATIVE, R_AARCH64_TLS_DTPMOD, R_AARCH64_TLS_DTPREL,
                              R_AARCH64_TLS_TPREL, R_AARCH64_TLSDESC},
                  .addend_is_in_entry = true,
                  .plt_header_size = 32,
                  .plt_entry_size = 16,
                  .stub_size = 16,
                  .got_header = 1,
                  .got_brings_got_plt = true,
                  .code_marker = "$x",
                  .variant_call_bit = STO_AARCH64_VARIANT_PCS,
                  .variant_call_tag = DT_AARCH64_VARIANT_PCS,
                  .tls_control_block = 16,
                  .announces_static_tls = false,
                  .end_symbols = "__bss_start __bss_start__ __bss_end__ _bss_end__ __end__ _edata _end",
                  .entry_adapter = {adapter, {8, R_AARCH64_JUMP26, 1}}};
    }

    // Only a program at a fixed address takes PLT entries for functions' addresses, and disassemblers count on that.
    void prepare() override {
        drop_build_attributes(link);
        has_bti_ = has_protection(link, Protection::bti);
        bool signs = link.options.signed_plt && link.is_dynamic;
        traits.plt_has_landing_pads = !has_bti_ || !link.is_position_independent();
        plt_entry_ = &piece::plt_entries[has_bti_ && traits.plt_has_landing_pads][signs];
        stub_ = &piece::plt_entries[has_bti_][signs];
        traits.plt_entry_size = plt_entry_->size();
        traits.stub_size = stub_->size();
        traits.plt_form_tags = {has_bti_ ? DT_AARCH64_BTI_PLT : 0u, signs ? DT_AARCH64_PAC_PLT : 0u};
        LinkOptions::PageEndFix fix = link.options.fix_cortex_a53_843419;
        bool keeps_pages = fix == LinkOptions::PageEndFix::veneer || fix == LinkOptions::PageEndFix::either;
        veneers_.pools.set_rules({.group_size = branch_reach - (1 << 20),
                                  .opening = &piece::pool_opening,
                                  .inner_pools_are_pages = keeps_pages,
                                  .last_pool_is_pages = keeps_pages,
                                  .first_section_number = 16});
    }

    void adapt(Site& site) const override {
        switch (site.formula.referent) {
        case Referent::plt_entry:
            if (site.type() != R_AARCH64_PLT32)
                return adapt_branch(site);
            [[fallthrough]];
        case Referent::symbol:
            // By the ABI, a distance to a weak symbol that nothing defines is one to the place itself.
            if (site.calls_nothing()) [[unlikely]]
                site.result = from_origin(site.formula.origin, site.place() + site.addend, site.place());
            return;
        default: return relax_thread_local(site);
        }
    }

    bool adjust_layout(unsigned) override {
        errata_.fix();
        if (veneers_.pools.commit())
            return true;
        veneers_.update([this](const Site& site) { return choose_veneer(site); });
        return veneers_.pools.commit();
    }

    void finish_layout() override { veneers_.pools.finish(); }

    void write_plt_header(uint8_t* out, uint64_t plt, uint64_t got_plt) const override {
        piece::plt_headers[has_bti_].write(link, out, plt, got_plt + 16);
    }

    void write_plt_entry(uint8_t* out, const PltEntry& entry) const override {
        plt_entry_->write(link, out, entry.address, entry.slot);
    }

    void write_stub(uint8_t* out, const PltEntry& entry) const override {
        stub_->write(link, out, entry.address, entry.slot);
    }

private:
    void adapt_branch(Site& site) const {
        if (site.out && site.calls_nothing())
            site.replace(nop_word, 4);
        else if (const linker::Veneer* veneer = veneers_.of(site))
            site.result = veneer->address() - site.place();
    }

    // The section that the goal is in, if an indirect branch may not land there.
    const InputSection* unguarded_goal(const Site& site) const {
        const linker::Symbol& symbol = *site.symbol;
        if (link.is_called_through_table(symbol))
            return link.slots(symbol).plt == linker::Slots::none || traits.plt_has_landing_pads ? nullptr
                                                                                                : link.tables.plt;
        const InputSection* section = symbol.section;
        return section && section->is_code() && !is_landing_pad(*section, symbol.value + site.addend) ? section
                                                                                                      : nullptr;
    }

    std::optional<linker::VeneerRequest> choose_veneer(const Site& site) const {
        if ((site.type() != R_AARCH64_CALL26 && site.type() != R_AARCH64_JUMP26) || site.calls_nothing())
            return std::nullopt;
        int64_t distance = site.compute();
        if ((distance >= -branch_reach && distance < branch_reach) || !may_use_veneer(site))
            return std::nullopt;
        linker::VeneerRequest request{&piece::far_veneer, site.addend, 0, branch_reach};
        if (has_bti_ && (request.goal_section = unguarded_goal(site)))
            request.landing_pad = &piece::landing_pad;
        return request;
    }

    std::vector<uint32_t> adapted_;
    linker::Veneers veneers_;
    LinkErrata errata_;
    bool has_bti_ = false;
    const VeneerForm *plt_entry_ = nullptr, *stub_ = nullptr;
};

} // namespace

std::unique_ptr<linker::LinkTarget> make_link_target(Link& link) { return std::make_unique<AArch64LinkTarget>(link); }

} // namespace tenon::aarch64
