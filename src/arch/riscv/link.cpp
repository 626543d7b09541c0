// Linking for RISC-V: the PLT, and the relocations that come in pairs. link_relax.cpp shortens the code.
#include "arch/riscv/link.h"

#include "arch/riscv/relocations.h"
#include "arch/targets.h"

namespace tenon::riscv {
namespace {

using linker::Link;
using linker::put_words;
using linker::Site;

constexpr uint32_t no_op_word = 0x00000013, auipc_to_lui = 0x20;

bool starts_pair(uint32_t type) {
    return type == R_RISCV_PCREL_HI20 || type == R_RISCV_GOT_HI20 || type == R_RISCV_TLS_GOT_HI20 ||
           type == R_RISCV_TLS_GD_HI20 || type == r_tlsdesc_hi20;
}

// The low half of a PC-relative pair names the label of the upper half, which names the symbol.
std::optional<Site> upper_half_of(const Site& low) {
    const linker::InputSection* section = low.symbol->section;
    uint64_t offset = low.symbol->value + (low.symbol->type == SymbolType::section ? low.addend : 0);
    if (!section || !section->live)
        return std::nullopt;
    std::span<const Object::Relocation> all = section->relocations();
    for (size_t i = first_relocation_at(*section, offset); i < all.size() && all[i].offset == offset; ++i)
        if (starts_pair(all[i].type))
            return Site(low.link, *section, i, nullptr, section->address_at(offset) - (section->address + offset));
    return std::nullopt;
}

// Where a small address is too far from the code for a distance, `auipc` becomes `lui`.
void make_absolute_if_far(Site& site) {
    auto fits = [](int64_t value) { return fits_signed(wrapping_add(value, 0x800), 32); };
    if (site.link.word_size == 4 || site.link.is_position_independent() || site.symbol->is_discarded())
        return;
    if (int64_t distance = site.compute(); !fits(distance) && fits(wrapping_add(distance, site.place()))) {
        site.patch(0, site.code(0, 1) | auipc_to_lui, 1);
        site.formula.origin = Origin::zero;
    }
}

// The `jalr` of a call to a weak name that nothing defines counts from `zero`, wherever the code is.
void call_address_zero(Site& site) {
    site.patch(4, site.code(4, 4) & ~(0x1f << 15), 4);
    site.result = 0;
}

// A PLT entry overwrites registers that the author of a plain jump may count on, so only a `call` asks for one.
void check_jump(Site& site) {
    if (site.link.is_shared() && site.symbol->preemptible && !site.link.options.no_ceremony) {
        if (!site.out)
            site.drop();
        else if (!site.link.is_called_through_table(*site.symbol))
            site.refuse(
                fmt::format("{} cannot be used in a shared library, since another module may replace the symbol",
                            site.describe()),
                "use `call` or `tail`, or make the symbol local or hidden");
    } else if (site.out && site.type() == R_RISCV_JAL && site.calls_nothing() && !fits_signed(site.compute(), 21)) {
        site.result = 4;
    }
}

// As in GNU ld's script: `gp` reaches all of the small data, and as much else as it can.
constexpr std::string_view global_pointer_symbols = R"(
  __DATA_BEGIN__ = ADDR(.data); __SDATA_BEGIN__ = ADDR(.sdata); __BSS_END__ = .;
  __global_pointer$ = MIN(ABSOLUTE(__SDATA_BEGIN__) + 0x800,
                          MAX(ABSOLUTE(__DATA_BEGIN__) + 0x800, ABSOLUTE(__BSS_END__) - 0x800));)";

class RiscvLinkTarget final : public linker::LinkTarget {
public:
    explicit RiscvLinkTarget(Link& link) : LinkTarget(link), relaxer_(link), is_64_(link.word_size == 8) {
        static constexpr uint32_t adapted[] = {
            R_RISCV_CALL,       R_RISCV_CALL_PLT,     R_RISCV_JAL,          R_RISCV_ALIGN,        R_RISCV_HI20,
            R_RISCV_LO12_I,     R_RISCV_LO12_S,       R_RISCV_PCREL_HI20,   R_RISCV_PCREL_LO12_I, R_RISCV_PCREL_LO12_S,
            R_RISCV_TPREL_HI20, R_RISCV_TPREL_LO12_I, R_RISCV_TPREL_LO12_S, R_RISCV_TPREL_ADD,    R_RISCV_SET6,
            R_RISCV_SET8,       R_RISCV_SET16,        R_RISCV_SET32,        r_set_uleb128,        r_sub_uleb128,
            r_tlsdesc_hi20,     r_tlsdesc_load_lo12,  r_tlsdesc_add_lo12,   r_tlsdesc_call,       R_RISCV_GOT_HI20,
            R_RISCV_RVC_JUMP};
        // addi sp, a1, -word; li a0, 0; tail entry
        static constexpr uint8_t adapters[2][16] = {
            {0x13, 0x81, 0xc5, 0xff, 0x13, 5, 0, 0, 0x17, 3, 0, 0, 0x67, 0, 3, 0},
            {0x13, 0x81, 0x85, 0xff, 0x13, 5, 0, 0, 0x17, 3, 0, 0, 0x67, 0, 3, 0}};
        auto sized = [&](uint32_t narrow, uint32_t wide) { return is_64_ ? wide : narrow; };
        traits = {.adapted_types = adapted,
                  .dynamic = {sized(R_RISCV_32, R_RISCV_64), R_RISCV_RELATIVE, sized(R_RISCV_32, R_RISCV_64),
                              R_RISCV_JUMP_SLOT, R_RISCV_COPY, R_RISCV_IRELATIVE,
                              sized(R_RISCV_TLS_DTPMOD32, R_RISCV_TLS_DTPMOD64),
                              sized(R_RISCV_TLS_DTPREL32, R_RISCV_TLS_DTPREL64),
                              sized(R_RISCV_TLS_TPREL32, R_RISCV_TLS_TPREL64), r_tlsdesc},
                  .plt_header_size = 32,
                  .plt_entry_size = 16,
                  .stub_size = 16,
                  .got_header = 1,
                  .got_plt_header = 2,
                  .got_brings_got_plt = true,
                  .got_plt_mark = -1,
                  .settles_weak_pointers = true,
                  .tolerates_two_addresses = true,
                  .variant_call_bit = 0x80,
                  .variant_call_tag = 0x70000001,
                  .dtp_bias = 0x800,
                  .script_at_end = link.is_shared() ? "" : global_pointer_symbols,
                  .attributes_with_segment = SectionKind{SHT_RISCV_ATTRIBUTES},
                  .entry_adapter = {adapters[is_64_], {8, R_RISCV_CALL_PLT, 1}}};
    }

