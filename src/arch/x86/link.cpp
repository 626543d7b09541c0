// Linking for x86_64 and i386. Compilers emit fixed sequences for thread-local variables and loads from the GOT, so
// that the linker can swap in a shorter way of the same length once it knows where the symbol is.
#include "arch/targets.h"
#include "arch/x86/link_operand.h"
#include "arch/x86/link_plt.h"
#include "arch/x86/modifiers.h"

namespace tenon::x86 {
namespace {

using linker::Link;
using linker::Site;
using linker::Symbol;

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

// Whether the linker knows what the symbol's GOT entry would hold: a place in the output, or a number. A number that
// the script gives is known too late, and loaders read the entry of `_DYNAMIC` to learn where they were linked.
bool may_bypass_got(const Site& site) {
    constexpr uint64_t large_section = 0x10000000;
    const Symbol& symbol = *site.symbol;
    if (symbol.preemptible || symbol.type == SymbolType::indirect_function)
        return false;
    if (symbol.section)
        return !symbol.section->has(large_section) && symbol.section != site.link.tables.dynamic;
    return !symbol.set_by_script || site.link.word_size == 4;
}

// A distance to a number changes when the output moves, and so does a place in the output.
bool has_fixed_distance(const Site& site) { return site.symbol->section || !site.link.is_position_independent(); }
bool has_fixed_value(const Site& site) { return !site.symbol->section || !site.link.is_position_independent(); }

// The gap is filled with as few instructions as the processor allows.
template <size_t count>
void fill_with(const std::string_view (&no_ops)[count], uint8_t* out, uint64_t size) {
    for (uint64_t at = 0; at < size; at += count) {
        std::string_view no_op = no_ops[std::min<uint64_t>(size - at, count) - 1];
        std::copy(no_op.begin(), no_op.end(), out + at);
    }
}

void fill_code_64(uint8_t* out, uint64_t size) {
    static constexpr std::string_view no_ops[] = {{"\x90", 1},
                                                  {"\x66\x90", 2},
                                                  {"\x0f\x1f\0", 3},
                                                  {"\x0f\x1f\x40\0", 4},
                                                  {"\x0f\x1f\x44\0\0", 5},
                                                  {"\x66\x0f\x1f\x44\0\0", 6},
                                                  {"\x0f\x1f\x80\0\0\0\0", 7},
                                                  {"\x0f\x1f\x84\0\0\0\0\0", 8},
                                                  {"\x66\x0f\x1f\x84\0\0\0\0\0", 9},
                                                  {"\x66\x2e\x0f\x1f\x84\0\0\0\0\0", 10}};
    fill_with(no_ops, out, size);
}

void fill_code_32(uint8_t* out, uint64_t size) { fill_with({"\x90", "\x66\x90"}, out, size); }

void refuse_sequence(Site& site) {
    site.refuse(fmt::format("{} is not in one of the instruction sequences that the ABI allows", site.describe()));
}

void drop_descriptor_call(Site& site) {
    if (!site.can_relax_tls())
        return;
    site.patch(0, {0x66, 0x90});
    site.become(R_386_NONE); // It has the same number on x86_64.
}

// Where code gets the thread pointer instead of the module's base, its offsets must count from there too. Those in data
// are for `__tls_get_addr` or a debugger.
bool counts_from_thread_pointer(const Site& site) { return site.can_relax_tls() && site.section.is_code(); }

// A call to a name that may lie elsewhere, or nowhere, is not a use of its address.
bool calls_outside(const Site& site) {
    return (site.symbol->preemptible || site.symbol->is_undefined()) && is_branch(site);
}

class LinkTarget64 final : public PltWriter {
public:
    explicit LinkTarget64(Link& link) : PltWriter(link) {
        static constexpr uint32_t adapted[] = {
            R_X86_64_PC32,     R_X86_64_GOTPCREL,        R_X86_64_GOTPCRELX,    R_X86_64_REX_GOTPCRELX,
            R_X86_64_GOTTPOFF, R_X86_64_TLSGD,           R_X86_64_TLSLD,        R_X86_64_DTPOFF32,
            R_X86_64_DTPOFF64, R_X86_64_GOTPC32_TLSDESC, R_X86_64_TLSDESC_CALL, code_4_gotpcrelx,
            code_5_gotpcrelx,  code_6_gotpcrelx,         code_4_gottpoff,       code_5_gottpoff,
            code_6_gottpoff,   code_4_tlsdesc,           code_5_tlsdesc,        code_6_tlsdesc};
        // lea -8(%rsi), %rsp; xor %edx, %edx; jmp entry
        static constexpr uint8_t adapter[] = {0x48, lea, 0x66, 0xf8, 0x31, 0xd2, direct_jump, 0, 0, 0, 0};
        traits = {.adapted_types = adapted,
                  .image_base = 0x400000,
                  .separate_code = true,
                  .fill_code = fill_code_64,
                  .dynamic = {R_X86_64_64, R_X86_64_RELATIVE, R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT, R_X86_64_COPY,
                              R_X86_64_IRELATIVE, R_X86_64_DTPMOD64, R_X86_64_DTPOFF64, R_X86_64_TPOFF64,
                              R_X86_64_TLSDESC, R_X86_64_PC32, 0, R_X86_64_32},
                  .weak_names_prefer_zero = true,
                  .name_makes_got = false,
                  .tls_below_pointer = true,
                  .entry_adapter = {adapter, {7, R_X86_64_PC32, 1, -4}}};
    }

