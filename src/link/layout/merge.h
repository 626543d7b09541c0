// Sections of strings or constants, of which the output needs each only once.
#pragma once

#include "link/context.h"

#include <algorithm>

namespace tenon::linker {

/// A section cut into its strings or constants.
class SplitSection : public Contents {
public:
    struct Piece {
        uint32_t offset;
        /// Its hash, until it is merged. Then it says where the piece went.
        uint32_t value;
    };

    void split(const InputSection& section);
    std::string_view text_of(uint32_t piece) const {
        return {text.data() + pieces[piece].offset, pieces[piece + 1].offset - pieces[piece].offset};
    }
    /// An offset outside the section counts from the nearest piece.
    const Piece& piece_at(uint64_t offset) const {
        uint32_t inside = std::clamp<int64_t>(offset, 0, text.size() - 1);
        const Piece* piece = &pieces[first_in_block_[inside >> block_bits]];
        // A block seldom has more pieces than this, and a loop's end would be mispredicted.
        piece += piece[1].offset <= inside;
        piece += piece[1].offset <= inside;
        while (piece[1].offset <= inside)
            ++piece;
        return *piece;
    }

    std::string_view text;
    /// With one more, which marks the end.
    std::vector<Piece> pieces;

private:
    static constexpr unsigned block_bits = 6;

    size_t end_of_string(size_t at, size_t unit) const;

    /// The piece that holds the first byte of each block.
    std::vector<uint32_t> first_in_block_;
};

bool can_merge_together(const Object::Section& a, const Object::Section& b);

/// Merges as GNU ld does: a piece stays in the first section that has it, and a string may share the end of another.
void merge_in_place(Link& link, std::span<OutputSection* const> outputs);

} // namespace tenon::linker
