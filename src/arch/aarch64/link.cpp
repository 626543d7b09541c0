// Linking for AArch64: the PLT, veneers for branches past 128 MiB, and TLS descriptors.
#include "arch/aarch64/link_errata.h"
#include "arch/aarch64/relocations.h"
#include "arch/targets.h"
#include "link/input/properties.h"

#include <algorithm>

namespace tenon::aarch64 {
namespace {

using linker::InputSection;
using linker::Link;
using linker::PltEntry;
using linker::Site;

constexpr uint32_t nop_word = 0xd503201f, bti_c = 0xd503245f, adrp_x16 = 0x90000010, add_x16 = 0x91000210;
constexpr int64_t adrp_reach = int64_t{1} << 32;

void put_page(const Link& link, uint8_t* out, uint64_t address, uint64_t goal) {
    insert(link, R_AARCH64_ADR_PREL_PG_HI21, out, from_origin(Origin::place_page, goal, address));
}

constexpr linker::VeneerForm page_veneer{12,
                                         [](const Link& link, uint8_t* out, uint64_t address, uint64_t goal) {
                                             linker::put_words(out, {adrp_x16, add_x16, 0xd61f0200}); // br x16
                                             put_page(link, out, address, goal);
                                             insert(link, R_AARCH64_ADD_ABS_LO12_NC, out + 4, goal);
                                         },
                                         {{"$x", 0}}};
// ldr x16, 1f; adr x17, .; add x16, x16, x17; br x16; 1: .quad
constexpr linker::VeneerForm far_veneer{24,
                                        [](const Link&, uint8_t* out, uint64_t address, uint64_t goal) {
                                            linker::put_words(out, {0x58000090, 0x10000011, 0x8b110210, 0xd61f0200});
                                            store(out + 16, goal - (address + 4));
                                        },
                                        {{"$x", 0}, {"$d", 16}},
                                        8};

// What each instruction of a descriptor's sequence becomes in an executable. All leave the offset in x0.
struct DescriptorStep {
    uint32_t type;
    uint32_t known_word, known_type;
    uint32_t from_got_word, from_got_type;
};
constexpr uint32_t movz_x0 = 0xd2a00000, movk_x0 = 0xf2800000;
// clang-format off
constexpr DescriptorStep descriptor_steps[] = {
    {R_AARCH64_TLSDESC_ADR_PAGE21, movz_x0,  R_AARCH64_TLSLE_MOVW_TPREL_G1,    0x90000000, R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21},
    {R_AARCH64_TLSDESC_LD64_LO12,  movk_x0,  R_AARCH64_TLSLE_MOVW_TPREL_G0_NC, 0xf9400000, R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC},
    {R_AARCH64_TLSDESC_ADD_LO12,   nop_word, R_AARCH64_NONE,                   nop_word,   R_AARCH64_NONE},
    {R_AARCH64_TLSDESC_CALL,       nop_word, R_AARCH64_NONE,                   nop_word,   R_AARCH64_NONE},
    {R_AARCH64_TLSDESC_LD_PREL19,  movz_x0,  R_AARCH64_TLSLE_MOVW_TPREL_G1,    0x58000000, R_AARCH64_TLSIE_LD_GOTTPREL_PREL19},
    {R_AARCH64_TLSDESC_ADR_PREL21, movk_x0,  R_AARCH64_TLSLE_MOVW_TPREL_G0_NC, nop_word,   R_AARCH64_NONE},
    {R_AARCH64_TLSDESC_OFF_G1,     movz_x0,  R_AARCH64_TLSLE_MOVW_TPREL_G1,    movz_x0,    R_AARCH64_TLSIE_MOVW_GOTTPREL_G1},
    {R_AARCH64_TLSDESC_OFF_G0_NC,  movk_x0,  R_AARCH64_TLSLE_MOVW_TPREL_G0_NC, movk_x0,    R_AARCH64_TLSIE_MOVW_GOTTPREL_G0_NC},
    {R_AARCH64_TLSDESC_LDR,        nop_word, R_AARCH64_NONE,                   0xf8606800, R_AARCH64_NONE},
    {R_AARCH64_TLSDESC_ADD,        nop_word, R_AARCH64_NONE,                   nop_word,   R_AARCH64_NONE},
};
// clang-format on

void relax_descriptor(Site& site) {
    if (!site.can_relax_tls())
        return;
    const DescriptorStep& step = *std::find_if(std::begin(descriptor_steps), std::end(descriptor_steps),
                                               [&](const DescriptorStep& row) { return row.type == site.type(); });
    bool known = site.has_known_tls_offset();
    uint32_t got_register = site.type() == R_AARCH64_TLSDESC_LDR ? site.code(0, 4) & 0x3e0 : 0;
    site.patch(0, known ? step.known_word : step.from_got_word | got_register, 4);
    site.become(known ? step.known_type : step.from_got_type);
}

class AArch64LinkTarget final : public linker::LinkTarget {
public:
    explicit AArch64LinkTarget(Link& link) : LinkTarget(link), veneers_(link), errata_(link, veneers_) {
        adapted_ = {
            R_AARCH64_CALL26,       R_AARCH64_JUMP26,        R_AARCH64_CONDBR19,          R_AARCH64_TSTBR14,
            R_AARCH64_ADR_GOT_PAGE, R_AARCH64_GOT_LD_PREL19, R_AARCH64_LD64_GOTPAGE_LO15, R_AARCH64_LD64_GOTOFF_LO15};
        for (const DescriptorStep& step : descriptor_steps)
            adapted_.push_back(step.type);
        // sub sp, x1, #8; mov x0, #0; b entry
        static constexpr uint8_t adapter[] = {0x3f, 0x20, 0x00, 0xd1, 0x00, 0x00, 0x80, 0xd2, 0, 0, 0, 0x14};
        traits = {.adapted_types = adapted_,
                  .image_base = 0x400000,
                  .max_page_size = 0x10000,
                  .dynamic = {R_AARCH64_ABS64, R_AARCH64_RELATIVE, R_AARCH64_GLOB_DAT, R_AARCH64_JUMP_SLOT,
                              R_AARCH64_COPY, R_AARCH64_IRELATIVE, R_AARCH64_TLS_DTPMOD, R_AARCH64_TLS_DTPREL,
                              R_AARCH64_TLS_TPREL, R_AARCH64_TLSDESC},
                  .plt_header_size = 32,
                  .plt_entry_size = 16,
                  .stub_size = 16,
                  .got_header = 1,
                  .code_marker = "$x",
                  .variant_call_bit = STO_AARCH64_VARIANT_PCS,
                  .variant_call_tag = DT_AARCH64_VARIANT_PCS,
                  .tls_control_block = 16,
                  .entry_adapter = {adapter, {8, R_AARCH64_JUMP26, 1}}};
    }