    void adapt(Site& site) const override {
        switch (site.type()) {
        case R_X86_64_PC32:
            if (calls_outside(site))
                site.become(R_X86_64_PLT32);
            return;
        case R_X86_64_GOTPCREL: return bypass_unmarked_got(site);
        case R_X86_64_GOTPCRELX: return bypass_got(site, 2);
        case R_X86_64_REX_GOTPCRELX: return bypass_got(site, 3);
        case code_4_gotpcrelx: return bypass_got(site, 4);
        case code_5_gotpcrelx: return bypass_got(site, 5);
        case code_6_gotpcrelx: return bypass_got(site, 6);
        case R_X86_64_GOTTPOFF: return relax_initial_exec(site, 3);
        case code_4_gottpoff: return relax_initial_exec(site, 4);
        case code_5_gottpoff: return relax_initial_exec(site, 5);
        case code_6_gottpoff: return relax_initial_exec(site, 6);
        case R_X86_64_GOTPC32_TLSDESC: return relax_descriptor(site, 3);
        case code_4_tlsdesc: return relax_descriptor(site, 4);
        case code_5_tlsdesc: return relax_descriptor(site, 5);
        case code_6_tlsdesc: return relax_descriptor(site, 6);
        case R_X86_64_TLSDESC_CALL: return drop_descriptor_call(site);
        case R_X86_64_TLSGD: return relax_general_dynamic(site);
        case R_X86_64_TLSLD: return relax_local_dynamic(site);
        default:
            if (counts_from_thread_pointer(site))
                site.become(site.type() == R_X86_64_DTPOFF32 ? R_X86_64_TPOFF32 : R_X86_64_TPOFF64);
        }
    }

private:
    // The addend of a field that ends its instruction, since a distance counts from that end.
    static constexpr int64_t at_end = -4;

    // A static PIE makes calls before it has relocated its GOT.
    static bool may_rewrite(const Site& site) {
        return site.addend == at_end && (site.link.options.relax || site.link.options.is_static) &&
               may_bypass_got(site);
    }

    static bool fits_immediate(uint64_t value, bool is_wide) {
        return is_wide ? fits_signed(value, 32) : value <= UINT32_MAX;
    }

    static void become_immediate(Site& site, uint32_t type) {
        site.become(type);
        site.addend -= at_end;
    }

    // This type does not say where the instruction starts, so only the opcode can change.
    static void bypass_unmarked_got(Site& site) {
        if (site.section.is_code() && site.symbol->section && may_rewrite(site) && site.code(-2, 1) == mov_load &&
            has_no_base(site.code(-1, 1))) {
            site.patch(-2, {lea});
            site.become(R_X86_64_PC32);
            check_reach(site);
        }
    }

