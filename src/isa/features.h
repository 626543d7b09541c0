// What a processor has, and what an instruction needs. Each target's features, with all that they imply, and its named
// sets of them, such as architectures and processors, are rows of its tables.
#pragma once

#include "support/error.h"

#include <array>
#include <bit>
#include <functional>
#include <span>

namespace tenon::isa {

class FeatureSet {
    // Clang evaluates it at compile time only if it comes before its uses.
    constexpr FeatureSet each(const FeatureSet& other, auto combine) const {
        return FeatureSet(combine(words_[0], other.words_[0]), combine(words_[1], other.words_[1]),
                          combine(words_[2], other.words_[2]), combine(words_[3], other.words_[3]));
    }

public:
    static constexpr unsigned capacity = 256;

    constexpr FeatureSet() = default;
    constexpr explicit FeatureSet(uint64_t a, uint64_t b = 0, uint64_t c = 0, uint64_t d = 0) : words_{a, b, c, d} {}
    static constexpr FeatureSet of(unsigned index) {
        FeatureSet set;
        set.words_[index / 64] = uint64_t{1} << index % 64;
        return set;
    }

    constexpr explicit operator bool() const { return words_[0] | words_[1] | words_[2] | words_[3]; }
    constexpr bool operator==(const FeatureSet&) const = default;
    constexpr bool has_all(const FeatureSet& other) const { return !(other - *this); }
    constexpr bool has_any(const FeatureSet& other) const { return bool(*this & other); }

    constexpr FeatureSet operator|(const FeatureSet& other) const { return each(other, std::bit_or()); }
    constexpr FeatureSet operator&(const FeatureSet& other) const { return each(other, std::bit_and()); }
    /// Those that `other` lacks.
    constexpr FeatureSet operator-(const FeatureSet& other) const {
        return each(other, [](uint64_t a, uint64_t b) { return a & ~b; });
    }
    constexpr FeatureSet& operator|=(const FeatureSet& other) { return *this = *this | other; }
    constexpr FeatureSet& operator&=(const FeatureSet& other) { return *this = *this & other; }
    constexpr FeatureSet& operator-=(const FeatureSet& other) { return *this = *this - other; }
    /// This if the condition holds, and otherwise none.
    constexpr FeatureSet when(bool condition) const { return condition ? *this : FeatureSet(); }

    /// Features count from 0 in the order of their rows.
    constexpr uint64_t word(unsigned index) const { return words_[index]; }

private:
    std::array<uint64_t, capacity / 64> words_ = {};
};

/// A feature, or a name for several.
struct FeatureRow {
    /// Such as "extension", "architecture" or "processor". Each kind has names of its own.
    std::string_view kind;
    std::string_view name;
    /// What the name itself stands for, and that with all that it implies.
    FeatureSet own, all;
    /// For messages: what to call it, and how to get it. Either may be empty.
    std::string_view description, advice;
    /// Those of `all` that come with it, but that it can do without.
    FeatureSet optional;
};

class FeatureTable {
public:
    /// The first `count` rows are the single features.
    constexpr FeatureTable(std::span<const FeatureRow> rows, size_t count) : rows_(rows), count_(count) {}

    std::span<const FeatureRow> rows() const { return rows_; }
    std::span<const FeatureRow> features() const { return rows_.first(count_); }
    /// Where the row's details are, in a target that has some.
    size_t index_of(const FeatureRow& row) const { return &row - rows_.data(); }

    /// In any letter case. Null if there is none.
    const FeatureRow* find(std::string_view kind, std::string_view name) const;
    /// The same, but throws an error that offers the nearest name.
    const FeatureRow& require(std::string_view kind, std::string_view name, Span where) const;

    /// `set` without these features, and without all that imply one of them.
    FeatureSet without(FeatureSet set, const FeatureSet& removed) const;
    /// The first feature of a set that is not empty, or the last.
    const FeatureRow& first_of(const FeatureSet& set) const;
    const FeatureRow& last_of(const FeatureSet& set) const;

private:
    std::span<const FeatureRow> rows_;
    size_t count_;
};

/// "`what` needs the `sve` extension". The note is the row's own advice, or else `advice` with the name for its `{}`.
Error missing_feature(Span where, std::string_view what, const FeatureRow& feature, std::string_view advice = {});

} // namespace tenon::isa
