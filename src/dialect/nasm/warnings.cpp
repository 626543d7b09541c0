#include "dialect/nasm/warnings.h"

#include "support/text.h"

namespace tenon::nasm {
namespace {

struct WarningName {
    std::string_view name, older_name = {};
};

// In the order of `Warning`.
constexpr WarningName warning_names[] = {
    {"db-empty"},
    {"float-overflow"},
    {"label-orphan", "orphan-labels"},
    {"number-overflow"},
    {"pp-else-elif"},
    {"pp-else-else"},
    {"pp-environment", "environment"},
    {"pp-macro-defaults", "macro-defaults"},
    {"pp-macro-params-legacy", "macro-params-legacy"},
    {"pp-macro-params-multi", "macro-params-multi"},
    {"pp-macro-params-single", "macro-params-single"},
    {"pp-macro-redef-multi"},
    {"pp-rep-negative", "negative-rep"},
    {"pp-sel-range"},
    {"pp-trailing"},
    {"user"},
    {"zeroing"},
    {"other"},
};

bool is_in_group(std::string_view name, std::string_view group) {
    return name.starts_with(group) && (name.size() == group.size() || name[group.size()] == '-');
}

uint32_t warnings_named(std::string_view group) {
    if (group.empty() || group == "all")
        return ~uint32_t{0};
    uint32_t set = 0;
    for (size_t i = 0; i < std::size(warning_names); ++i)
        if (is_in_group(warning_names[i].name, group) || is_in_group(warning_names[i].older_name, group))
            set |= uint32_t{1} << i;
    return set;
}

} // namespace

void Warnings::set(std::string_view setting, const Warnings& initial) {
    std::string lower = to_lower(trim(setting));
    std::string_view name = lower == "none" ? "-all" : std::string_view(lower);
    auto take = [&](std::string_view start) {
        bool found = name.starts_with(start);
        name.remove_prefix(found ? start.size() : 0);
        return found;
    };
    bool restore = take("*"), off = take("-") || take("no-");
    take("+");
    bool as_error = take("error=") || take("error");
    uint32_t chosen = warnings_named(name);
    auto change = [&](uint32_t Warnings::*set) {
        this->*set = (this->*set & ~chosen) | (chosen & (restore ? initial.*set : off ? 0 : chosen));
    };
    if (as_error || restore)
        change(&Warnings::errors_);
    if (!as_error || (!off && !name.empty()))
        change(&Warnings::enabled_);
}

void Warnings::report(Diagnostics& diagnostics, Warning kind, Error error) const {
    if (!is_enabled(kind))
        return;
    bool is_error = errors_ & bit(kind);
    append(error.message, " [-w+{}{}]", is_error ? "error=" : "", warning_names[static_cast<size_t>(kind)].name);
    if (is_error)
        diagnostics.error(std::move(error));
    else
        diagnostics.warning(std::move(error));
}

Error directive_as_name(Span span, std::string_view name) {
    return {span, fmt::format("`{}` is a directive, in any letter case, so it cannot be a name", name),
            fmt::format("choose another name, or write `${}` wherever it is meant", name)};
}

} // namespace tenon::nasm
