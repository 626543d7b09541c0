// Merging that gives GNU ld's bytes. Each string or constant stays in the first section that has it, with the alignment
// that it had there, and a string that ends another shares its bytes.
#include "link/layout/merge.h"

namespace tenon::linker {
namespace {

struct KeptPiece {
    /// Without the zero that ends a string.
    std::string_view text;
    /// The place of the copy that counts. Later, where the piece is in the output.
    const InputSection* home;
    uint32_t offset;
    uint32_t alignment;
    /// The longer string that holds it.
    const KeptPiece* host = nullptr;
};

struct InPlaceGroup {
    std::vector<InputSection*> sections;
    std::vector<KeptPiece> kept = {};

    const Object::Section& like() const { return *sections[0]->header; }
    uint32_t terminator_size() const { return like().flags & SectionFlag::strings ? like().entry_size : 0; }
};

// A piece's value is its index in the group's `kept`.
class MergedInPlace final : public SplitSection {
public:
    explicit MergedInPlace(std::shared_ptr<const InPlaceGroup> group) : group_(std::move(group)) {}
    static MergedInPlace& of(const InputSection& section) { return static_cast<MergedInPlace&>(*section.contents); }

    uint64_t address_at(const InputSection& section, uint64_t offset) const override {
        if (offset == text.size())
            return section.address + section.size;
        const Piece& piece = piece_at(offset);
        const KeptPiece& kept = group_->kept[piece.value];
        return kept.home->address + kept.offset + (offset - piece.offset);
    }
    void write(Link&, const InputSection& section, uint8_t* out) const override {
        std::memset(out, 0, section.size);
        for (const KeptPiece* piece : held)
            std::memcpy(out + piece->offset, piece->text.data(), piece->text.size());
    }

