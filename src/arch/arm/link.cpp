// Linking for ARM. A branch may have to change between the ARM and Thumb instruction sets: a call does so by becoming
// `blx`, and any other branch goes through a veneer, as does one that is out of reach.
#include "arch/arm/link.h"

#include "arch/arm/relocations.h"
#include "arch/targets.h"
#include "link/layout/mapping_symbols.h"
#include "link/layout/veneers.h"

namespace tenon::arm {
namespace {

using linker::InputSection;
using linker::Link;
using linker::put_words;
using linker::Site;
using linker::Symbol;
using linker::VeneerForm;

constexpr uint32_t arm_no_op = 0xe1a00000, thumb_no_op_pair = 0x46c046c0;
constexpr uint32_t arm_call = 0xeb000000, arm_exchanging_call = 0xfa000000, thumb_keeps_state = 1 << 28;

// Every veneer holds a distance, not an address, so one form serves all kinds of output. Only `ip` may be changed.
void write_arm_exchange(const Link&, uint8_t* out, uint64_t address, uint64_t goal) {
    // ldr ip, [pc, #4]; add ip, pc, ip; bx ip
    put_words(out, {0xe59fc004, 0xe08fc00c, 0xe12fff1c, uint32_t(goal - (address + 12))});
}
void write_arm_jump(const Link&, uint8_t* out, uint64_t address, uint64_t goal) {
    put_words(out, {0xe59fc000, 0xe08ff00c, uint32_t(goal - (address + 12))}); // ldr ip, [pc]; add pc, pc, ip
}
void write_thumb2_exchange(const Link& link, uint8_t* out, uint64_t address, uint64_t goal) {
    put_words(out, {0x0c00f240, 0x0c00f2c0, 0x476044fc}); // movw ip; movt ip; add ip, pc; bx ip
    insert(link, R_ARM_THM_MOVW_ABS_NC, out, goal - (address + 12));
    insert(link, R_ARM_THM_MOVT_ABS, out + 4, goal - (address + 12));
}
void write_thumb1_exchange(const Link&, uint8_t* out, uint64_t address, uint64_t goal) {
    // push {r0}; ldr r0, [pc, #8]; mov ip, r0; pop {r0}; add ip, pc; bx ip
    put_words(out, {0x4802b401, 0xbc014684, 0x476044fc, uint32_t(goal - (address + 12))});
}
// The call of a TLS descriptor, whose distance from the return address is in r0.
void write_descriptor_call(const Link&, uint8_t* out, uint64_t, uint64_t) {
    put_words(out, {0xe08e0000, 0xe5901004, 0xe12fff11}); // add r0, lr, r0; ldr r1, [r0, #4]; bx r1
}
void write_thumb_descriptor_call(const Link&, uint8_t* out, uint64_t, uint64_t) {
    put_words(out, {0x68414470, 0x46c04708});
}

constexpr VeneerForm arm_exchange{16, write_arm_exchange, {{"$a", 0}, {"$d", 12}}};
constexpr VeneerForm arm_jump{12, write_arm_jump, {{"$a", 0}, {"$d", 8}}};
constexpr VeneerForm thumb2_exchange{12, write_thumb2_exchange, {{"$t", 0}}};
constexpr VeneerForm thumb1_exchange{16, write_thumb1_exchange, {{"$t", 0}, {"$d", 12}}};
constexpr VeneerForm descriptor_call{12, write_descriptor_call, {{"$a", 0}}};
constexpr VeneerForm thumb_descriptor_call{8, write_thumb_descriptor_call, {{"$t", 0}}};

// A branch, and the state of the code that it goes to.
struct Crossing {
    bool from_thumb, to_thumb;
    /// It can become `blx`.
    bool is_call;
    /// How far the PC is ahead, which the addend makes up for.
    int lead;
    int64_t reach;
};

// add rN, pc, #..; add rN, rN, #..; add rN, rN, #..; ldr pc, [rN, #..]!
void write_jump_through(uint8_t* out, uint32_t reg, uint64_t address, uint64_t slot) {
    uint32_t distance = slot - (address + 8), both = reg << 16 | reg << 12;
    put_words(out, {0xe28f0200 | reg << 12 | distance >> 28, 0xe2800600 | both | (distance >> 20 & 0xff),
                    0xe2800a00 | both | (distance >> 12 & 0xff), 0xe5b0f000 | reg << 16 | (distance & 0xfff)});
}

class ArmLinkTarget final : public linker::LinkTarget {
public:
    explicit ArmLinkTarget(Link& link) : LinkTarget(link), veneers_(link) {
        static constexpr uint32_t adapted[] = {R_ARM_CALL,
                                               R_ARM_JUMP24,
                                               R_ARM_PC24,
                                               R_ARM_PLT32,
                                               R_ARM_THM_CALL,
                                               R_ARM_THM_JUMP24,
                                               R_ARM_THM_JUMP19,
                                               R_ARM_THM_JUMP11,
                                               R_ARM_THM_JUMP8,
                                               R_ARM_TARGET1,
                                               R_ARM_TARGET2,
                                               R_ARM_TLS_GOTDESC,
                                               R_ARM_TLS_CALL,
                                               R_ARM_THM_TLS_CALL,
                                               R_ARM_TLS_DESCSEQ,
                                               R_ARM_THM_TLS_DESCSEQ16,
                                               R_ARM_THM_TLS_DESCSEQ32};
        // sub sp, r1, #4; mov r0, #0; b entry
        static constexpr uint8_t adapter[] = {0x04, 0xd0, 0x41, 0xe2, 0x00, 0x00, 0xa0, 0xe3, 0xfe, 0xff, 0xff, 0xea};
        traits = {.adapted_types = adapted,
                  .dynamic = {R_ARM_ABS32, R_ARM_RELATIVE, R_ARM_GLOB_DAT, R_ARM_JUMP_SLOT, R_ARM_COPY, R_ARM_IRELATIVE,
                              R_ARM_TLS_DTPMOD32, R_ARM_TLS_DTPOFF32, R_ARM_TLS_TPOFF32, R_ARM_TLS_DESC},
                  .plt_header_size = 20,
                  .plt_entry_size = 16,
                  .stub_size = 16,
                  .ifuncs_with_plt = false,
                  .code_marker = "$a",
                  .functions_have_mode_bit = true,
                  .tls_control_block = 8,
                  .descriptor_argument = 0,
                  .script_after_constants = R"(
  .ARM.extab : { *(.ARM.extab* .gnu.linkonce.armextab.*) }
  .ARM.exidx : {
    PROVIDE_HIDDEN(__exidx_start = .); *(.ARM.exidx* .gnu.linkonce.armexidx.*) PROVIDE_HIDDEN(__exidx_end = .);
  })",
                  .special_section_type = unwind_index_section,
                  .special_segment_type = PT_ARM_EXIDX,
                  .entry_adapter = {adapter, {8, R_ARM_JUMP24, 1}}};
    }

