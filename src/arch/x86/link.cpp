// Linking for x86_64 and i386. Compilers emit fixed sequences for thread-local variables and loads from the GOT, so
// that the linker can swap in a shorter way of the same length once it knows where the symbol is.
#include "arch/targets.h"
#include "arch/x86/link_plt.h"

namespace tenon::x86 {
namespace {

using linker::Link;
using linker::Site;
using linker::Symbol;

constexpr uint8_t mov_load = 0x8b, add_load = 0x03, sub_load = 0x2b, lea = 0x8d, indirect_group = 0xff;
constexpr uint8_t direct_call = 0xe8, direct_jump = 0xe9;

// Old assemblers, and NASM without `wrt ..plt`, give a call the same type as any other distance.
bool is_branch(const Site& site) {
    uint64_t opcode = site.code(-1, 1);
    return site.section.is_code() &&
           (opcode == direct_call || opcode == direct_jump || ((opcode & 0xf0) == 0x80 && site.code(-2, 1) == 0x0f));
}

bool has_no_base(uint64_t modrm) { return (modrm & 0xc7) == 0x05; }
bool has_base_and_offset(uint64_t modrm) { return (modrm & 0xc0) == 0x80 && (modrm & 7) != 4; }

// The call of `__tls_get_addr` has a relocation of its own, this far on.
bool is_followed_at(const Site& site, uint64_t distance) {
    std::span<const Object::Relocation> all = site.section.relocations();
    return site.index + 1 < all.size() && all[site.index + 1].offset == site.offset + distance;
}

// A static PIE makes calls before it has relocated its GOT.
bool may_bypass_got(const Site& site) {
    constexpr uint64_t large_section = 0x10000000;
    return (site.link.options.relax || site.link.options.is_static) && site.is_at_known_distance() &&
           !site.symbol->section->has(large_section);
}

// `call *slot` and `jmp *slot` become direct, with a harmless byte before them.
bool make_branch_direct(Site& site) {
    uint64_t operation = bits(site.code(-1, 1), 3, 3);
    if (site.code(-2, 1) != indirect_group || (operation != 2 && operation != 4))
        return false;
    operation == 2 ? site.patch(-2, {0x67, direct_call}) : site.patch(-2, {0x90, direct_jump});
    return true;
}

// `mov`, `add` or `sub` from memory becomes the same with an immediate.
bool make_operand_immediate(Site& site) {
    uint8_t opcode = site.code(-2, 1), reg = bits(site.code(-1, 1), 3, 3);
    if (opcode != mov_load && opcode != add_load && opcode != sub_load)
        return false;
    site.patch(-2, {uint8_t(opcode == mov_load ? 0xc7 : 0x81), uint8_t((opcode == sub_load ? 0xe8 : 0xc0) | reg)});
    return true;
}

void refuse_sequence(Site& site) {
    site.refuse(fmt::format("{} is not in one of the instruction sequences that the ABI allows", site.describe()));
}

void drop_descriptor_call(Site& site) {
    if (!site.can_relax_tls())
        return;
    site.patch(0, {0x66, 0x90});
    site.become(R_386_NONE); // It has the same number on x86_64.
}

// Where the module's base becomes the thread pointer, so must the origin of the offsets. Debuggers still want the old.
bool counts_from_thread_pointer(const Site& site) {
    return site.can_relax_tls() && site.section.output->is_allocated();
}

class LinkTarget64 final : public PltWriter {
public:
    explicit LinkTarget64(Link& link) : PltWriter(link) {
        static constexpr uint32_t adapted[] = {R_X86_64_PC32,        R_X86_64_GOTPCRELX, R_X86_64_REX_GOTPCRELX,
                                               R_X86_64_GOTTPOFF,    R_X86_64_TLSGD,     R_X86_64_TLSLD,
                                               R_X86_64_DTPOFF32,    R_X86_64_DTPOFF64,  R_X86_64_GOTPC32_TLSDESC,
                                               R_X86_64_TLSDESC_CALL};
        // lea -8(%rsi), %rsp; xor %edx, %edx; jmp entry
        static constexpr uint8_t adapter[] = {0x48, lea, 0x66, 0xf8, 0x31, 0xd2, direct_jump, 0, 0, 0, 0};
        traits = {.adapted_types = adapted,
                  .image_base = 0x400000,
                  .separate_code = true,
                  .code_fill = 0x90,
                  .dynamic = {R_X86_64_64, R_X86_64_RELATIVE, R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT, R_X86_64_COPY,
                              R_X86_64_IRELATIVE, R_X86_64_DTPMOD64, R_X86_64_DTPOFF64, R_X86_64_TPOFF64,
                              R_X86_64_TLSDESC},
                  .tls_below_pointer = true,
                  .entry_adapter = {adapter, {7, R_X86_64_PC32, 1, -4}}};
    }

