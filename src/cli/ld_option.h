// The rows of `tenon ld`'s tables. A row's option does what GNU ld's does, or cannot change the output, or is refused.
#pragma once

#include "cli/ld.h"
#include "cli/options.h"
#include "support/text.h"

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

/// The statements see the job as `job`, its options as `o`, and the option's value as `value`.
#define TENON_LD_ACTS(...)                                                                                             \
    []([[maybe_unused]] LdJob& job, [[maybe_unused]] std::string_view value) {                                         \
        [[maybe_unused]] LinkOptions& o = job.options;                                                                 \
        static_assert(sizeof #__VA_ARGS__ > 1, "an option that does nothing must say why");                            \
        __VA_ARGS__;                                                                                                   \
    }

using LdTable = std::span<const LdOption>;

/// The options and the keywords of `-z` that act.
LdTable acting_ld_options(), acting_ld_keywords();
/// Those of GNU ld that do not, and the harmless ones of other linkers.
LdTable inert_ld_options(), inert_ld_keywords(), foreign_ld_options();

using Report = LinkOptions::Report;

template <typename T>
using Choice = std::pair<std::string_view, T>;

template <typename T>
T choose(std::string_view what, std::string_view word, const std::vector<Choice<T>>& choices) {
    std::string names;
    for (const auto& [name, value] : choices) {
        if (name == word)
            return value;
        append(names, "{}{}", names.empty() ? "" : ", ", name);
    }
    throw Error{{}, fmt::format("there is no {} `{}`", what, word), "the choices are " + names};
}

/// In base 10, `0x` and `0` choose other bases, as in C.
uint64_t ld_number(std::string_view text, int base = 10);

void add_input(LdJob& job, LinkInput::Kind kind, std::string_view name = {});
void apply_keyword(LdJob& job, std::string_view keyword);
void show_ld_help(LdJob& job, std::string_view);

} // namespace tenon::cli