    // Only a program at a fixed address takes PLT entries for functions' addresses, and disassemblers count on that.
    void prepare() override {
        has_bti_ = has_protection(link, Protection::bti);
        if (!has_bti_)
            return;
        traits.plt_has_landing_pads = !link.is_position_independent();
        traits.plt_entry_size = traits.plt_has_landing_pads ? 24 : 16;
        traits.stub_size = 24;
        traits.plt_form_tag = DT_AARCH64_BTI_PLT;
    }

    void adapt(Site& site) const override {
        if (site.formula.referent == Referent::got_entry) {
            if (site.addend)
                site.refuse(fmt::format("{} has an addend, which a GOT entry cannot hold", site.describe()));
        } else if (site.formula.referent != Referent::plt_entry) {
            relax_descriptor(site);
        } else if (site.out && site.calls_nothing()) {
            site.replace(nop_word, 4);
        } else if (const InputSection* veneer = veneers_.of(site)) {
            site.result = veneer->address - site.place();
        }
    }

    bool adjust_layout(unsigned) override {
        if (!veneers_.update(choose_veneer))
            return errata_.fix();
        withdraw_protection(link, Protection::bti, "a veneer branches indirectly to code that may have no `bti`");
        return true;
    }

    void write_plt_header(uint8_t* out, uint64_t plt, uint64_t got_plt) const override {
        linker::put_words(out, {bti_c, nop_word, nop_word, nop_word, nop_word, nop_word, nop_word, nop_word});
        unsigned start = has_bti_ ? 4 : 0;
        linker::put_words(out + start, {0xa9bf7bf0}); // stp x16, x30, [sp, #-16]!
        write_jump(out + start + 4, plt + start + 4, got_plt + 16);
    }

    void write_plt_entry(uint8_t* out, const PltEntry& entry) const override {
        traits.plt_has_landing_pads ? write_stub(out, entry) : write_jump(out, entry.address, entry.slot);
    }

    void write_stub(uint8_t* out, const PltEntry& entry) const override {
        if (!has_bti_)
            return write_jump(out, entry.address, entry.slot);
        linker::put_words(out, {bti_c, 0, 0, 0, 0, nop_word});
        write_jump(out + 4, entry.address + 4, entry.slot);
    }

private:
    void write_jump(uint8_t* out, uint64_t address, uint64_t slot) const {
        linker::put_words(out, {adrp_x16, 0xf9400211, add_x16, 0xd61f0220}); // ldr x17, [x16]; br x17
        put_page(link, out, address, slot);
        insert(link, R_AARCH64_LDST64_ABS_LO12_NC, out + 4, slot);
        insert(link, R_AARCH64_ADD_ABS_LO12_NC, out + 8, slot);
    }

    static std::optional<linker::VeneerRequest> choose_veneer(const Site& site) {
        if ((site.type() != R_AARCH64_CALL26 && site.type() != R_AARCH64_JUMP26) || site.calls_nothing())
            return std::nullopt;
        int64_t distance = site.compute();
        if (distance >= -branch_reach && distance < branch_reach)
            return std::nullopt;
        bool is_near = distance > -adrp_reach + 2 * branch_reach && distance < adrp_reach - 2 * branch_reach;
        return linker::VeneerRequest{is_near ? &page_veneer : &far_veneer, site.addend, 0, branch_reach};
    }

    std::vector<uint32_t> adapted_;
    linker::Veneers veneers_;
    LinkErrata errata_;
    bool has_bti_ = false;
};

} // namespace

std::unique_ptr<linker::LinkTarget> make_link_target(Link& link) { return std::make_unique<AArch64LinkTarget>(link); }

} // namespace tenon::aarch64
