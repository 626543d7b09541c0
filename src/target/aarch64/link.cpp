// Linking for AArch64: the PLT, veneers for branches past 128 MiB, TLS descriptors, and a fault of the Cortex-A53.
#include "link/veneers.h"
#include "target/aarch64/relocations.h"
#include "target/link_targets.h"

#include <algorithm>

namespace tenon::aarch64 {
namespace {

using linker::InputSection;
using linker::Link;
using linker::PltEntry;
using linker::Site;

constexpr uint32_t nop_word = 0xd503201f, branch_word = 0x14000000, adrp_x16 = 0x90000010, add_x16 = 0x91000210;
constexpr int64_t branch_reach = 1 << 27, adrp_reach = int64_t{1} << 32;

void put_page(const Link& link, uint8_t* out, uint64_t address, uint64_t goal) {
    insert(link, R_AARCH64_ADR_PREL_PG_HI21, out, linker::page_of(goal) - linker::page_of(address));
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

// Erratum 843419: an `adrp` in the last two words of a page, then a load or store, and within two instructions a load
// or store from that page, may use a wrong address. The last of them is moved into a veneer.
class MovedAccesses final : public linker::Contents {
public:
    void write(Link& link, const InputSection& section, uint8_t* out) const override {
        write_unedited(link, section, out);
        for (auto [offset, veneer] : veneers) {
            store(out + offset, branch_word);
            insert(link, R_AARCH64_JUMP26, out + offset, veneer->address - (section.address + offset));
        }
    }

    std::map<uint64_t, const InputSection*> veneers;
};

// The offset of the access that is at risk after an instruction at `offset`, or 0.
uint64_t endangered_access(std::span<const uint8_t> code, uint64_t offset) {
    auto word = [&](uint64_t at) { return at + 4 <= code.size() ? load<uint32_t>(&code[at]) : 0; };
    if ((word(offset) & 0x9f000000) != 0x90000000 || (word(offset + 4) & 0x0a000000) != 0x08000000)
        return 0;
    for (uint64_t at : {offset + 8, offset + 12})
        if ((word(at) & 0x3b000000) == 0x39000000 && bits(word(at), 5, 5) == bits(word(offset), 0, 5))
            return at;
    return 0;
}

class AArch64LinkTarget final : public linker::LinkTarget {
public:
    explicit AArch64LinkTarget(Link& link) : LinkTarget(link), veneers_(link) {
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
        return veneers_.update(choose_veneer) || (link.options.fix_cortex_a53_843419 && move_endangered_accesses());
    }

    void write_plt_header(uint8_t* out, uint64_t plt, uint64_t got_plt) const override {
        linker::put_words(out, {0xa9bf7bf0, 0, 0, 0, 0, nop_word, nop_word, nop_word}); // stp x16, x30, [sp, #-16]!
        write_stub(out + 4, {plt + 4, got_plt + 16, 0});
    }

    void write_stub(uint8_t* out, const PltEntry& entry) const override {
        linker::put_words(out, {adrp_x16, 0xf9400211, add_x16, 0xd61f0220}); // ldr x17, [x16]; br x17
        put_page(link, out, entry.address, entry.slot);
        insert(link, R_AARCH64_LDST64_ABS_LO12_NC, out + 4, entry.slot);
        insert(link, R_AARCH64_ADD_ABS_LO12_NC, out + 8, entry.slot);
    }

private:
    static std::optional<linker::VeneerRequest> choose_veneer(const Site& site) {
        if ((site.type() != R_AARCH64_CALL26 && site.type() != R_AARCH64_JUMP26) || site.calls_nothing())
            return std::nullopt;
        int64_t distance = site.compute();
        if (distance >= -branch_reach && distance < branch_reach)
            return std::nullopt;
        bool is_near = distance > -adrp_reach + 2 * branch_reach && distance < adrp_reach - 2 * branch_reach;
        return linker::VeneerRequest{is_near ? &page_veneer : &far_veneer, site.addend, 0, branch_reach};
    }

    void move_access(InputSection& section, uint64_t offset) {
        if (!section.contents)
            section.contents = std::make_unique<MovedAccesses>();
        auto& moved = static_cast<MovedAccesses&>(*section.contents).veneers;
        InputSection* veneer = moved.contains(offset) ? nullptr : veneers_.add_code(section, offset, branch_reach, 4);
        if (!veneer)
            return;
        moved[offset] = veneer;
        link.make_local("$x", *veneer, 0);
        Link::fill(*veneer, 8, [&link = link, &section, veneer, offset](uint8_t* out) {
            linker::put_words(out, {load<uint32_t>(&section.bytes()[offset]), branch_word});
            for (size_t i = 0; i < section.relocations().size(); ++i)
                if (section.relocations()[i].offset == offset)
                    relocate(link, section, out, i, i + 1, -int64_t(offset));
            insert(link, R_AARCH64_JUMP26, out + 4, section.address + offset - veneer->address);
        });
    }

    bool move_endangered_accesses() {
        constexpr uint64_t page = 0x1000;
        for (linker::ObjectFile* file : link.objects) {
            for (InputSection& section : file->sections) {
                if (!section.live || !section.is_code() || section.role != InputSection::Role::plain)
                    continue;
                for (uint64_t end = page - section.address % page; end < section.bytes().size() + 8; end += page) {
                    for (uint64_t back : {8, 4}) {
                        uint64_t access = end >= back ? endangered_access(section.bytes(), end - back) : 0;
                        if (access && is_code(section, end - back) && is_code(section, access))
                            move_access(section, access);
                    }
                }
            }
        }
        return veneers_.commit();
    }

    bool is_code(const InputSection& section, uint64_t offset) {
        if (!std::exchange(has_read_marks_, true))
            marks_.read(link);
        return marks_.at(section, offset) == 'x';
    }

    std::vector<uint32_t> adapted_;
    linker::Veneers veneers_;
    linker::MappingSymbols marks_;
    bool has_read_marks_ = false;
};

} // namespace

std::unique_ptr<linker::LinkTarget> make_link_target(Link& link) { return std::make_unique<AArch64LinkTarget>(link); }

} // namespace tenon::aarch64
