// The rows of `tenon ld`'s tables. A row's option does what GNU ld's does, or cannot change the output, or is refused.
#pragma once

#include "cli/ld.h"
#include "cli/options.h"

namespace tenon::cli {

class LdOption {
public:
    using Apply = void (*)(LdJob& job, std::string_view value);

    constexpr LdOption(std::string_view spellings, std::string_view value_name, Apply work)
        : names(spellings), value(value_name), apply(work) {}
    static constexpr LdOption harmless(std::string_view names, std::string_view value, std::string_view why) {
        return {names, value, Effect::Kind::harmless, why};
    }
    static constexpr LdOption refused(std::string_view names, std::string_view value, std::string_view advice) {
        return {names, value, Effect::Kind::refused, advice};
    }

    /// Without dashes, and with blanks between them.
    std::string_view names;
    /// What the value is called. In brackets, it may be left out.
    std::string_view value;
    Effect::Kind kind = Effect::Kind::acts;
    Apply apply = nullptr;
    /// Why an option is harmless, or what to do about a refused one.
    std::string_view text;

private:
    constexpr LdOption(std::string_view spellings, std::string_view value_name, Effect::Kind given,
                       std::string_view words)
        : names(spellings), value(value_name), kind(given), text(words) {}
};

using LdTable = std::span<const LdOption>;

/// The options and the keywords of `-z` that act.
LdTable acting_ld_options(), acting_ld_keywords();
/// Those of GNU ld that do not, and the harmless ones of other linkers.
LdTable inert_ld_options(), inert_ld_keywords(), foreign_ld_options();

void add_input(LdJob& job, LinkInput::Kind kind, std::string_view name = {});
void apply_keyword(LdJob& job, std::string_view keyword);
void show_ld_help(LdJob& job, std::string_view);

} // namespace tenon::cli
