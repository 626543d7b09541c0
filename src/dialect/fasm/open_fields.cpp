#include "dialect/fasm/open_fields.h"

#include "object/relocation.h"

#include <algorithm>

namespace tenon::fasm {
namespace {

constexpr unsigned longest_instruction = 16;
/// As a fixup's location, this says that its bytes are final. Erasing each at once would take quadratic time.
constexpr char filled_mark[] = "";

/// A fixup's bytes as the source sees them.
class OpenField {
public:
    OpenField(Assembler& as, SectionId section, Fixup& fixup)
        : fixup_(fixup), kind_((*as.encoder().traits.relocations)[fixup.type]) {
        std::copy_n(as.contents(section).begin() + fixup.offset, size(), bytes_);
        Value value = as.reduce(fixup.value);
        auto offset_of = [&](SymbolId id) { return as.section_of(as[id]) ? as.offset_of(as[id]) : 0; };
        uint64_t addend = value.constant + offset_of(value.plus) - offset_of(value.minus);
        Origin origin = kind_.formula.origin;
        if (value.minus)
            addend += fixup.offset;
        is_distance_ = (origin == Origin::place || origin == Origin::place_word || value.minus) &&
                       as.section_of(as[value.plus]) == section;
        if (is_distance_)
            addend = from_origin(origin == Origin::place_word ? origin : Origin::place, addend, fixup.offset);
        kind_.write(bytes_, static_cast<int64_t>(addend));
        shown_ = kind_.read(bytes_);
    }

    unsigned size() const { return kind_.field->size; }
    uint8_t& operator[](size_t index) { return bytes_[index]; }

    /// Gives the bytes for the section. A distance stays as it now is, and a relocation gets the new addend.
    std::span<const uint8_t> close() {
        if (is_distance_) {
            fixup_.location = filled_mark;
            return {bytes_, size()};
        }
        int64_t change = wrapping_subtract(kind_.read(bytes_), shown_);
        fixup_.value.constant = wrapping_add(fixup_.value.constant, change);
        kind_.write(bytes_, 0);
        return {bytes_, size()};
    }

private:
    Fixup& fixup_;
    const RelocationKind& kind_;
    bool is_distance_ = false;
    int64_t shown_ = 0;
    uint8_t bytes_[8] = {};
};

// Fixups are in the order of their instructions.
template <typename Visit>
void for_each_open_field(Assembler& as, SectionId section, uint64_t begin, uint64_t end, Visit visit) {
    std::span<Fixup> fixups = as.fixups(section);
    auto at = std::partition_point(fixups.begin(), fixups.end(),
                                   [&](const Fixup& fixup) { return fixup.offset + longest_instruction <= begin; });
    for (; at != fixups.end() && at->offset < end + longest_instruction; ++at) {
        OpenField field(as, section, *at);
        uint64_t from = std::max<uint64_t>(begin, at->offset), to = std::min<uint64_t>(end, at->offset + field.size());
        if (from < to && at->location != filled_mark)
            visit(field, at->offset, from, to);
    }
}

} // namespace

void show_open_fields(Assembler& as, SectionId section, uint64_t offset, std::span<uint8_t> bytes) {
    for_each_open_field(as, section, offset, offset + bytes.size(),
                        [&](OpenField& field, uint64_t start, uint64_t from, uint64_t to) {
                            std::copy_n(&field[from - start], to - from, &bytes[from - offset]);
                        });
}

void patch_open_fields(Assembler& as, SectionId section, uint64_t offset, std::span<const uint8_t> bytes) {
    as.patch(section, offset, bytes);
    for_each_open_field(as, section, offset, offset + bytes.size(),
                        [&](OpenField& field, uint64_t start, uint64_t from, uint64_t to) {
                            std::copy_n(&bytes[from - offset], to - from, &field[from - start]);
                            as.patch(section, start, field.close());
                        });
}

void drop_filled_fields(Assembler& as, SectionId section) {
    std::erase_if(as.fixups(section), [](const Fixup& fixup) { return fixup.location == filled_mark; });
}

} // namespace tenon::fasm
