// The sequences of x86_64 that the linker rewrites.
#include "arch/x86/link.h"
#include "arch/x86/link_operand.h"
#include "arch/x86/link_plt.h"
#include "arch/x86/modifiers.h"

namespace tenon::x86 {
namespace {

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

    // The script's symbols get their values only with the layout, but most numbers are plain enough to tell now.
    void arrange_sections() override {
        for_each_command(link.script.commands, [&](const linker::Command& command, linker::OutputSection*) {
            if (command.symbol && !command.symbol->section) {
                uint64_t bound = upper_bound_of(*command.value), &known = upper_bounds_[command.symbol->name];
                known = std::max(known, bound);
            }
        });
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

    // Anything that an immediate might not hold.
    static constexpr uint64_t too_large = uint64_t{1} << 31;

    uint64_t upper_bound_of(const linker::Expression& expression) const {
        using enum linker::Expression::Op;
        auto operand = [&](int index) { return upper_bound_of(*expression.operands[index]); };
        switch (expression.op) {
        case number: return std::min(expression.number, too_large);
        case add: return std::min(operand(0) + operand(1), too_large);
        case multiply: return std::min(operand(0) * operand(1), too_large);
        case symbol:
            if (const uint64_t* known = upper_bounds_.find(expression.name))
                return *known;
            [[fallthrough]];
        default: return too_large;
        }
    }

    // The layout may yet turn a script's place into a number, so in the end the lack of an entry is what counts.
    static bool lacks_entry(const Site& site) {
        return site.out && site.link.slots(*site.symbol).got == linker::Slots::none;
    }

    bool may_be_far(const Symbol& symbol) const {
        const uint64_t* bound = symbol.set_by_script ? upper_bounds_.find(symbol.name) : nullptr;
        return bound && *bound == too_large;
    }

    // A static PIE makes calls before it has relocated its GOT.
    bool may_rewrite(const Site& site) const {
        return site.addend == at_end && (site.link.options.relax || site.link.options.is_static) &&
               may_bypass_got(site) && !may_be_far(*site.symbol);
    }

    static bool fits_immediate(uint64_t value, bool is_wide) {
        return is_wide ? fits_signed(value, 32) : value <= UINT32_MAX;
    }

    static void become_immediate(Site& site, uint32_t type) {
        site.become(type);
        site.addend -= at_end;
    }

    // This type does not say where the instruction starts, so only the opcode can change.
    void bypass_unmarked_got(Site& site) const {
        if (site.section.is_code() && (site.symbol->section || lacks_entry(site)) && may_rewrite(site) &&
            site.code(-2, 1) == mov_load && has_no_base(site.code(-1, 1))) {
            site.patch(-2, {lea});
            site.become(R_X86_64_PC32);
            check_reach(site);
        }
    }

    void bypass_got(Site& site, unsigned length) const {
        if (!may_rewrite(site))
            return;
        GotInstruction instruction(site, length);
        bool is_wide = instruction.is_wide(), is_number = !site.symbol->section;
        // A place in the output is known only now that it is written. Both forms of `mov` do without an entry.
        bool fits = !(is_number || site.out) || fits_immediate(site.symbol->address(), is_wide);
        if (is_number && !fits && !lacks_entry(site))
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

    NameMap<uint64_t> upper_bounds_;
};

} // namespace

std::unique_ptr<linker::LinkTarget> make_link_target_64(Link& link) { return std::make_unique<LinkTarget64>(link); }

} // namespace tenon::x86
