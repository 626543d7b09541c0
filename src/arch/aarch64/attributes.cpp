// The format is that of "Build Attributes for the Arm 64-bit Architecture".
#include "arch/aarch64/attributes.h"

#include "arch/aarch64/relocations.h"

#include <algorithm>

namespace tenon::aarch64 {
namespace {

struct TagName {
    std::string_view subsection, name;
    unsigned tag;
};
constexpr TagName tag_names[] = {{"aeabi_feature_and_bits", "Tag_Feature_BTI", 0},
                                 {"aeabi_feature_and_bits", "Tag_Feature_PAC", 1},
                                 {"aeabi_feature_and_bits", "Tag_Feature_GCS", 2},
                                 {"aeabi_pauthabi", "Tag_PAuth_Platform", 1},
                                 {"aeabi_pauthabi", "Tag_PAuth_Schema", 2}};

// Each is looked for among the others, so their number is bounded. Compilers write five.
constexpr size_t most_entries = 1024;

// Whether it is the second of the two.
bool read_choice(Scanner& text, std::string_view first, std::string_view second) {
    text.expect(',');
    bool is_second = text.accept_name(second);
    if (!is_second && !text.accept_name(first))
        text.fail_expected(fmt::format("`{}` or `{}`", first, second));
    return is_second;
}

uint64_t read_unsigned(AssemblerCore& as, Scanner& text) {
    Location start = text.location();
    return check_range(start, "this number", Recorder(as).read_constant(text), 0, UINT32_MAX);
}

uint64_t read_tag(AssemblerCore& as, Scanner& text, std::string_view subsection) {
    for (const TagName& row : tag_names)
        if (row.subsection == subsection && text.accept_name(row.name))
            return row.tag;
    return read_unsigned(as, text);
}

} // namespace

void BuildAttributes::read_subsection(Scanner& text) {
    std::string_view name = text.name();
    if (name.empty())
        text.fail_expected("the name of a subsection");
    auto known = std::ranges::find(subsections_, name, &Subsection::name);
    size_t index = known - subsections_.begin();
    if (known == subsections_.end() || !text.done()) {
        bool is_optional = read_choice(text, "required", "optional"), has_texts = read_choice(text, "uleb128", "ntbs");
        if (index == most_entries)
            fail(name, "there may be at most {} subsections", most_entries);
        if (known == subsections_.end())
            subsections_.push_back({std::string(name), is_optional, has_texts});
        else if (known->is_optional != is_optional || known->has_texts != has_texts)
            fail(name, "`{}` was declared otherwise before", name);
    }
    current_ = index;
}

void BuildAttributes::read_attribute(AssemblerCore& as, Scanner& text) {
    Location start = text.location();
    if (subsections_.empty())
        fail(start, "an attribute needs an `.aeabi_subsection` before it");
    Subsection& subsection = subsections_[current_];
    Attribute given{read_tag(as, text, subsection.name), 0, {}};
    text.expect(',');
    if (subsection.has_texts)
        given.text = as.reader->string(text);
    else
        given.number = read_unsigned(as, text);
    if (given.text.find('\0') != given.text.npos)
        fail(start, "an attribute's text cannot hold a zero byte");
    auto known = std::ranges::find(subsection.attributes, given.tag, &Attribute::tag);
    if (known != subsection.attributes.end() && *known != given)
        fail(start, "this attribute has another value already");
    if (known == subsection.attributes.end() && subsection.attributes.size() == most_entries)
        fail(start, "a subsection may have at most {} attributes", most_entries);
    if (known == subsection.attributes.end())
        subsection.attributes.push_back(std::move(given));
}

void BuildAttributes::write(AssemblerCore& as) const {
    if (subsections_.empty())
        return;
    ByteBuffer bytes;
    bytes.put('A', 1);
    for (const Subsection& subsection : subsections_) {
        size_t start = bytes.size();
        bytes.put(0, 4);
        bytes.put_string(subsection.name);
        bytes.put(subsection.is_optional, 1);
        bytes.put(subsection.has_texts, 1);
        for (const Attribute& attribute : subsection.attributes) {
            bytes.put_uleb(attribute.tag);
            subsection.has_texts ? bytes.put_string(attribute.text) : bytes.put_uleb(attribute.number);
        }
        store<uint32_t>(bytes.data() + start, bytes.size() - start);
    }
    as.switch_to(as.section({".ARM.attributes", SectionKind{SHT_AARCH64_ATTRIBUTES}}));
    as.bytes(bytes.span());
}

} // namespace tenon::aarch64
