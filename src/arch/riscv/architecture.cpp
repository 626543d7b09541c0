#include "arch/riscv/architecture.h"

#include "support/text.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <tuple>

namespace tenon::riscv {
namespace {

// Each change to the architecture spells it out anew.
constexpr size_t max_extensions = 200;

/// Extensions that were split off from older ones, or that come with a combination.
struct Part {
    FeatureSet whole, given;
};
constexpr Part parts[] = {
    {feature::a, feature::zaamo | feature::zalrsc},
    {feature::c, feature::zca},
    {feature::c | feature::d, feature::zcd},
    {feature::c | feature::f | feature::rv32, feature::zcf},
    {feature::zce | feature::f | feature::rv32, feature::zcf},
    {feature::zve32x, feature::zicsr},
};

struct Conflict {
    FeatureSet one, other;
    const char* message;
};
constexpr Conflict conflicts[] = {
    {groups::in_x, feature::f, "`zfinx` cannot be combined with `f`, `d`, `q` or `zfh`"},
    {feature::e, feature::i, "the bases `i` and `e` cannot be combined"},
    {feature::zcmp | feature::zcmt, feature::zcd,
     "`zcmp` and `zcmt` cannot be combined with `zcd`, or with both `c` and `d`"},
    {feature::zclsd, feature::zcf, "`zclsd` cannot be combined with `zcf`, or with both `c` and `f`"},
    {feature::xtheadvector, feature::zve32x, "`xtheadvector` cannot be combined with `v` or `zve32x`"},
    {feature::zcf, feature::rv64, "`zcf` is for RV32 only"},
    {groups::pointer_masking, feature::rv32, "pointer masking is for RV64 only"},
};

unsigned version_of(const FeatureDetails& details, Edition edition) {
    unsigned older = edition == Edition::v2_2        ? details.version_2017
                     : edition == Edition::v20190608 ? details.version_2019
                                                     : 0;
    return older ? older : details.version;
}

constexpr std::string_view canonical_letters = "eimafdqlcbkjtpvnhzsx";

auto canonical_rank(std::string_view name) {
    return std::tuple(canonical_letters.find(name[0]),
                      name[0] == 'z' && name.size() > 1 ? canonical_letters.find(name[1]) : 0, name);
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

std::pair<unsigned, unsigned> version_in(std::string_view text) {
    unsigned major = 0, minor = 0;
    const char* end = text.data() + text.size();
    const char* after_major = std::from_chars(text.data() + version_start(text), end, major).ptr;
    if (after_major != end)
        std::from_chars(after_major + 1, end, minor);
    return {major, minor};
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
    for_each_part(read_base(text, where), '_', [&](std::string_view run) {
        for (size_t length; !run.empty(); run.remove_prefix(length)) {
            length = first_extension_length(run);
            if (run[0] != 'g')
                add(run.substr(0, length), where);
            else
                insert_missing(groups::g, where), check_conflicts(where);
        }
    });
}

// Gives the extensions that follow the word size or the profile.
std::string_view Architecture::read_base(std::string_view text, Span where) {
    if (constexpr size_t length = std::string_view("rva23u64").size();
        text.starts_with("rv") && text.size() > 2 && is_letter(text[2])) {
        FeatureSet profile = feature_table.require("profile", text.substr(0, length), where).all;
        features_ = profile & groups::settings;
        edition_ = Edition::v20191213;
        insert_missing(profile, where);
        return text.substr(length);
    }
    if (!text.starts_with("rv32") && !text.starts_with("rv64"))
        fail(where, "the architecture `{}` must start with `rv32`, `rv64`, or a profile such as `rva23u64`", text);
    if (text.size() == 4 || std::string_view("ieg").find(text[4]) == text.npos)
        fail(where, "the architecture `{}` must have the base `i`, `e` or `g`", text);
    features_ = text[2] == '6' ? feature::rv64 : feature::rv32;
    return text.substr(4);
}

FeatureSet Architecture::features() const {
    FeatureSet all = features_;
    for (const Part& part : parts)
        all |= part.given.when(features_.has_all(part.whole));
    return all;
}

bool Architecture::has(std::string_view name) const {
    return std::any_of(extensions_.begin(), extensions_.end(), [&](const Extension& one) { return one.name == name; });
}

void Architecture::add(std::string_view text, Span where) {
    size_t start = version_start(text);
    auto [major, minor] = version_in(text);
    insert({to_lower(text.substr(0, start)), major, minor}, start != text.size(), where);
    check_conflicts(where);
}

void Architecture::check_conflicts(Span where) const {
    FeatureSet all = features();
    for (const Conflict& conflict : conflicts)
        if (all.has_any(conflict.one) && all.has_any(conflict.other))
            fail(where, "{}", conflict.message);
}

void Architecture::insert(Extension extension, bool has_version, Span where) {
    // A vendor's extension is only recorded, for use with `.insn`.
    bool is_vendors = has_version && extension.name.size() > 1 && extension.name[0] == 'x';
    const isa::FeatureRow* known = is_vendors ? feature_table.find("extension", extension.name)
                                              : &feature_table.require("extension", extension.name, where);
    if (!known && extensions_.size() >= max_extensions && !has(extension.name))
        fail(where, "an architecture can have at most {} extensions", max_extensions);
    if (!has_version) {
        unsigned version = version_of(feature_details[feature_table.index_of(*known)], edition_);
        extension.major = version / 10;
        extension.minor = version % 10;
    }
    auto place = std::find_if(extensions_.begin(), extensions_.end(), [&](const Extension& other) {
        return canonical_rank(other.name) >= canonical_rank(extension.name);
    });
    // Before version 2.1, the base had these two in it.
    bool old_base = extension.name == "i" && std::pair(extension.major, extension.minor) < std::pair(2u, 1u);
    features_ |= known ? known->own : FeatureSet();
    if (place == extensions_.end() || place->name != extension.name)
        extensions_.insert(place, std::move(extension));
    else if (has_version)
        *place = std::move(extension);
    insert_missing(old_base ? feature::zicsr | feature::zifencei : known ? known->all : FeatureSet(), where);
}

void Architecture::insert_missing(const FeatureSet& wanted, Span where) {
    while (!features_.has_all(wanted))
        insert({std::string(feature_table.first_of(wanted - features_).name)}, false, where);
}

void Architecture::remove(std::string_view name, Span where) {
    if (name == "i" || name == "e")
        fail(where, "the base `{}` cannot be removed", name);
    if (!has(name))
        feature_table.require("extension", name, where);
    FeatureSet removed = groups::compressed.when(name == "c");
    std::vector<Extension> kept = std::move(extensions_);
    extensions_.clear();
    features_ &= feature::rv32 | feature::rv64;
    for (Extension& extension : kept)
        if (const isa::FeatureRow* row = feature_table.find("extension", extension.name);
            extension.name != name && !(row && removed.has_any(row->own)))
            insert(std::move(extension), true, where);
}

std::string Architecture::text() const {
    if (!is_classic() && features() != features_) {
        Architecture spelt_out = *this;
        spelt_out.insert_missing(features(), {});
        return spelt_out.text();
    }
    std::string text = is_64() ? "rv64" : "rv32";
    for (const Extension& extension : extensions_) {
        // That edition has no names for them, and an older linker would take them for unknown extensions.
        if (edition_ == Edition::v2_2 && (is_classic() || extensions_[0].minor == 0) &&
            (extension.name == "zicsr" || extension.name == "zifencei"))
            continue;
        append(text, "{}{}{}p{}", text.size() > 4 ? "_" : "", extension.name, extension.major, extension.minor);
    }
    return text;
}

std::string joined_architecture(std::string_view a, std::string_view b) {
    constexpr size_t prefix = std::string_view("rv64").size();
    std::map<decltype(canonical_rank("")), std::string_view> extensions;
    for (std::string_view text : {a, b}) {
        for_each_part(text.substr(std::min(prefix, text.size())), '_', [&](std::string_view word) {
            if (std::string_view name = word.substr(0, version_start(word)); !name.empty()) {
                std::string_view& kept = extensions.try_emplace(canonical_rank(name), word).first->second;
                kept = version_in(word) > version_in(kept) ? word : kept;
            }
        });
    }
    std::string joined(a.substr(0, prefix));
    for (const auto& [rank, word] : extensions)
        joined.append(joined.size() > prefix ? "_" : "").append(word);
    return joined;
}

std::string_view extension_for(const FeatureSet& missing) {
    const isa::FeatureRow& first = feature_table.first_of(missing);
    std::string_view usual = feature_details[feature_table.index_of(first)].usual;
    return usual.empty() ? first.name : usual;
}

} // namespace tenon::riscv
