// The keywords of `tenon ld -z` that act, as a table.
#include "cli/ld_option.h"
#include "object/elf/format.h"

namespace tenon::cli {
namespace {

uint64_t page_size(std::string_view text) {
    uint64_t size = ld_number(text);
    if (!std::has_single_bit(size) || size > 1 << 30)
        fail({}, "a page size must be a power of two up to 1 GiB, not {}", text);
    return size;
}

LinkOptions::ProtectionRule& rule_for(LdJob& job, Protection protection) {
    return job.options.protections[size_t(protection)];
}

void set_protection_report(LdJob& job, Protection protection, std::string_view level) {
    rule_for(job, protection).has_own_report = true;
    rule_for(job, protection).if_missing =
        choose<Report>("level", level.empty() ? "warning" : level,
                       {{"none", Report::ignore}, {"warning", Report::warning}, {"error", Report::error}});
}

void set_cet_report(LdJob& job, std::string_view level) {
    set_protection_report(job, Protection::ibt, level);
    set_protection_report(job, Protection::shadow_stack, level);
}

void set_lam_report(LdJob& job, std::string_view level) {
    set_protection_report(job, Protection::lam_u48, level);
    set_protection_report(job, Protection::lam_u57, level);
}

void force_protection(LdJob& job, Protection protection, bool is_forced = true) {
    LinkOptions::ProtectionRule& rule = rule_for(job, protection);
    rule.is_forced = is_forced;
    if (!rule.has_own_report)
        rule.if_missing = is_forced ? Report::warning : Report::ignore;
}

void set_guarded_stack(LdJob& job, std::string_view when) {
    force_protection(job, Protection::guarded_stack,
                     choose<bool>("choice", when, {{"always", true}, {"never", false}, {"implicit", false}}));
    rule_for(job, Protection::guarded_stack).is_forbidden = when == "never";
}

void set_level_report(LdJob& job, std::string_view which) {
    enum { needed = 1, used = 2 };
    int chosen =
        choose<int>("report", which, {{"none", 0}, {"all", needed | used}, {"needed", needed}, {"used", used}});
    job.options.print_needed_x86_levels = chosen & needed;
    job.options.print_used_x86_levels = chosen & used;
}

void set_call_padding(LdJob& job, std::string_view text) {
    std::string_view side = text.substr(0, text.find('-')), byte = text.substr(std::min(side.size() + 1, text.size()));
    bool is_after = choose<bool>("side for padding", side, {{"prefix", false}, {"suffix", true}});
    uint64_t value = text == "prefix-addr" ? 0x67 : text == "suffix-nop" ? 0x90 : ld_number(byte);
    if (value > UINT8_MAX)
        fail({}, "the padding of a call is one byte, and `{}` does not fit", byte);
    job.options.call_padding = {uint8_t(value), is_after};
}

#define DO TENON_LD_ACTS
// clang-format off
constexpr LdOption ld_keywords[] = {
    {"now",                               "",            DO(o.bind_now = true)},
    {"lazy",                              "",            DO(o.bind_now = false)},
    {"relro",                             "",            DO(o.relro = true)},
    {"norelro",                           "",            DO(o.relro = false)},
    {"execstack",                         "",            DO(o.executable_stack = true)},
    {"noexecstack",                       "",            DO(o.executable_stack = false)},
    {"stack-size",                        "SIZE",        DO(o.stack_size = ld_number(value))},
    {"text",                              "",            DO(o.text_relocations = false)},
    {"notext textoff",                    "",            DO(o.text_relocations = true)},
    {"defs",                              "",            DO(o.unresolved = Report::error)},
    {"undefs nodefs",                     "",            DO(o.unresolved = Report::ignore)},
    {"muldefs",                           "",            DO(o.allow_multiple_definitions = true)},
    {"separate-code",                     "",            DO(o.separate_code = true)},
    {"noseparate-code",                   "",            DO(o.separate_code = false)},
    {"max-page-size",                     "SIZE",        DO(o.max_page_size = page_size(value))},
    {"common-page-size",                  "SIZE",        DO(o.common_page_size = page_size(value))},
    {"nocopyreloc",                       "",            DO(o.copy_relocations = false)},
    {"pack-relative-relocs",              "",            DO(o.pack_relative_relocations = true)},
    {"nopack-relative-relocs",            "",            DO(o.pack_relative_relocations = false)},
    {"dynamic-undefined-weak",            "",            DO(o.dynamic_undefined_weak = o.looks_up_all_weak_names = true)},
    {"nodynamic-undefined-weak",          "",            DO(o.dynamic_undefined_weak = o.looks_up_all_weak_names = false)},
    {"unique-symbol",                     "",            DO(o.unique_local_names = true)},
    {"nounique-symbol",                   "",            DO(o.unique_local_names = false)},
    {"common",                             "",            DO(o.common_type = SymbolType::common)},
    {"nocommon",                           "",            DO(o.common_type = SymbolType::data)},
    {"start-stop-visibility",             "VISIBILITY",  DO(o.bounds_visibility = choose<Visibility>("visibility", value, {{"default", Visibility::normal},
                                                            {"internal", Visibility::internal}, {"hidden", Visibility::hidden}, {"protected", Visibility::non_preemptible}}))},
    {"start-stop-gc",                     "",            DO(o.gc_keeps_bounded = false)},
    {"nostart-stop-gc",                   "",            DO(o.gc_keeps_bounded = true)},
    {"ibt",                               "",            DO(rule_for(job, Protection::ibt).is_forced = true)},
    {"shstk",                             "",            DO(rule_for(job, Protection::shadow_stack).is_forced = true)},
    {"mark-plt",                          "",            DO(o.mark_plt = true)},
    {"nomark-plt",                        "",            DO(o.mark_plt = false)},
    {"ibtplt",                            "",            DO(o.ibt_plt = true)},
    {"cet-report",                        "none|warning|error", set_cet_report},
    {"force-bti",                         "",            DO(force_protection(job, Protection::bti))},
    {"bti-report",                        "[none|warning|error]", DO(set_protection_report(job, Protection::bti, value))},
    {"gcs",                               "always|never|implicit", set_guarded_stack},
    {"gcs-report",                        "[none|warning|error]", DO(set_protection_report(job, Protection::guarded_stack, value))},
    {"pac-plt",                           "",            DO(o.signed_plt = true)},
    {"lam-u48",                           "",            DO(rule_for(job, Protection::lam_u48).is_forced = rule_for(job, Protection::lam_u57).is_forced = true)},
    {"lam-u57",                           "",            DO(rule_for(job, Protection::lam_u57).is_forced = true)},
    {"lam-u48-report",                    "none|warning|error", DO(set_protection_report(job, Protection::lam_u48, value))},
    {"lam-u57-report",                    "none|warning|error", DO(set_protection_report(job, Protection::lam_u57, value))},
    {"lam-report",                        "none|warning|error", set_lam_report},
    {"isa-level-report",                  "none|all|needed|used", set_level_report},
    {"indirect-extern-access",            "",            DO(o.indirect_extern_access = true)},
    {"noindirect-extern-access",          "",            DO(o.indirect_extern_access = false)},
    {"call-nop",                          "PADDING",     set_call_padding},
    {"noreloc-overflow",                  "",            DO(o.check_moved_addresses = false)},
    {"report-relative-reloc",             "",            DO(o.print_relative_relocations = true)},
    {"x86-64-baseline",                   "",            DO(o.x86_levels |= GNU_PROPERTY_X86_ISA_1_BASELINE)},
    {"x86-64-v2",                         "",            DO(o.x86_levels |= GNU_PROPERTY_X86_ISA_1_V2)},
    {"x86-64-v3",                         "",            DO(o.x86_levels |= GNU_PROPERTY_X86_ISA_1_V3)},
    {"x86-64-v4",                         "",            DO(o.x86_levels |= GNU_PROPERTY_X86_ISA_1_V4)},
    {"origin",                            "",            DO(o.dynamic_flags |= DF_ORIGIN, o.dynamic_flags_1 |= DF_1_ORIGIN)},
    {"global",                            "",            DO(o.dynamic_flags_1 |= DF_1_GLOBAL)},
    {"globalaudit",                       "",            DO(o.dynamic_flags_1 |= DF_1_GLOBAUDIT)},
    {"unique",                            "",            DO(o.is_unique = true)},
    {"nounique",                          "",            DO(o.is_unique = false)},
    {"initfirst",                         "",            DO(o.dynamic_flags_1 |= DF_1_INITFIRST)},
    {"interpose",                         "",            DO(o.dynamic_flags_1 |= DF_1_INTERPOSE)},
    {"loadfltr",                          "",            DO(o.dynamic_flags_1 |= DF_1_LOADFLTR)},
    {"nodefaultlib",                      "",            DO(o.dynamic_flags_1 |= DF_1_NODEFLIB)},
    {"nodelete",                          "",            DO(o.dynamic_flags_1 |= DF_1_NODELETE)},
    {"nodlopen",                          "",            DO(o.dynamic_flags_1 |= DF_1_NOOPEN)},
    {"nodump",                            "",            DO(o.dynamic_flags_1 |= DF_1_NODUMP)},
};
// clang-format on
#undef DO

} // namespace

LdTable acting_ld_keywords() { return ld_keywords; }

} // namespace tenon::cli