    static void bypass_got(Site& site, unsigned length) {
        if (!may_rewrite(site))
            return;
        GotInstruction instruction(site, length);
        bool is_wide = instruction.is_wide(), is_number = !site.symbol->section;
        // A place in the output is known only now that it is written. Both forms of `mov` do without an entry.
        bool fits = !(is_number || site.out) || fits_immediate(site.symbol->address(), is_wide);
        if (is_number && !fits)
            return;
        if (instruction.is(mov_load) && !(fits && has_fixed_value(site))) {
            instruction.write_with(lea);
            site.become(R_X86_64_PC32);
        } else if (instruction.has_immediate_form() && has_fixed_value(site)) {
            instruction.write_immediate();
            become_immediate(site, is_wide ? R_X86_64_32S : R_X86_64_32);
        } else if (instruction.is_branch() && has_fixed_distance(site)) {
            site.become(R_X86_64_PC32, instruction.write_direct_branch());
        } else {
            return;
        }
        check_reach(site);
    }

    static void check_reach(Site& site) {
        if (!site.out)
            return;
        if (int64_t result = site.compute(); result < site.kind->range.low || result > site.kind->range.high)
            site.refuse(fmt::format("{} cannot do without its GOT entry: {}", site.describe(),
                                    site.kind->explain_misfit(result)),
                        "link with `--no-relax`");
        else
            site.result = result;
    }

    static void relax_initial_exec(Site& site, unsigned length) {
        GotInstruction instruction(site, length);
        bool is_standard = instruction.is_wide() && has_no_base(instruction.modrm()) &&
                           (instruction.is(mov_load) || instruction.is_addition());
        if (!site.has_known_tls_offset() || !site.section.is_code())
            return is_standard ? site.move_addend_to_entry(at_end) : void();
        if (!is_standard)
            return refuse_sequence(site);
        instruction.is_addition() ? instruction.write_addition() : instruction.write_immediate();
        become_immediate(site, R_X86_64_TPOFF32);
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
            return site.move_addend_to_entry(at_end);
        int start = is_far ? -3 : -4;
        load_thread_pointer(site, start);
        if (is_far)
            site.patch(13, {0x66, 0x0f, 0x1f, 0x44, 0, 0});
        site.skips_next = true;
        if (site.has_known_tls_offset()) {
            site.patch(start + 9, {0x48, lea, 0x80}); // lea offset(%rax), %rax
            site.become(R_X86_64_TPOFF32, start + 12);
            site.addend -= at_end;
        } else {
            site.patch(start + 9, {0x48, add_load, 0x05}); // add slot(%rip), %rax
            site.become(R_X86_64_GOTTPOFF, start + 12);
            site.move_addend_to_entry(at_end);
        }
    }

    static void relax_local_dynamic(Site& site) {
        if (!site.can_relax_tls())
            return;
        if (site.code(-3, 3) != 0x3d8d48)
            return refuse_sequence(site);
        int padding = has_far_call(site) ? 13 : is_followed_at(site, 5) ? 3 : is_followed_at(site, 6) ? 4 : 0;
        if (!padding)
            return refuse_sequence(site);
        site.patch(-3, {0x66, 0x66, 0x66, 0x66});
        if (has_far_call(site))
            site.patch(1, {0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0});
        load_thread_pointer(site, padding - 3);
        site.skips_next = true;
        site.drop();
    }

    static void relax_descriptor(Site& site, unsigned length) {
        if (!site.can_relax_tls())
            return site.move_addend_to_entry(at_end);
        GotInstruction instruction(site, length);
        if (!instruction.is(lea) || !instruction.is_wide() || !has_no_base(instruction.modrm()))
            return refuse_sequence(site);
        instruction.write_with(mov_load);
        if (site.has_known_tls_offset()) {
            instruction.write_immediate();
            return become_immediate(site, R_X86_64_TPOFF32);
        }
        site.become(length == 3 ? uint16_t{R_X86_64_GOTTPOFF} : uint16_t{code_4_gottpoff});
        site.move_addend_to_entry(at_end);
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
        bool is_call = site.type() == R_386_PC32 && calls_outside(site);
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

std::unique_ptr<linker::LinkTarget> make_link_target(Link& link) {
    if (is_64_bit(link.machine()))
        return std::make_unique<LinkTarget64>(link);
    return std::make_unique<LinkTarget32>(link);
}

} // namespace tenon::x86
