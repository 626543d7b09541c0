// The options of `tenon ld` that do not act: each cannot change the output, or is refused.
#include "cli/ld_option.h"

namespace tenon::cli {
namespace {

constexpr auto harmless = LdOption::harmless, refused = LdOption::refused;

// clang-format off
constexpr LdOption inert_options[] = {
    harmless("g Qy qmagic map-whole-files no-map-whole-files", "", "GNU ld ignores them too"),
    harmless("flto flto-partition fuse-ld", "[VALUE]", "they are for the compiler"),
    harmless("assert", "KEYWORD", "GNU ld ignores it too"),

    refused("EB be8", "", "every target is little-endian"),
    refused("c mri-script", "FILE", "write the script in GNU's language, for `-T`"),
};

constexpr LdOption inert_keywords[] = {
    harmless("nounique nocommon", "", "that is the default"),
};

constexpr LdOption foreign_options[] = {
    harmless("color-diagnostics no-color-diagnostics", "[WHEN]", "messages have one form"),
};
// clang-format on

} // namespace

LdTable inert_ld_options() { return inert_options; }
LdTable inert_ld_keywords() { return inert_keywords; }
LdTable foreign_ld_options() { return foreign_options; }

} // namespace tenon::cli