    void adapt(Site& site) const override {
        switch (site.type()) {
        case R_X86_64_PC32:
            if (site.symbol->preemptible && is_branch(site))
                site.become(R_X86_64_PLT32);
            return;
        case R_X86_64_GOTPCRELX:
        case R_X86_64_REX_GOTPCRELX: return bypass_got(site);
        case R_X86_64_GOTTPOFF:
            if (site.has_known_tls_offset() && has_wide_rip_operand(site) && make_operand_immediate(site))
                finish_immediate(site);
            return;
        case R_X86_64_TLSGD: return relax_general_dynamic(site);
        case R_X86_64_TLSLD: return relax_local_dynamic(site);
        case R_X86_64_GOTPC32_TLSDESC: return relax_descriptor(site);
        case R_X86_64_TLSDESC_CALL: return drop_descriptor_call(site);
        default:
            if (counts_from_thread_pointer(site))
                site.become(site.type() == R_X86_64_DTPOFF32 ? R_X86_64_TPOFF32 : R_X86_64_TPOFF64);
        }
    }

private:
    static bool has_wide_rip_operand(const Site& site) {
        return (site.code(-3, 1) & ~4) == 0x48 && has_no_base(site.code(-1, 1));
    }

    // The register has moved from ModRM's `reg` to its `rm`, and the value is no longer a distance.
    static void finish_immediate(Site& site) {
        site.patch(-3, {uint8_t(site.code(-3, 1) & 4 ? 0x49 : 0x48)});
        site.become(R_X86_64_TPOFF32);
        site.addend += 4;
    }

    static void bypass_got(Site& site) {
        if (site.addend != -4 || !may_bypass_got(site))
            return;
        if (site.code(-2, 1) == mov_load)
            site.patch(-2, {lea});
        else if (site.type() == R_X86_64_REX_GOTPCRELX || !make_branch_direct(site))
            return;
        site.become(R_X86_64_PC32);
    }

    static void load_thread_pointer(const Site& site, int distance) {
        site.patch(distance, {0x64, 0x48, mov_load, 0x04, 0x25, 0, 0, 0, 0}); // mov %fs:0, %rax
    }

    // In the large code model the call is `movabs`, `add` and `call *%rax`.
    static bool has_far_call(const Site& site) {
        return site.code(4, 2) == 0xb848 && site.code(17, 2) == 0xd0ff && is_followed_at(site, 6);
    }

    static void relax_general_dynamic(Site& site) {
        bool is_far = has_far_call(site);
        if (!site.can_relax_tls() || site.code(-3, 3) != 0x3d8d48 ||
            !(is_far || (site.code(-4, 1) == 0x66 && is_followed_at(site, 8))))
            return;
        int start = is_far ? -3 : -4;
        load_thread_pointer(site, start);
        if (is_far)
            site.patch(13, {0x66, 0x0f, 0x1f, 0x44, 0, 0});
        site.skips_next = true;
        if (site.has_known_tls_offset()) {
            site.patch(start + 9, {0x48, lea, 0x80}); // lea offset(%rax), %rax
            site.become(R_X86_64_TPOFF32, start + 12);
            site.addend += 4;
        } else {
            site.patch(start + 9, {0x48, add_load, 0x05}); // add slot(%rip), %rax
            site.become(R_X86_64_GOTTPOFF, start + 12);
        }
    }

    static void relax_local_dynamic(Site& site) {
        if (!site.can_relax_tls())
            return;
        if (site.code(-3, 3) != 0x3d8d48)
            return refuse_sequence(site);
        if (has_far_call(site))
            site.patch(6, {0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0, 0x0f, 0x1f, 0x40, 0});
        else if (is_followed_at(site, 5))
            site.patch(6, {0x0f, 0x1f, 0});
        else if (is_followed_at(site, 6))
            site.patch(6, {0x0f, 0x1f, 0x40, 0});
        else
            return refuse_sequence(site);
        load_thread_pointer(site, -3);
        site.skips_next = true;
        site.drop();
    }