    void prepare() override {
        merge_link_attributes(link);
        if (!link.is_relocatable())
            relaxer_.prepare();
        // The loader sets `gp` from this before it runs any of the program's ifunc resolvers.
        if (!link.is_position_independent())
            if (linker::Symbol* pointer = link.symbols.find("__global_pointer$"))
                pointer->in_shared_library = true;
    }

    bool adjust_layout(unsigned pass) override { return relaxer_.relax(pass); }
    void before_placing(linker::InputSection& section) override { relaxer_.before_placing(section); }

    void adapt(Site& site) const override {
        switch (site.type()) {
        case r_set_uleb128:
        case r_sub_uleb128: check_number_ends(site); [[fallthrough]];
        case R_RISCV_SET6:
        case R_RISCV_SET8:
        case R_RISCV_SET16:
        case R_RISCV_SET32: site.is_difference = true; return;
        case R_RISCV_JAL:
        case R_RISCV_RVC_JUMP: return check_jump(site);
        case r_tlsdesc_hi20:
            if (site.has_known_tls_offset())
                site.replace(no_op_word, 4);
            return;
        case R_RISCV_PCREL_LO12_I:
        case R_RISCV_PCREL_LO12_S:
        case r_tlsdesc_load_lo12:
        case r_tlsdesc_add_lo12:
        case r_tlsdesc_call: return site.out ? adapt_low_half(site) : site.drop();
        default:
            if (!site.out || relaxer_.forms.rewrite(site))
                return;
            if (site.formula.referent == Referent::plt_entry && site.calls_nothing() && !site.symbol->used_strongly)
                call_address_zero(site);
            else if (site.formula.referent != Referent::plt_entry && site.formula.origin == Origin::place)
                make_absolute_if_far(site);
        }
    }

