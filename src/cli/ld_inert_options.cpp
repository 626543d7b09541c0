// The options of `tenon ld` that do not act: each cannot change the output, or is refused.
#include "cli/ld_option.h"

namespace tenon::cli {
namespace {

constexpr auto harmless = LdOption::harmless, refused = LdOption::refused;

// clang-format off
constexpr LdOption inert_options[] = {
    harmless("g Qy qmagic map-whole-files no-map-whole-files", "", "GNU ld ignores them too"),
    harmless("assert A architecture", "WORD", "GNU ld ignores them too, for ELF"),
    harmless("flto flto-partition fuse-ld", "[VALUE]", "they are for the compiler"),
    harmless("EL", "", "every target is little-endian"),
    harmless("G gpsize", "SIZE", "on these targets, the compiler decides what is small data"),
    harmless("long-plt", "", "each entry of ARM's PLT reaches all addresses"),
    harmless("abi-call0 abi-windowed", "", "the code that the linker adds on Xtensa suits both"),
    harmless("no-literal-move", "", "a literal stays in its pool, or gives way to an equal one"),
    harmless("embedded-relocs", "", "it is for other targets"),
    harmless("hash-size max-cache-size", "SIZE", "tables grow as needed, and files are mapped"),
    harmless("no-keep-memory reduce-memory-overheads", "", "files are mapped"),
    harmless("traditional-format", "", "tenon's tables have one form, which every reader takes"),
    harmless("stats no-stats", "", "no statistics are kept"),
    harmless("strip-discarded no-accept-unknown-input-arch no-ctf-variables", "", "that is the default"),
    harmless("warn-once warn-textrel warn-shared-textrel", "", "tenon does so anyway"),
    harmless("warn-constructors warn-multiple-gp warn-alternate-em warn-section-align no-warn-search-mismatch", "", "tenon has no such warnings"),
    harmless("error-handling-script", "FILE", "the script is not run, and tenon's messages give their own advice"),

    refused("EB be8", "", "every target is little-endian"),
    refused("c mri-script", "FILE", "write the script in GNU ld's own language, for `-T`"),
    refused("accept-unknown-input-arch", "", "give a file of data with `-b binary`"),
    refused("force-exe-suffix", "", "name the output with `-o`"),
    refused("split-by-file split-by-reloc", "[COUNT]", "ELF has no limits that need them; a script can divide sections"),
    refused("task-link", "SYMBOL", "use `-r`, and then `objcopy --keep-global-symbol`"),
    refused("version-exports-section", "NAME", "use `--version-script`"),
    refused("no-strip-discarded", "", "`-Map` lists what was discarded"),
    refused("ctf-variables ctf-share-types", "[METHOD]", "CTF is joined like any other section, without merging its types"),
};

constexpr LdOption inert_keywords[] = {
    harmless("combreloc noextern-protected-data sectionheader nomemory-seal", "", "that is the default"),
    harmless("nocombreloc", "", "the loader's relocations are one table, which goes where a script puts their parts"),
};

constexpr LdOption foreign_options[] = {
    harmless("flavor", "gnu", "tenon ld has one command line"),
    harmless("color-diagnostics no-color-diagnostics", "[WHEN]", "messages have colour on a terminal, unless NO_COLOR is set"),
    harmless("error-limit", "COUNT", "at most 50 messages of one kind are described"),
    harmless("quick-exit no-quick-exit mmap-output-file no-mmap-output-file", "", "they tune how another linker works"),
    harmless("warn-backrefs no-warn-backrefs warn-ifunc-textrel no-warn-ifunc-textrel", "", "tenon has no such warnings"),
    harmless("no-call-graph-profile-sort no-execute-only no-debug-names no-use-android-relr-tags gnu-unique", "", "that is the default"),
    harmless("no-error-execstack no-error-rwx-segments no-rosegment disable-linker-version", "", "that is the default"),
    harmless("thinlto-cache-dir thinlto-cache-policy thinlto-jobs", "VALUE", "they only save time; give them to the plugin with `-plugin-opt`"),

    refused("start-lib end-lib", "", "put the objects in a thin archive, with `ar rcsT`"),
    refused("mllvm", "OPTION", "give it to the plugin with `-plugin-opt`"),
};
// clang-format on

} // namespace

LdTable inert_ld_options() { return inert_options; }
LdTable inert_ld_keywords() { return inert_keywords; }
LdTable foreign_ld_options() { return foreign_options; }

} // namespace tenon::cli