    void prepare() override {
        features_ = merge_link_attributes(link);
        marks_.read(link);
        if (link.options.target2.empty())
            link.options.target2 = link.script.replaces_default && !link.is_dynamic ? "rel" : "got-rel";
    }

    void arrange_sections() override {
        if (link.is_relocatable())
            complete_partial_unwind_indexes(link);
    }

    bool adjust_layout(unsigned pass) override {
        if (features_.is_thumb_only && link.tables.plt->size + link.tables.stubs->size)
            fail({}, "the PLT is ARM code, which an M-profile processor cannot run");
        bool changed = pass == 0 && complete_unwind_index(link);
        return veneers_.update([this](const Site& site) { return choose_veneer(site); }) || changed;
    }

    void adapt(Site& site) const override {
        switch (site.type()) {
        case R_ARM_TARGET1: return site.become(link.options.target1_is_relative ? R_ARM_REL32 : R_ARM_ABS32);
        case R_ARM_TARGET2:
            return site.become(link.options.target2 == "rel"   ? R_ARM_REL32
                               : link.options.target2 == "abs" ? R_ARM_ABS32
                                                               : R_ARM_GOT_PREL);
        case R_ARM_TLS_GOTDESC: return adapt_descriptor_word(site);
        case R_ARM_TLS_CALL:
        case R_ARM_THM_TLS_CALL: return adapt_descriptor_call(site);
        case R_ARM_TLS_DESCSEQ:
        case R_ARM_THM_TLS_DESCSEQ16:
        case R_ARM_THM_TLS_DESCSEQ32:
            if (site.can_relax_tls())
                site.refuse("a TLS descriptor that is called inline works only in a shared library",
                            "call it with `bl symbol(tlscall)`");
            return;
        default:
            if (site.out)
                adapt_branch(site);
        }
    }

    void write_plt_header(uint8_t* out, uint64_t plt, uint64_t got_plt) const override {
        put_words(out, {0xe52de004}); // push {lr}
        write_jump_through(out + 4, 14, plt + 4, got_plt + 8);
    }

    void write_stub(uint8_t* out, const linker::PltEntry& entry) const override {
        write_jump_through(out, 12, entry.address, entry.slot);
    }

    uint64_t entry_address(const Symbol& symbol) const override {
        return symbol.address() | is_thumb(symbol, 0).value_or(false);
    }

private:
    // A function's address says which it is. For a plain label, the mapping symbol before it does.
    std::optional<bool> is_thumb(const Symbol& symbol, int64_t offset) const {
        if (link.is_called_through_table(symbol))
            return false;
        if (symbol.type == SymbolType::function && (symbol.section || !features_.is_thumb_only))
            return symbol.address() & 1;
        char letter = symbol.section ? marks_.at(*symbol.section, symbol.value + offset) : 0;
        if (letter == 'a' || letter == 't')
            return letter == 't';
        return symbol.address() & 1 ? std::optional(true) : std::nullopt;
    }

