#include "target/riscv/architecture.h"

#include "support/name_table.h"

#include <algorithm>
#include <charconv>
#include <tuple>

namespace tenon::riscv {
namespace {

struct KnownExtension {
    std::string_view name;
    /// Separated by blanks.
    std::string_view implies = {};
    /// Ten times the version, by Edition. One number stands for all three.
    uint8_t versions[3] = {10};
};

// clang-format off
constexpr KnownExtension known_extensions[] = {
    {"i", "", {20, 21, 21}},   {"e", "", {19}},            {"m", "zmmul", {20}},     {"a", "", {20, 20, 21}},
    {"f", "zicsr", {20, 22, 22}}, {"d", "f", {20, 22, 22}}, {"q", "d", {20, 22, 22}}, {"c", "", {20}},
    {"b", "zba zbb zbs"},      {"v", "zve64d zvl128b"},    {"h", "zicsr"},
    {"zicsr", "", {20}},       {"zifencei", "", {20}},     {"zihintpause", "", {20}}, {"zicond"},
    {"zicbom"}, {"zicbop"}, {"zicboz"}, {"zmmul"}, {"zawrs"}, {"ztso", "", {1}},
    {"zfhmin", "f"},           {"zfh", "zfhmin"},
    {"zfinx", "zicsr"},        {"zdinx", "zfinx"},         {"zqinx", "zdinx"},
    {"zhinxmin", "zfinx"},     {"zhinx", "zhinxmin"},
    {"zba"}, {"zbb"}, {"zbc"}, {"zbs"}, {"zbkb"}, {"zbkc"}, {"zbkx"},
    {"zknd"}, {"zkne"}, {"zknh"}, {"zkr"}, {"zksed"}, {"zksh"}, {"zkt"},
    {"zk", "zkn zkr zkt"},     {"zkn", "zbkb zbkc zbkx zkne zknd zknh"},             {"zks", "zbkb zbkc zbkx zksed zksh"},
    {"zve32x", "zvl32b"},      {"zve32f", "f zve32x"},     {"zve64x", "zve32x zvl64b"},
    {"zve64f", "zve32f zve64x"}, {"zve64d", "d zve64f"},
    {"zvl32b"},                {"zvl64b", "zvl32b"},       {"zvl128b", "zvl64b"},    {"zvl256b", "zvl128b"},
    {"zvl512b", "zvl256b"},    {"zvl1024b", "zvl512b"},    {"zvl2048b", "zvl1024b"}, {"zvl4096b", "zvl2048b"},
    {"zvl8192b", "zvl4096b"},  {"zvl16384b", "zvl8192b"},  {"zvl32768b", "zvl16384b"}, {"zvl65536b", "zvl32768b"},
    {"smaia", "ssaia"},        {"smepmp", "zicsr"},        {"smstateen", "ssstateen"}, {"ssaia", "zicsr"},
    {"sscofpmf", "zicsr"},     {"ssstateen", "zicsr"},     {"sstc", "zicsr"},
    {"svinval"}, {"svnapot"}, {"svpbmt"},
};
// clang-format on
constexpr NameTable known_table(known_extensions);

// Each change to the architecture spells it out anew.
constexpr size_t max_extensions = 200;

constexpr std::string_view canonical_letters = "eimafdqlcbkjtpvnhzsx";

auto canonical_rank(std::string_view name) {
    return std::tuple(canonical_letters.find(name[0]), name[0] == 'z' ? canonical_letters.find(name[1]) : 0, name);
}

template <typename Visit>
void for_each_part(std::string_view text, char separator, Visit visit) {
    while (!text.empty()) {
        size_t end = std::min(text.find(separator), text.size());
        if (end)
            visit(text.substr(0, end));
        text.remove_prefix(std::min(end + 1, text.size()));
    }
}

// Where the version starts in a name that ends with one, such as `zba1p0` or `xmine2`.
size_t version_start(std::string_view text) {
    size_t start = text.find_last_not_of("0123456789") + 1;
    if (start < text.size() && start >= 2 && text[start - 1] == 'p' && is_digit(text[start - 2]))
        start = text.find_last_not_of("0123456789", start - 2) + 1;
    return start;
}

// The length of the first extension in a run such as `i2p1mafd`. A long name takes all the rest.
size_t first_extension_length(std::string_view run) {
    if (run[0] == 'z' || run[0] == 's' || run[0] == 'x')
        return run.size();
    size_t end = 1;
    while (end < run.size() && (is_digit(run[end]) || (run[end] == 'p' && is_digit(run[end - 1]))))
        ++end;
    return end;
}

} // namespace

Architecture::Architecture(std::string_view text, Edition edition, Span where) : edition_(edition) {
    if (!text.starts_with("rv32") && !text.starts_with("rv64"))
        fail(where, "the architecture `{}` must start with `rv32` or `rv64`", text);
    if (text.size() == 4 || std::string_view("ieg").find(text[4]) == text.npos)
        fail(where, "the architecture `{}` must have the base `i`, `e` or `g`", text);
    features_ = text[2] == '6' ? rv64 : rv32;
    for_each_part(text.substr(4), '_', [&](std::string_view run) {
        for (size_t length; !run.empty(); run.remove_prefix(length)) {
            length = first_extension_length(run);
            if (run[0] != 'g')
                add(run.substr(0, length), where);
            else
                for_each_part("i m a f d zicsr zifencei", ' ', [&](std::string_view name) { add(name, where); });
        }
    });
}

bool Architecture::has(std::string_view name) const {
    return std::any_of(extensions_.begin(), extensions_.end(), [&](const Extension& one) { return one.name == name; });
}

void Architecture::add(std::string_view text, Span where) {
    size_t start = version_start(text);
    Extension extension{to_lower(text.substr(0, start))};
    const char* end = text.data() + text.size();
    const char* after_major = std::from_chars(text.data() + start, end, extension.major).ptr;
    if (after_major != end)
        std::from_chars(after_major + 1, end, extension.minor);
    insert(std::move(extension), start != text.size(), where);
    if ((features_ & in_x) && (features_ & feature("f")))
        fail(where, "`zfinx` cannot be combined with `f`, `d`, `q` or `zfh`");
    if (has("e") && has("i"))
        fail(where, "the bases `i` and `e` cannot be combined");
}

void Architecture::insert(Extension extension, bool has_version, Span where) {
    const KnownExtension* known = known_table.find(extension.name);
    // A vendor's extension is only recorded, for use with `.insn`.
    if (!known && !(has_version && extension.name.size() > 1 && extension.name[0] == 'x'))
        throw Error{where, fmt::format("unknown extension `{}`", extension.name), known_table.suggest(extension.name)};
    if (!known && extensions_.size() >= max_extensions && !has(extension.name))
        fail(where, "an architecture can have at most {} extensions", max_extensions);
    if (!has_version) {
        unsigned version = known->versions[known->versions[1] ? size_t(edition_) : 0];
        extension.major = version / 10;
        extension.minor = version % 10;
    }
    auto place = std::find_if(extensions_.begin(), extensions_.end(), [&](const Extension& other) {
        return canonical_rank(other.name) >= canonical_rank(extension.name);
    });
    // Before version 2.1, the base had these two in it.
    bool old_base = extension.name == "i" && std::pair(extension.major, extension.minor) < std::pair(2u, 1u);
    features_ |= feature(extension.name);
    if (place == extensions_.end() || place->name != extension.name)
        extensions_.insert(place, std::move(extension));
    else if (has_version)
        *place = std::move(extension);
    std::string_view implied = old_base ? "zicsr zifencei" : known ? known->implies : "";
    for_each_part(implied, ' ', [&](std::string_view name) {
        if (!has(name))
            insert({std::string(name)}, false, where);
    });
}

void Architecture::remove(std::string_view name, Span where) {
    if (name == "i" || name == "e")
        fail(where, "the base `{}` cannot be removed", name);
    if (!known_table.find(name) && !has(name))
        throw Error{where, fmt::format("unknown extension `{}`", name), known_table.suggest(name)};
    std::vector<Extension> kept = std::move(extensions_);
    extensions_.clear();
    features_ &= rv32 | rv64;
    for (Extension& extension : kept)
        if (extension.name != name)
            insert(std::move(extension), true, where);
}

std::string Architecture::text() const {
    std::string text = is_64() ? "rv64" : "rv32";
    for (const Extension& extension : extensions_) {
        // That edition has no names for them, and a linker would take them for unknown extensions.
        if (edition_ == Edition::v2_2 && (extension.name == "zicsr" || extension.name == "zifencei"))
            continue;
        append(text, "{}{}{}p{}", text.size() > 4 ? "_" : "", extension.name, extension.major, extension.minor);
    }
    return text;
}

std::string_view extension_for(Features missing) {
    std::string_view name = feature_names[std::countr_zero(missing)];
    return name.starts_with("zve") ? "v" : name == "zmmul" ? "m" : name;
}

} // namespace tenon::riscv