    static void relax_descriptor(Site& site) {
        if (!site.can_relax_tls())
            return;
        if (!has_wide_rip_operand(site) || site.code(-2, 1) != lea)
            return refuse_sequence(site);
        if (site.has_known_tls_offset()) {
            site.patch(-2, {0xc7, uint8_t(0xc0 | bits(site.code(-1, 1), 3, 3))});
            return finish_immediate(site);
        }
        site.patch(-2, {mov_load});
        site.become(R_X86_64_GOTTPOFF);
    }
};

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
                  .code_fill = 0x90,
                  .dynamic = {R_386_32, R_386_RELATIVE, R_386_GLOB_DAT, R_386_JMP_SLOT, R_386_COPY, R_386_IRELATIVE,
                              R_386_TLS_DTPMOD32, R_386_TLS_DTPOFF32, R_386_TLS_TPOFF, R_386_TLS_DESC},
                  .tls_below_pointer = true,
                  .entry_adapter = {adapter, {10, R_386_PC32, 1}}};
    }

    void adapt(Site& site) const override {
        switch (site.type()) {
        case R_386_PC32:
        case R_386_GOTOFF:
            if (!site.symbol->preemptible)
                return;
            // The PLT of movable code needs the GOT's address in %ebx, which only a caller that asked for it has set.
            if (reaches_got_by_register() && !site.out && site.section.output->is_allocated())
                site.symbol->need(Symbol::stub);
            if (site.type() == R_386_PC32 && is_branch(site))
                site.become(R_386_PLT32);
            return;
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
    // One type serves both `slot(%ebx)` and the slot's whole address.
    static void use_got(Site& site) {
        uint64_t modrm = site.code(-1, 1);
        bool is_absolute = site.section.is_code() && has_no_base(modrm);
        bool can_bypass = site.type() == R_386_GOT32X && !site.addend && may_bypass_got(site) &&
                          (is_absolute || has_base_and_offset(modrm));
        if (can_bypass && make_branch_direct(site)) {
            site.become(R_386_PC32);
            site.addend = -4;
        } else if (can_bypass && site.code(-2, 1) == mov_load) {
            site.patch(-2, {lea});
            site.become(is_absolute ? R_386_32 : R_386_GOTOFF);
        } else if (is_absolute) {
            site.formula.origin = Origin::zero;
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
                        (is_followed_at(site, 6) || (is_followed_at(site, 5) && site.code(9, 1) == 0x90));
        if (!site.can_relax_tls() || !(has_index || has_base))
            return;
        int start = has_index ? -3 : -2;
        uint8_t got_register = bits(site.code(-1, 1), has_index ? 3 : 0, 3);
        load_thread_pointer(site, start);
        if (site.has_known_tls_offset())
            site.patch(start + 6, {0x81, 0xc0});
        else
            site.patch(start + 6, {add_load, uint8_t(0x80 | got_register)});
        site.become(site.has_known_tls_offset() ? R_386_TLS_LE : R_386_TLS_GOTIE, start + 8);
        site.skips_next = true;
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
        uint64_t modrm = site.code(-1, 1);
        bool is_absolute = site.type() == R_386_TLS_IE, is_negated = site.type() == R_386_TLS_IE_32;
        if (site.has_known_tls_offset() && is_absolute && modrm == 0xa1) {
            site.patch(-1, {0xb8}); // The short `mov` to %eax has no ModRM.
            site.become(R_386_TLS_LE);
        } else if (site.has_known_tls_offset() && (is_absolute ? has_no_base(modrm) : has_base_and_offset(modrm)) &&
                   make_operand_immediate(site)) {
            site.become(is_negated ? R_386_TLS_LE_32 : R_386_TLS_LE);
        } else if (is_negated) {
            site.refuse(fmt::format("{} works only for a variable of the program itself", site.describe()),
                        "use `@gotntpoff`");
        }
    }

    static void relax_descriptor(Site& site) {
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

std::unique_ptr<linker::LinkTarget> make_link_target(Link& link) {
    if (is_64_bit(link.machine()))
        return std::make_unique<LinkTarget64>(link);
    return std::make_unique<LinkTarget32>(link);
}

} // namespace tenon::x86
