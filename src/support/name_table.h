// Looks up a fixed set of names, such as mnemonics, registers or directives, in any letter case.
// The table is built at compile time. A name is packed into two integers, so a lookup is a multiply and a compare.
#pragma once

#include "support/text.h"
#include "support/vectors.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>
#include <type_traits>

namespace tenon {

/// The first and last eight bytes of a name, with letters in lower case. That is all of a name of up to 16 bytes.
class PackedName {
    static constexpr uint64_t lower_case = 0x2020202020202020;

    template <typename T>
    static constexpr uint64_t read(const char* text) {
        if (!std::is_constant_evaluated())
            return load<T>(text);
        uint64_t value = 0;
        for (size_t i = 0; i < sizeof(T); ++i)
            value |= uint64_t{uint8_t(text[i])} << 8 * i;
        return value;
    }

public:
    uint64_t head = 0;
    uint64_t tail = 0;

    constexpr PackedName() = default;
    constexpr explicit PackedName(std::string_view name) : head(lower_case), tail(name.size()) {
        size_t size = name.size();
        if (size >= 8) {
            head |= read<uint64_t>(name.data());
            tail += read<uint64_t>(name.data() + size - 8) | lower_case;
        } else if (size >= 4) {
            head |= read<uint32_t>(name.data()) | read<uint32_t>(name.data() + size - 4) << 8 * (size - 4);
        } else if (size > 0) {
            for (size_t at : {size_t{0}, size / 2, size - 1})
                head |= uint64_t{uint8_t(name[at])} << 8 * at;
        }
    }
    /// The same without a branch, for a name in padded text.
    static PackedName in_text(std::string_view name) {
        size_t size = name.size(), first = std::min<size_t>(size, 8);
        PackedName packed;
        packed.head = (load<uint64_t>(name.data()) & load<uint64_t>(mask_of_first(first))) | lower_case;
        packed.tail = size + ((load<uint64_t>(name.data() + size - first) | lower_case) & -uint64_t{size >= 8});
        return packed;
    }

    constexpr uint32_t hash() const { return (head + std::rotl(tail, 29)) * 0x9e3779b97f4a7c15 >> 40; }
    constexpr bool operator==(const PackedName&) const = default;
};

/// An index over an array of rows, each a string_view or a struct with a `name`:
///
///     constexpr RegisterRow registers[] = {{"rax", ...}, ...};
///     constexpr NameTable register_table(registers);
///     if (const RegisterRow* row = register_table.find(word)) ...
///
/// Of two rows with one name, the first is found.
template <typename Row, size_t count>
class NameTable {
public:
    constexpr explicit NameTable(const Row (&rows)[count]) : rows_(rows) { build(); }
    constexpr explicit NameTable(const std::array<Row, count>& rows) : rows_(rows.data()) { build(); }

    constexpr const Row* find(std::string_view name) const { return find(name, PackedName(name)); }
    /// Quicker, for a name in padded text.
    const Row* find_in_text(std::string_view name) const { return find(name, PackedName::in_text(name)); }
    [[gnu::always_inline]] constexpr const Row* find(std::string_view name, PackedName key) const {
        for (uint32_t slot = key.hash(); uint32_t entry = slots_[slot % slot_count]; ++slot) {
            const Row& row = rows_[entry - 1];
            if (keys_[entry - 1] == key && name_of(row).size() == name.size() &&
                (name.size() <= 16 || equal_ignoring_case(name_of(row), name)))
                return &row;
        }
        return nullptr;
    }

    /// "did you mean `x`?", or empty.
    std::string suggest(std::string_view word) const {
        NearestName nearest(word);
        for (size_t i = 0; i < count; ++i)
            nearest.consider(name_of(rows_[i]));
        return nearest.note();
    }

private:
    static_assert(count < 0xffff);
    static constexpr size_t slot_count = std::bit_ceil(3 * count);

    static constexpr std::string_view name_of(const Row& row) {
        if constexpr (std::is_convertible_v<Row, std::string_view>)
            return row;
        else
            return row.name;
    }

    constexpr void build() {
        for (size_t i = 0; i < count; ++i) {
            keys_[i] = PackedName(name_of(rows_[i]));
            uint32_t slot = keys_[i].hash();
            while (slots_[slot % slot_count])
                ++slot;
            slots_[slot % slot_count] = static_cast<uint16_t>(i + 1);
        }
    }

    const Row* rows_;
    uint16_t slots_[slot_count] = {};
    PackedName keys_[count] = {};
};

} // namespace tenon