    void write_plt_header(uint8_t* out, uint64_t plt, uint64_t got_plt) const override {
        // The entry left its return address in t1, from which this works out the slot's number.
        put_words(out, {
                           0x00000397,                                   // auipc t2, %pcrel_hi(.got.plt)
                           0x41c30333,                                   // sub t1, t1, t3
                           word_load(0x00038e03),                        // l[wd] t3, %pcrel_lo(t2)
                           0xfd430313,                                   // addi t1, t1, -44
                           0x00038293,                                   // addi t0, t2, %pcrel_lo
                           is_64_ ? 0x00135313u : 0x00235313,            // srli t1, t1, 1 or 2
                           word_load(0x00028283 | link.word_size << 20), // l[wd] t0, word(t0)
                           0x000e0067,                                   // jr t3
                       });
        insert(link, R_RISCV_PCREL_HI20, out, got_plt - plt);
        insert(link, R_RISCV_LO12_I, out + 8, got_plt - plt);
        insert(link, R_RISCV_LO12_I, out + 16, got_plt - plt);
    }

    void write_stub(uint8_t* out, const linker::PltEntry& entry) const override {
        put_words(out, {0x00000e17, word_load(0x000e0e03), 0x000e0367, no_op_word}); // auipc t3; l[wd] t3; jalr t1, t3
        insert(link, R_RISCV_CALL, out, entry.slot - entry.address);
    }

private:
    uint32_t word_load(uint32_t load) const { return load | (is_64_ ? 3 : 2) << 12; }

    // A LEB128 field is as long as its bytes say.
    static void check_number_ends(const Site& site) {
        uint64_t at = site.offset + site.shift;
        while (site.out && at < site.section.size && site.out[at] & 0x80)
            ++at;
        if (at >= site.section.size && site.out)
            fail_relocation(site.link, site.section, site.index);
    }

    void adapt_low_half(Site& site) const {
        std::optional<Site> high = upper_half_of(site);
        if (!high)
            return site.refuse(
                fmt::format("{} does not name an instruction with `%pcrel_hi` or the like", site.describe()));
        site.addend = site.symbol->type == SymbolType::section ? 0 : site.addend;
        if (high->type() == r_tlsdesc_hi20 && high->has_known_tls_offset())
            return use_known_offset(site, *high);
        if (relaxer_.forms.rewrite_low_half(site, *high))
            return;
        if (high->type() == R_RISCV_PCREL_HI20 || high->type() == R_RISCV_GOT_HI20)
            make_absolute_if_far(*high);
        int64_t upper = high->symbol->is_discarded() ? 0 : high->compute();
        site.result = wrapping_add(upper, site.addend);
        if ((wrapping_add(upper, 0x800) ^ wrapping_add(*site.result, 0x800)) >> 12)
            site.refuse(fmt::format("the addend of {} carries into the upper half", site.describe()));
    }

    // The four instructions of a descriptor's call become two no-ops, `lui a0` and `addi a0`.
    static void use_known_offset(Site& site, Site& high) {
        high.become(R_RISCV_TPREL_HI20);
        site.result = high.compute();
        uint32_t type = site.type();
        site.patch(0, type == r_tlsdesc_add_lo12 ? 0x00000537 : type == r_tlsdesc_call ? 0x00050513 : no_op_word, 4);
        site.become(type == r_tlsdesc_add_lo12 ? R_RISCV_TPREL_HI20
                    : type == r_tlsdesc_call   ? R_RISCV_TPREL_LO12_I
                                               : R_RISCV_NONE);
    }

    LinkRelaxer relaxer_;
    bool is_64_;
};

} // namespace

std::unique_ptr<linker::LinkTarget> make_link_target(Link& link) { return std::make_unique<RiscvLinkTarget>(link); }

} // namespace tenon::riscv
