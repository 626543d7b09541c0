// Sections that relaxation takes bytes out of, or puts a few into.
#pragma once

#include "link/context.h"

namespace tenon::linker {

/// The input's bytes with some cuts made. Symbols and relocations follow the bytes that they are on.
class CutContents : public Contents {
public:
    uint64_t address_at(const InputSection& section, uint64_t offset) const override {
        return section.address + new_offset(offset);
    }
    void write(Link& link, const InputSection& section, uint8_t* out) const override;

    uint64_t new_offset(uint64_t offset) const;
    /// The same for the end of something, which stays before any zeros that are put in there.
    uint64_t new_end(uint64_t offset) const;
    /// Takes out `size` bytes from `offset` on, or with a negative size puts zeros before `offset`. Each cut must lie
    /// after the one before it.
    void cut(uint32_t offset, int32_t size);
    size_t count() const { return cuts_.size(); }
    void undo_to(size_t count) { cuts_.resize(count); }
    int32_t removed() const { return cuts_.empty() ? 0 : cuts_.back().total; }

protected:
    /// Changes instructions before the relocations, which must be sorted, are applied.
    virtual void patch(const InputSection& /*section*/, uint8_t* /*out*/) const {}

private:
    struct Cut {
        uint32_t offset;
        int32_t size;
        /// By this and all earlier cuts.
        int32_t total;

        bool moves(int64_t place) const { return place >= int64_t{offset} + (size > 0); }
        uint32_t end() const { return offset + std::max(size, 0); }
    };

    std::vector<Cut> cuts_;
};

} // namespace tenon::linker