    Crossing crossing_of(const Site& site) const {
        uint32_t type = site.type(), word = site.code(0, 4);
        bool from_thumb = type != R_ARM_CALL && type != R_ARM_JUMP24 && type != R_ARM_PC24 && type != R_ARM_PLT32;
        bool exchanges = from_thumb ? type == R_ARM_THM_CALL && !(word & thumb_keeps_state) : word >> 28 == 0xf;
        bool is_call = type == R_ARM_THM_CALL || (!from_thumb && (exchanges || (word & 0xff000000) == arm_call));
        int lead = from_thumb ? 4 : 8;
        int64_t reach = type == R_ARM_THM_CALL && !features_.has_long_bl ? 1 << 22 : -site.kind->range.low;
        return {from_thumb, is_thumb(*site.symbol, site.addend + lead).value_or(from_thumb != exchanges),
                is_call && (features_.has_blx || exchanges), lead, reach};
    }

    std::optional<linker::VeneerRequest> choose_veneer(const Site& site) const {
        if ((site.type() == R_ARM_TLS_CALL || site.type() == R_ARM_THM_TLS_CALL) && !site.can_relax_tls())
            return linker::VeneerRequest{site.type() == R_ARM_TLS_CALL ? &descriptor_call : &thumb_descriptor_call, 0,
                                         0, 1 << 22};
        if (site.formula.referent != Referent::plt_entry || site.calls_nothing())
            return std::nullopt;
        Crossing crossing = crossing_of(site);
        int64_t distance = site.compute();
        if ((crossing.from_thumb == crossing.to_thumb || crossing.is_call) && distance >= -crossing.reach &&
            distance < crossing.reach - 4)
            return std::nullopt;
        const VeneerForm* form = crossing.from_thumb ? (features_.has_movw ? &thumb2_exchange : &thumb1_exchange)
                                                     : (crossing.to_thumb ? &arm_exchange : &arm_jump);
        return linker::VeneerRequest{form, site.addend + crossing.lead, crossing.to_thumb, crossing.reach};
    }

    void adapt_branch(Site& site) const {
        Crossing crossing = crossing_of(site);
        if (site.calls_nothing())
            return site.replace(crossing.from_thumb ? thumb_no_op_pair : arm_no_op, site.width);
        if (features_.is_thumb_only && crossing.from_thumb && !crossing.to_thumb)
            return site.refuse(
                fmt::format("{} goes to ARM code, which an M-profile processor cannot run", site.describe()));
        const InputSection* veneer = veneers_.of(site);
        bool exchanges = !veneer && crossing.from_thumb != crossing.to_thumb;
        if (exchanges && !crossing.is_call)
            return site.refuse(
                fmt::format("{} must change between ARM and Thumb, which this branch cannot do", site.describe()));
        if (exchanges && crossing.from_thumb)
            site.formula.origin = Origin::place_word;
        int64_t distance = veneer ? int32_t(veneer->address - site.place() - crossing.lead)
                                  : site.compute() & ~int64_t{crossing.to_thumb};
        if (exchanges && crossing.from_thumb && distance % 4)
            return site.refuse(fmt::format("{} goes to ARM code that is not aligned to 4 bytes", site.describe()));

        uint32_t word = site.code(0, 4);
        if (site.type() == R_ARM_THM_CALL)
            site.patch(0, exchanges ? word & ~thumb_keeps_state : word | thumb_keeps_state, 4);
        else if (crossing.is_call) // `blx` holds bit 1 of the distance apart from the rest.
            site.patch(0, exchanges ? arm_exchanging_call | (distance & 2) << 23 : arm_call, 4);
        site.result = exchanges ? distance & ~int64_t{3} : distance;
    }

    // The addend is the distance from the call, plus 1 in Thumb code.
    static void adapt_descriptor_word(Site& site) {
        bool in_thumb = site.addend & 1;
        if (site.has_known_tls_offset()) {
            site.become(R_ARM_TLS_LE32);
            site.addend = 0;
        } else if (site.can_relax_tls()) {
            site.become(R_ARM_TLS_IE32);
            site.addend -= in_thumb ? 5 : 8;
        } else {
            site.addend -= in_thumb ? 6 : 4;
        }
    }

    void adapt_descriptor_call(Site& site) const {
        bool in_thumb = site.type() == R_ARM_THM_TLS_CALL;
        if (site.has_known_tls_offset()) {
            site.replace(in_thumb ? thumb_no_op_pair : arm_no_op, 4);
        } else if (site.can_relax_tls()) {
            site.replace(in_thumb ? 0x68004478 : 0xe79f0000, 4); // ldr r0, [pc, r0]
        } else if (const InputSection* veneer = veneers_.of(site)) {
            site.patch(0, in_thumb ? 0xf800f000 : arm_call, 4);
            site.become(in_thumb ? R_ARM_THM_CALL : R_ARM_CALL);
            site.result = int32_t(veneer->address - site.place() - (in_thumb ? 4 : 8));
        } else if (site.out) {
            site.refuse(fmt::format("{} has no room for a veneer within reach", site.describe()));
        }
    }

    LinkFeatures features_;
    linker::Veneers veneers_;
    linker::MappingSymbols marks_;
};

} // namespace

std::unique_ptr<linker::LinkTarget> make_link_target(Link& link) { return std::make_unique<ArmLinkTarget>(link); }

} // namespace tenon::arm
