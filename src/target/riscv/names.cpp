#include "target/riscv/names.h"

#include "support/format.h"
#include "support/name_table.h"

#include <span>

namespace tenon::riscv {
namespace {

// The integer registers, then the floating-point ones, then a second name for s0.
constexpr std::string_view abi_names[] = {
    "zero", "ra",  "sp",  "gp",  "tp",  "t0",  "t1",   "t2",   "s0",  "s1",  "a0",   "a1",   "a2",
    "a3",   "a4",  "a5",  "a6",  "a7",  "s2",  "s3",   "s4",   "s5",  "s6",  "s7",   "s8",   "s9",
    "s10",  "s11", "t3",  "t4",  "t5",  "t6",  "ft0",  "ft1",  "ft2", "ft3", "ft4",  "ft5",  "ft6",
    "ft7",  "fs0", "fs1", "fa0", "fa1", "fa2", "fa3",  "fa4",  "fa5", "fa6", "fa7",  "fs2",  "fs3",
    "fs4",  "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11", "ft8", "ft9", "ft10", "ft11", "fp"};
constexpr NameTable abi_table(abi_names);

constexpr std::string_view modifier_names[] = {
    "",         "hi",       "lo",        "pcrel_hi",        "pcrel_lo",       "got_pcrel_hi",
    "tprel_hi", "tprel_lo", "tprel_add", "tls_ie_pcrel_hi", "tls_gd_pcrel_hi"};
constexpr NameTable modifier_table(modifier_names);

struct NamedNumber {
    std::string_view name;
    uint16_t number;
};

constexpr NamedNumber rounding_modes[] = {{"rne", 0}, {"rtz", 1}, {"rdn", 2}, {"rup", 3}, {"rmm", 4}, {"dyn", 7}};
constexpr NamedNumber element_widths[] = {{"e8", e8}, {"e16", e16}, {"e32", e32}, {"e64", e64}};
constexpr NamedNumber group_sizes[] = {{"m1", m1},   {"m2", m2},   {"m4", m4},  {"m8", m8},
                                       {"mf8", mf8}, {"mf4", mf4}, {"mf2", mf2}};
constexpr NamedNumber vector_policies[] = {{"tu", 0}, {"ta", ta}, {"mu", 0}, {"ma", ma}};

// clang-format off
constexpr NamedNumber csrs[] = {
    // User level.
    {"ustatus", 0x000}, {"fflags", 0x001}, {"frm", 0x002}, {"fcsr", 0x003}, {"uie", 0x004}, {"utvec", 0x005},
    {"vstart", 0x008}, {"vxsat", 0x009}, {"vxrm", 0x00a}, {"vcsr", 0x00f}, {"seed", 0x015},
    {"uscratch", 0x040}, {"uepc", 0x041}, {"ucause", 0x042}, {"utval", 0x043}, {"uip", 0x044},
    {"cycle", 0xc00}, {"time", 0xc01}, {"instret", 0xc02}, {"vl", 0xc20}, {"vtype", 0xc21}, {"vlenb", 0xc22},
    {"cycleh", 0xc80}, {"timeh", 0xc81}, {"instreth", 0xc82},
    // Supervisor level.
    {"sstatus", 0x100}, {"sedeleg", 0x102}, {"sideleg", 0x103}, {"sie", 0x104}, {"stvec", 0x105},
    {"scounteren", 0x106}, {"senvcfg", 0x10a}, {"sieh", 0x114}, {"sscratch", 0x140}, {"sepc", 0x141},
    {"scause", 0x142}, {"stval", 0x143}, {"sip", 0x144}, {"stimecmp", 0x14d}, {"siselect", 0x150}, {"sireg", 0x151},
    {"siph", 0x154}, {"stopei", 0x15c}, {"stimecmph", 0x15d}, {"satp", 0x180}, {"scontext", 0x5a8},
    {"scountovf", 0xda0}, {"stopi", 0xdb0},
    // The hypervisor and its guest.
    {"vsstatus", 0x200}, {"vsie", 0x204}, {"vstvec", 0x205}, {"vsieh", 0x214}, {"vsscratch", 0x240}, {"vsepc", 0x241},
    {"vscause", 0x242}, {"vstval", 0x243}, {"vsip", 0x244}, {"vstimecmp", 0x24d}, {"vsiselect", 0x250},
    {"vsireg", 0x251}, {"vsiph", 0x254}, {"vstopei", 0x25c}, {"vstimecmph", 0x25d}, {"vsatp", 0x280},
    {"hstatus", 0x600}, {"hedeleg", 0x602}, {"hideleg", 0x603}, {"hie", 0x604}, {"htimedelta", 0x605},
    {"hcounteren", 0x606}, {"hgeie", 0x607}, {"hvien", 0x608}, {"hvictl", 0x609}, {"henvcfg", 0x60a},
    {"hidelegh", 0x613}, {"htimedeltah", 0x615}, {"hvienh", 0x618}, {"henvcfgh", 0x61a}, {"htval", 0x643},
    {"hip", 0x644}, {"hvip", 0x645}, {"htinst", 0x64a}, {"hviph", 0x655}, {"hgatp", 0x680}, {"hcontext", 0x6a8},
    {"hgeip", 0xe12}, {"vstopi", 0xeb0},
    // Machine level.
    {"mstatus", 0x300}, {"misa", 0x301}, {"medeleg", 0x302}, {"mideleg", 0x303}, {"mie", 0x304}, {"mtvec", 0x305},
    {"mcounteren", 0x306}, {"mvien", 0x308}, {"mvip", 0x309}, {"menvcfg", 0x30a}, {"mstatush", 0x310},
    {"midelegh", 0x313}, {"mieh", 0x314}, {"mvienh", 0x318}, {"mviph", 0x319}, {"menvcfgh", 0x31a},
    {"mcountinhibit", 0x320}, {"mscratch", 0x340}, {"mepc", 0x341}, {"mcause", 0x342}, {"mtval", 0x343},
    {"mip", 0x344}, {"mtinst", 0x34a}, {"mtval2", 0x34b}, {"miselect", 0x350}, {"mireg", 0x351}, {"miph", 0x354},
    {"mtopei", 0x35c}, {"mseccfg", 0x747}, {"mseccfgh", 0x757}, {"mcycle", 0xb00}, {"minstret", 0xb02},
    {"mcycleh", 0xb80}, {"minstreth", 0xb82}, {"mvendorid", 0xf11}, {"marchid", 0xf12}, {"mimpid", 0xf13},
    {"mhartid", 0xf14}, {"mconfigptr", 0xf15}, {"mtopi", 0xfb0},
    // Debugging.
    {"tselect", 0x7a0}, {"tinfo", 0x7a4}, {"tcontrol", 0x7a5}, {"mcontext", 0x7a8}, {"mscontext", 0x7aa},
    {"dcsr", 0x7b0}, {"dpc", 0x7b1},
    // Older and other names for some of the above.
    {"ubadaddr", 0x043}, {"sbadaddr", 0x143}, {"sptbr", 0x180}, {"mbadaddr", 0x343}, {"mucounteren", 0x320},
    {"mscounteren", 0x321}, {"mhcounteren", 0x322}, {"mbase", 0x380}, {"mbound", 0x381}, {"mibase", 0x382},
    {"mibound", 0x383}, {"mdbase", 0x384}, {"mdbound", 0x385}, {"dscratch", 0x7b2}, {"mcontrol", 0x7a1},
    {"icount", 0x7a1}, {"itrigger", 0x7a1}, {"etrigger", 0x7a1}, {"mcontrol6", 0x7a1}, {"tmexttrigger", 0x7a1},
    {"textra32", 0x7a3}, {"textra64", 0x7a3},
};

/// Numbered registers: `stem` N is at `base + N`, and `stem` N `h` at `high_base + N`, if there is one.
struct CsrFamily {
    std::string_view stem;
    uint8_t first, last;
    uint16_t base, high_base = 0;
};
constexpr CsrFamily csr_families[] = {
    {"hpmcounter", 3, 31, 0xc00, 0xc80}, {"mhpmcounter", 3, 31, 0xb00, 0xb80}, {"mhpmevent", 3, 31, 0x320, 0x720},
    {"pmpcfg",     0, 15, 0x3a0},        {"pmpaddr",     0, 63, 0x3b0},        {"sstateen",  0, 3,  0x10c},
    {"mstateen",   0, 3,  0x30c, 0x31c}, {"hstateen",    0, 3,  0x60c, 0x61c}, {"hviprio",   1, 2,  0x645, 0x655},
    {"tdata",      1, 3,  0x7a0},        {"dscratch",    0, 1,  0x7b2},
};
// clang-format on
constexpr NameTable csr_table(csrs);

constexpr std::string_view access_letters = "iorw";

// One or two digits with no leading zero, or else a number too large for any family.
unsigned small_number(std::string_view digits) {
    if (digits.size() == 1 && is_digit(digits[0]))
        return digits[0] - '0';
    if (digits.size() == 2 && digits[0] != '0' && is_digit(digits[0]) && is_digit(digits[1]))
        return (digits[0] - '0') * 10 + digits[1] - '0';
    return 100;
}

std::optional<unsigned> number_in(std::span<const NamedNumber> table, std::string_view name) {
    for (const NamedNumber& row : table)
        if (equal_ignoring_case(row.name, name))
            return row.number;
    return std::nullopt;
}

std::string_view name_in(std::span<const NamedNumber> table, unsigned number) {
    for (const NamedNumber& row : table)
        if (row.number == number)
            return row.name;
    return {};
}

std::optional<unsigned> csr_named(std::string_view name) {
    if (const NamedNumber* row = csr_table.find(name))
        return row->number;
    for (const CsrFamily& family : csr_families) {
        if (!equal_ignoring_case(name.substr(0, family.stem.size()), family.stem))
            continue;
        bool high = family.high_base && to_lower(name.back()) == 'h';
        unsigned index = small_number(name.substr(family.stem.size(), name.size() - family.stem.size() - high));
        if (index >= family.first && index <= family.last)
            return (high ? family.high_base : family.base) + index;
    }
    return std::nullopt;
}

std::optional<unsigned> accesses_named(std::string_view name) {
    unsigned set = 0;
    for (size_t i = 0; i < access_letters.size(); ++i)
        if (!name.empty() && to_lower(name[0]) == access_letters[i]) {
            set |= inputs >> i;
            name.remove_prefix(1);
        }
    return set && name.empty() ? std::optional(set) : std::nullopt;
}

void append_csr(std::string& text, unsigned number) {
    for (const CsrFamily& family : csr_families)
        for (unsigned base : {family.base, family.high_base})
            if (base && number >= base + family.first && number <= base + family.last)
                return append(text, "{}{}{}", family.stem, number - base, base == family.base ? "" : "h");
    std::string_view name = name_in(csrs, number);
    name.empty() ? append(text, "{:#x}", number) : append(text, "{}", name);
}

void append_vector_type(std::string& text, unsigned number) {
    std::string_view width = name_in(element_widths, number & 0x38), group = name_in(group_sizes, number & 7);
    if (width.empty() || group.empty() || number > 0xff)
        return append(text, "{:#x}", number);
    append(text, "{}, {}, {}, {}", width, group, number & ta ? "ta" : "tu", number & ma ? "ma" : "mu");
}

} // namespace

constexpr std::array<std::array<uint8_t, 128>, 26> short_register_numbers = [] {
    std::array<std::array<uint8_t, 128>, 26> numbers{};
    for (uint8_t number = 0; number < 32; ++number)
        if (std::string_view name = abi_names[number]; name.size() == 2)
            numbers[name[0] - 'a'][name[1]] = number + 1;
    return numbers;
}();

Register register_named(std::string_view name) {
    if (const std::string_view* row = abi_table.find(name)) {
        size_t index = row - abi_names;
        return index == 64 ? fp : Register{uint8_t(x_bank + index / 32), uint8_t(index % 32)};
    }
    if (name.empty())
        return {};
    size_t bank = std::string_view("xfv").find(to_lower(name[0]));
    unsigned number = small_number(name.substr(1));
    return bank != name.npos && number < 32 ? Register{uint8_t(x_bank + bank), uint8_t(number)} : Register{};
}

void append_register(std::string& text, Register reg) {
    if ((reg.bank == x_bank || reg.bank == f_bank) && reg.number < 32)
        text += abi_names[(reg.bank - x_bank) * 32 + reg.number];
    else
        append(text, "{}{}", reg.bank == x_bank ? 'x' : reg.bank == f_bank ? 'f' : 'v', reg.number);
}

std::optional<unsigned> keyword_named(Keyword kind, std::string_view name) {
    switch (kind) {
    case Keyword::rounding: return number_in(rounding_modes, name);
    case Keyword::csr: return csr_named(name);
    case Keyword::fence: return accesses_named(name);
    case Keyword::mask: return equal_ignoring_case(name, "v0.t") ? std::optional(0u) : std::nullopt;
    case Keyword::vector_type:
        for (std::span<const NamedNumber> part :
             {std::span<const NamedNumber>(element_widths), {group_sizes}, {vector_policies}})
            if (std::optional<unsigned> number = number_in(part, name))
                return number;
        break;
    case Keyword::none: break;
    }
    return std::nullopt;
}

void append_keyword(std::string& text, Keyword kind, unsigned number) {
    switch (kind) {
    case Keyword::rounding: text += name_in(rounding_modes, number); break;
    case Keyword::csr: append_csr(text, number); break;
    case Keyword::vector_type: append_vector_type(text, number); break;
    case Keyword::mask: text += "v0.t"; break;
    case Keyword::fence:
        for (size_t i = 0; i < access_letters.size(); ++i)
            if (number & inputs >> i)
                text += access_letters[i];
        break;
    case Keyword::none: break;
    }
}

std::string suggest_csr(std::string_view name) { return csr_table.suggest(name); }

Modifier modifier_named(std::string_view name) {
    const std::string_view* row = modifier_table.find(name);
    return row ? Modifier(row - modifier_names) : Modifier::none;
}

std::string_view name_of(Modifier modifier) {
    return modifier < Modifier::plt ? modifier_names[size_t(modifier)] : "plt";
}

std::string suggest_modifier(std::string_view name) { return modifier_table.suggest(name); }

} // namespace tenon::riscv
