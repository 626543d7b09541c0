#include "target/xtensa/special_registers.h"

#include "support/name_table.h"

namespace tenon::xtensa {
namespace {

constexpr auto read_only = SpecialRegister::read, write_only = SpecialRegister::write,
               no_exchange = SpecialRegister::both;
constexpr Option always = Option::none, larger = Option::more_interrupts, elsewhere = Option::other_cores;

// clang-format off
constexpr SpecialRegister special_rows[] = {
    {"lbeg", 0, Option::loops}, {"lend", 1, Option::loops}, {"lcount", 2, Option::loops},
    {"sar", 3}, {"br", 4, Option::booleans}, {"litbase", 5}, {"scompare1", 12, Option::atomic},
    {"acclo", 16, Option::mac16}, {"acchi", 17, Option::mac16},
    {"m0", 32, Option::mac16}, {"m1", 33, Option::mac16}, {"m2", 34, Option::mac16}, {"m3", 35, Option::mac16},
    {"prefctl", 40, elsewhere}, {"windowbase", 72, Option::windows}, {"windowstart", 73, Option::windows},
    {"ptevaddr", 83, elsewhere}, {"mmid", 89, always, write_only}, {"rasid", 90, elsewhere},
    {"itlbcfg", 91, elsewhere}, {"dtlbcfg", 92, elsewhere}, {"ibreakenable", 96}, {"memctl", 97, Option::loops},
    {"cacheattr", 98, elsewhere}, {"atomctl", 99, Option::atomic}, {"ddr", 104},
    {"ibreaka0", 128}, {"ibreaka1", 129, larger}, {"dbreaka0", 144}, {"dbreaka1", 145, larger},
    {"dbreakc0", 160}, {"dbreakc1", 161, larger}, {"176", 176, always, no_exchange},
    {"configid0", 176, Option::configuration_names, no_exchange},
    {"epc1", 177}, {"epc2", 178}, {"epc3", 179}, {"epc4", 180, larger}, {"epc5", 181, larger}, {"epc6", 182, larger},
    {"epc7", 183, larger}, {"depc", 192},
    {"eps2", 194}, {"eps3", 195}, {"eps4", 196, larger}, {"eps5", 197, larger}, {"eps6", 198, larger},
    {"eps7", 199, larger}, {"configid1", 208, Option::configuration_names, read_only}, {"208", 208, always, read_only},
    {"excsave1", 209}, {"excsave2", 210}, {"excsave3", 211}, {"excsave4", 212, larger}, {"excsave5", 213, larger},
    {"excsave6", 214, larger}, {"excsave7", 215, larger}, {"cpenable", 224, Option::floats},
    {"interrupt", 226, always, no_exchange}, {"intset", 226, always, write_only},
    {"intclear", 227, always, write_only}, {"intenable", 228},
    {"ps", 230}, {"vecbase", 231}, {"exccause", 232}, {"debugcause", 233}, {"ccount", 234},
    {"prid", 235, always, read_only}, {"icount", 236}, {"icountlevel", 237}, {"excvaddr", 238},
    {"ccompare0", 240}, {"ccompare1", 241, larger}, {"ccompare2", 242, larger},
    {"misc0", 244, larger}, {"misc1", 245, larger}, {"misc2", 246, larger}, {"misc3", 247, larger},
};
constexpr SpecialRegister user_rows[] = {
    {"expstate", 230}, {"threadptr", 231}, {"fcr", 232}, {"fsr", 233}, {"f64r_lo", 234}, {"f64r_hi", 235}, {"f64s", 236},
};
// clang-format on
constexpr NameTable special_table(special_rows);
constexpr NameTable user_table(user_rows);

} // namespace

std::span<const SpecialRegister> special_registers(Role role) {
    return role == Role::user_register ? std::span<const SpecialRegister>(user_rows) : special_rows;
}

const SpecialRegister* find_special_register(Role role, std::string_view name) {
    return role == Role::user_register ? user_table.find(name) : special_table.find(name);
}

std::string suggest_special_register(Role role, std::string_view name) {
    return role == Role::user_register ? user_table.suggest(name) : special_table.suggest(name);
}

} // namespace tenon::xtensa
