#include "basic/runner/signatures.h"

#include <algorithm>

namespace tenon::basic {
namespace {

struct KnownRoutines {
    bool gives_real;
    std::string_view arguments;
    /// Each has a blank on both sides.
    std::string_view names;
};

constexpr KnownRoutines known_routines[] = {
    {true, "r",
     " acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp10 exp2 expm1 fabs floor j0 j1 lgamma log"
     " log10 log1p log2 logb nearbyint rint round sin sinh sqrt tan tanh tgamma trunc y0 y1 "},
    {true, "rr", " atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder "},
    {true, "rrr", " fma "},
    {true, "rw", " frexp ldexp modf scalbln scalbn "},
    {true, "wr", " jn yn "},
    {true, "ww", " atof difftime drand48 erand48 strtod "},
    {false, "r", " ilogb llrint llround lrint lround "},
};

/// With the number of arguments before the format.
constexpr std::pair<std::string_view, size_t> formatting_routines[] = {
    {"printf", 0}, {"fprintf", 1}, {"dprintf", 1}, {"sprintf", 1}, {"snprintf", 2}};

const KnownRoutines* find_known(std::string_view name) {
    for (const KnownRoutines& known : known_routines)
        if (known.names.find(fmt::format(" {} ", name)) != std::string_view::npos)
            return &known;
    return nullptr;
}

std::string kinds_in_format(std::string_view format) {
    std::string kinds;
    for (size_t at = 0, end; (at = format.find('%', at)) != format.npos; at = end + 1) {
        if ((end = format.find_first_not_of("0123456789.+-#' *hljzt", at + 1)) == format.npos)
            break;
        std::string_view modifiers = format.substr(at, end - at);
        kinds.append(std::count(modifiers.begin(), modifiers.end(), '*'), Signature::word);
        if (std::string_view("aefgAEFG").find(format[end]) != format.npos)
            kinds += Signature::real;
        else if (format[end] != '%' && format[end] != 'm')
            kinds += modifiers.ends_with("ll") ? Signature::long_long : Signature::word;
    }
    return kinds;
}

} // namespace

std::optional<Signature> signature_of(std::string_view name, std::span<const Datum> arguments) {
    if (const KnownRoutines* known = find_known(name))
        return Signature{std::string(known->arguments), known->gives_real};
    if (std::string_view stem = name.substr(0, name.size() - 1);
        (name.ends_with('f') || name.ends_with('l')) && find_known(stem))
        fault(Fault::arguments, "Arguments: BASIC's reals are doubles, so use `{}` and not `{}`", stem, name);
    for (auto [routine, before] : formatting_routines)
        if (name == routine)
            return Signature{std::string(before + 1, Signature::word) +
                                 (before < arguments.size() && arguments[before].is_string()
                                      ? kinds_in_format(arguments[before].text())
                                      : ""),
                             false, true};
    return std::nullopt;
}

Runner::Call arrange_call(Target target, const Signature& signature, std::span<const Datum> numbers) {
    Runner::Call call{0};
    call.gives_real = signature.gives_real;
    bool is_riscv = target == Target::riscv32 || target == Target::riscv64;
    bool reals_are_words = target == Target::i386 || (signature.is_variadic && (is_riscv || target == Target::arm));
    std::vector<int64_t> words;
    for (size_t i = 0; i < numbers.size(); ++i) {
        char kind = i < signature.arguments.size() ? signature.arguments[i] : char(Signature::word);
        if (kind == Signature::real && !reals_are_words) {
            call.reals.push_back(numbers[i].real());
            continue;
        }
        int64_t bits = kind == Signature::real ? std::bit_cast<int64_t>(numbers[i].real()) : numbers[i].integer();
        if (kind == Signature::word || is_64_bit(target)) {
            words.push_back(bits);
            continue;
        }
        if (target != Target::i386 && words.size() % 2)
            words.push_back(0);
        words.insert(words.end(), {bits, bits >> 32});
    }
    if (std::max(words.size(), call.reals.size()) > call.words.size())
        fault(Fault::arguments, "Arguments: a call passes at most {0} words and {0} reals", call.words.size());
    std::copy(words.begin(), words.end(), call.words.begin());
    return call;
}

} // namespace tenon::basic