    std::vector<const KeptPiece*> held;

private:
    std::shared_ptr<const InPlaceGroup> group_;
};

// Otherwise the pieces could not keep their alignment.
bool has_aligned_entries(const Object::Section& header) {
    return header.entry_size >= header.alignment
               ? header.entry_size % header.alignment == 0
               : header.flags & SectionFlag::strings && std::has_single_bit(header.entry_size);
}

// Of equal pieces, the first with the strictest alignment counts.
void drop_equal_pieces(InPlaceGroup& group) {
    uint32_t terminator = group.terminator_size(), widest = group.like().alignment;
    HashIndex index;
    for (const InputSection* section : group.sections) {
        MergedInPlace& input = MergedInPlace::of(*section);
        for (uint32_t i = 0; i + 1 < input.pieces.size(); ++i) {
            SplitSection::Piece& piece = input.pieces[i];
            std::string_view text = input.text_of(i);
            if (text.find_first_not_of('\0', text.size() - terminator) == text.npos)
                text.remove_suffix(terminator);
            uint32_t alignment = 1u << std::countr_zero(piece.offset | widest);
            // Such zeros are most likely padding, and the end of any string will do for them.
            if (text.empty() && alignment < widest)
                alignment = 0;
            uint32_t& entry = index.claim(piece.value, [&](uint32_t at) { return group.kept[at - 1].text == text; });
            if (!entry) {
                group.kept.push_back({text, section, piece.offset, alignment});
                entry = group.kept.size();
            } else if (group.kept[entry - 1].alignment < alignment) {
                group.kept[entry - 1] = {text, section, piece.offset, alignment};
            }
            piece.value = entry - 1;
        }
    }
}

// When strings are sorted by their ends, each comes just before those that end with it.
void find_hosts(InPlaceGroup& group) {
    struct Key {
        uint64_t last_bytes;
        uint32_t remainder;
        KeptPiece* piece;
    };
    // If all are aligned alike, only those whose sizes differ by a multiple of that can share.
    uint32_t common = group.kept[0].alignment;
    KeptPiece* padding = nullptr;
    for (KeptPiece& piece : group.kept) {
        padding = piece.alignment ? padding : &piece;
        common = !piece.alignment || piece.alignment == common ? common : 1;
    }
    std::vector<Key> keys;
    keys.reserve(group.kept.size());
    for (KeptPiece& piece : group.kept) {
        if (&piece == padding)
            continue;
        Key& key = keys.emplace_back(Key{0, uint32_t(piece.text.size() % common), &piece});
        for (size_t i = 0; i < std::min<size_t>(piece.text.size(), 8); ++i)
            key.last_bytes |= uint64_t{uint8_t(piece.text.rbegin()[i])} << (56 - 8 * i);
    }
    std::sort(keys.begin(), keys.end(), [](const Key& a, const Key& b) {
        if (a.remainder != b.remainder || a.last_bytes != b.last_bytes)
            return std::tie(a.remainder, a.last_bytes) < std::tie(b.remainder, b.last_bytes);
        return std::lexicographical_compare(a.piece->text.rbegin(), a.piece->text.rend(), b.piece->text.rbegin(),
                                            b.piece->text.rend(), std::less<uint8_t>());
    });
    const KeptPiece* host = nullptr;
    for (auto key = keys.rbegin(); key != keys.rend(); ++key) {
        KeptPiece& piece = *key->piece;
        if (host && host->alignment >= piece.alignment && host->text.ends_with(piece.text) &&
            (host->text.size() - piece.text.size()) % piece.alignment == 0)
            piece.host = host;
        else
            host = &piece;
    }
    if (padding)
        padding->host = host;
}

void lay_out_pieces(InPlaceGroup& group) {
    uint64_t alignment = group.like().alignment, terminator = group.terminator_size();
    bool were_padded = true;
    InputSection* last_filled = nullptr;
    for (InputSection* section : group.sections) {
        MergedInPlace& input = MergedInPlace::of(*section);
        were_padded &= section->size % alignment == 0;
        section->size = 0;
        for (const SplitSection::Piece& piece : std::span(input.pieces).first(input.pieces.size() - 1))
            if (const KeptPiece& kept = group.kept[piece.value];
                !kept.host && kept.home == section && kept.offset == piece.offset)
                input.held.push_back(&kept);
        for (const KeptPiece* held : input.held) {
            KeptPiece& kept = group.kept[held - group.kept.data()];
            kept.offset = align_up(section->size, kept.alignment);
            section->size = kept.offset + kept.text.size() + terminator;
        }
        if (section->size)
            last_filled = section;
        else
            section->header->alignment = 1;
    }
    if (were_padded)
        last_filled->size = align_up(last_filled->size, alignment);
    for (KeptPiece& kept : group.kept) {
        if (kept.host) {
            kept.home = kept.host->home;
            kept.offset = kept.host->offset + kept.host->text.size() - kept.text.size();
        }
    }
}

} // namespace

void merge_in_place(Link& link, std::span<OutputSection* const> outputs) {
    std::vector<std::shared_ptr<InPlaceGroup>> groups;
    std::vector<InputSection*> all;
    for (const OutputSection* output : outputs) {
        size_t first_group = groups.size();
        for_each_rule(*output, [&](const InputRule& rule) {
            for (InputSection* section : rule.has_mergeable ? rule.sections : std::span<InputSection* const>()) {
                if (section->role != InputSection::Role::mergeable || !has_aligned_entries(*section->header))
                    continue;
                auto group = std::find_if(groups.begin() + first_group, groups.end(), [&](const auto& candidate) {
                    return can_merge_together(candidate->like(), *section->header);
                });
                if (group == groups.end())
                    group = groups.insert(group, std::make_shared<InPlaceGroup>());
                (*group)->sections.push_back(section);
                section->contents = std::make_unique<MergedInPlace>(*group);
                all.push_back(section);
            }
        });
    }
    link.workers.for_each(all, [](const InputSection* section) { MergedInPlace::of(*section).split(*section); });
    link.workers.for_each(groups, [](const std::shared_ptr<InPlaceGroup>& group) {
        // The order of the inputs decides, whichever order the script gives them.
        std::stable_sort(group->sections.begin(), group->sections.end(), [&](auto* a, auto* b) {
            return a->file != b->file ? a->file->order < b->file->order : a->file->order != UINT32_MAX && a < b;
        });
        drop_equal_pieces(*group);
        if (group->terminator_size())
            find_hosts(*group);
        lay_out_pieces(*group);
    });
}

} // namespace tenon::linker
