// The sequences of i386 that the linker rewrites.
#include "arch/x86/link.h"
#include "arch/x86/link_operand.h"
#include "arch/x86/link_plt.h"

namespace tenon::x86 {
namespace {

void fill_code_32(uint8_t* out, uint64_t size) {
    static constexpr std::string_view no_ops[] = {"\x90", "\x66\x90"};
    fill_with(no_ops, out, size);
}

class LinkTarget32 final : public PltWriter {
public:
    explicit LinkTarget32(Link& link) : PltWriter(link) {
        static constexpr uint32_t adapted[] = {
            R_386_PC32,       R_386_GOTOFF, R_386_GOT32,     R_386_GOT32X,    R_386_TLS_GD,      R_386_TLS_LDM,
            R_386_TLS_LDO_32, R_386_TLS_IE, R_386_TLS_GOTIE, R_386_TLS_IE_32, R_386_TLS_GOTDESC, R_386_TLS_DESC_CALL};
        // mov 8(%esp), %eax; lea -4(%eax), %esp; xor %edx, %edx; jmp entry
        static constexpr uint8_t adapter[] = {mov_load, 0x44, 0x24,        0x08, lea,  0x60, 0xfc,
                                              0x31,     0xd2, direct_jump, 0xfc, 0xff, 0xff, 0xff};
        traits = {.adapted_types = adapted,
                  .image_base = 0x8048000,
                  .separate_code = true,
                  .fill_code = fill_code_32,
                  .dynamic = {R_386_32, R_386_RELATIVE, R_386_GLOB_DAT, R_386_JMP_SLOT, R_386_COPY, R_386_IRELATIVE,
                              R_386_TLS_DTPMOD32, R_386_TLS_DTPOFF32, R_386_TLS_TPOFF, R_386_TLS_DESC, R_386_PC32,
                              R_386_TLS_TPOFF32},
                  .weak_names_prefer_zero = true,
                  .name_makes_got = false,
                  .tls_below_pointer = true,
                  .entry_adapter = {adapter, {10, R_386_PC32, 1}}};
    }

    void adapt(Site& site) const override {
        switch (site.type()) {
        case R_386_PC32:
        case R_386_GOTOFF: return adapt_distance(site);
        case R_386_GOT32:
        case R_386_GOT32X: return use_got(site);
        case R_386_TLS_GD: return relax_general_dynamic(site);
        case R_386_TLS_LDM: return relax_local_dynamic(site);
        case R_386_TLS_LDO_32:
            if (counts_from_thread_pointer(site))
                site.become(R_386_TLS_LE);
            return;
        case R_386_TLS_GOTDESC: return relax_descriptor(site);
        case R_386_TLS_DESC_CALL: return drop_descriptor_call(site);
        default: return relax_initial_exec(site);
        }
    }

private:
    void adapt_distance(Site& site) const {
        Symbol& symbol = *site.symbol;
        if (!symbol.preemptible && !symbol.is_undefined())
            return;
        // Where the loader is welcome to write to code, it can patch a call as well as any other distance.
        bool is_for_loader = link.options.text_relocations == true && reaches_got_by_register() && symbol.preemptible &&
                             (link.is_shared() || symbol.is_undefined());
        bool is_call = site.type() == R_386_PC32 && !is_for_loader && calls_outside(site);
        // The PLT of movable code needs the GOT's address in %ebx, which only a caller that asked for it has set.
        if (reaches_got_by_register() && symbol.preemptible && !site.out && site.section.output->is_allocated() &&
            (is_call || (symbol.kind == Symbol::Kind::shared && !link.is_shared())))
            symbol.need(Symbol::stub);
        if (is_call)
            site.become(R_386_PLT32);
        else if (site.type() == R_386_GOTOFF && symbol.is_absent() && link.options.kind == LinkKind::pie)
            load_null(site);
    }

    // No offset from a GOT that moves leads to zero.
    static void load_null(Site& site) {
        GotInstruction instruction(site, 2);
        if (!site.section.is_code() || !instruction.is(lea) || !has_base_and_offset(instruction.modrm()))
            return;
        instruction.write_with(mov_load);
        instruction.write_immediate();
        site.replace(site.addend, 4);
    }

