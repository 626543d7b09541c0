// A set of extensions, as `-march`, `.attribute arch` and `.option arch` spell it.
#pragma once

#include "arch/riscv/forms.h"
#include "support/error.h"

#include <vector>

namespace tenon::riscv {

/// The editions of the unprivileged specification. They differ in the versions that they give the base extensions.
enum class Edition : uint8_t { v2_2, v20190608, v20191213 };

class Architecture {
public:
    Architecture() = default;
    /// `text` is like `rv64gc_zba` or `rva23u64_zfh`. Errors are put at `where`.
    Architecture(std::string_view text, Edition edition, Span where);

    /// `text` is a name with an optional version, such as `zbb` or `m2p0`. What it implies is added too.
    void add(std::string_view text, Span where);
    /// Does nothing to an extension that another one implies. With `c`, all the compressed extensions go.
    void remove(std::string_view name, Span where);

    /// With the parts that its extensions have without naming them.
    FeatureSet features() const;
    bool is_64() const { return features_.has_any(feature::rv64); }
    /// Whether it has only extensions from the time of binutils 2.40.
    bool is_classic() const { return groups::classic.has_all(features_); }
    bool has(std::string_view name) const;
    /// In canonical order and with versions, as the ELF attribute has it.
    std::string text() const;

private:
    struct Extension {
        std::string name;
        unsigned major = 0, minor = 0;
    };

    void insert(Extension extension, bool has_version, Span where);
    void insert_missing(const FeatureSet& wanted, Span where);
    std::string_view read_base(std::string_view text, Span where);
    void check_conflicts(Span where) const;

    std::vector<Extension> extensions_;
    FeatureSet features_;
    Edition edition_ = Edition::v2_2;
};

/// Joins two values of the ELF attribute. Each extension, known or not, gets the later of its versions.
std::string joined_architecture(std::string_view a, std::string_view b);

/// The extension to ask for, to get the first feature in `missing`. It is the usual one, rather than the smallest.
std::string_view extension_for(const FeatureSet& missing);

} // namespace tenon::riscv