    // One type serves both `slot(%ebx)` and the slot's whole address.
    static void use_got(Site& site) {
        GotInstruction instruction(site, 2);
        bool is_absolute = site.section.is_code() && has_no_base(instruction.modrm());
        if (is_absolute)
            site.formula.origin = Origin::zero;
        if (is_absolute && site.link.is_position_independent())
            return site.refuse(fmt::format("{} needs a base register in an output that can move", site.describe()),
                               "load the GOT's address into a register, and write `name@GOT(%ebx)`");
        if (site.type() != R_386_GOT32X || site.addend || !may_bypass_got(site) ||
            !(is_absolute || has_base_and_offset(instruction.modrm())))
            return;
        if (instruction.is_branch() && has_fixed_distance(site)) {
            site.become(R_386_PC32, instruction.write_direct_branch());
            site.addend = -4;
        } else if (instruction.has_immediate_form() && has_fixed_value(site)) {
            instruction.write_immediate();
            site.become(R_386_32);
        } else if (instruction.is(mov_load)) {
            instruction.write_with(lea);
            site.become(R_386_GOTOFF);
        }
    }

    static void load_thread_pointer(const Site& site, int distance) {
        site.patch(distance, {0x65, 0xa1, 0, 0, 0, 0}); // mov %gs:0, %eax
    }

    // All three forms take twelve bytes: with an index and a direct call, with a `nop` after it, or with an indirect
    // call.
    static void relax_general_dynamic(Site& site) {
        bool has_index = site.code(-3, 2) == 0x048d && is_followed_at(site, 5);
        bool has_base = site.code(-2, 1) == lea &&
                        (has_call_through_got(site) || (is_followed_at(site, 5) && site.code(9, 1) == 0x90));
        if (!site.can_relax_tls() || !(has_index || has_base))
            return site.move_addend_to_entry();
        int start = has_index ? -3 : -2;
        uint8_t got_register = bits(site.code(-1, 1), has_index ? 3 : 0, 3);
        load_thread_pointer(site, start);
        site.skips_next = true;
        if (site.has_known_tls_offset()) {
            site.patch(start + 6, {0x81, 0xe8}); // sub $offset, %eax
            site.become(R_386_TLS_LE_32, start + 8);
        } else {
            site.patch(start + 6, {add_load, uint8_t(0x80 | got_register)});
            site.become(R_386_TLS_GOTIE, start + 8);
            site.move_addend_to_entry();
        }
    }

    // It counts from the same register as the `lea` before it, unless an earlier link has made it direct.
    static bool has_call_through_got(const Site& site) {
        return is_followed_at(site, 6) &&
               (site.code(5, 1) == direct_call || !((site.code(5, 1) ^ site.code(-1, 1)) & 7));
    }

    static void relax_local_dynamic(Site& site) {
        if (!site.can_relax_tls())
            return;
        if (site.code(-2, 1) != lea || !(is_followed_at(site, 5) || is_followed_at(site, 6)))
            return refuse_sequence(site);
        load_thread_pointer(site, -2);
        is_followed_at(site, 5) ? site.patch(4, {0x90, lea, 0x74, 0x26, 0}) : site.patch(4, {lea, 0xb6, 0, 0, 0, 0});
        site.skips_next = true;
        site.drop();
    }

    static void relax_initial_exec(Site& site) {
        constexpr uint8_t load_eax = 0xa1, set_eax = 0xb8; // These have no ModRM.
        GotInstruction instruction(site, 2);
        bool is_absolute = site.type() == R_386_TLS_IE, is_negated = site.type() == R_386_TLS_IE_32;
        if (!site.has_known_tls_offset() || !site.section.is_code()) {
            site.negates_entry = is_negated;
            return site.move_addend_to_entry();
        }
        if (is_absolute && instruction.modrm() == load_eax)
            site.patch(-1, {set_eax});
        else if ((is_absolute ? has_no_base : has_base_and_offset)(instruction.modrm()) &&
                 (instruction.is(mov_load) || instruction.is(add_load) || instruction.is(sub_load)))
            instruction.write_immediate();
        else
            return refuse_sequence(site);
        site.become(is_negated ? R_386_TLS_LE_32 : R_386_TLS_LE);
    }

    static void relax_descriptor(Site& site) {
        if (!site.has_known_tls_offset())
            site.move_addend_to_entry();
        if (!site.can_relax_tls())
            return;
        uint64_t modrm = site.code(-1, 1);
        if (site.code(-2, 1) != lea || !has_base_and_offset(modrm))
            return refuse_sequence(site);
        site.has_known_tls_offset() ? site.patch(-1, {uint8_t((modrm & 0x38) | 0x05)}) : site.patch(-2, {mov_load});
        site.become(site.has_known_tls_offset() ? R_386_TLS_LE : R_386_TLS_GOTIE);
    }
};

} // namespace

std::unique_ptr<linker::LinkTarget> make_link_target_32(Link& link) { return std::make_unique<LinkTarget32>(link); }

} // namespace tenon::x86
