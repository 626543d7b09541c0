// Structures, byte arrays and `DIM LOCAL` blocks: small pieces of BASIC's memory that are given back when unused.
#pragma once

#include "basic/language/memory.h"

namespace tenon::basic {

/// The members of a structure, which follow one another without padding.
struct Layout {
    struct Member {
        /// An array's ends in `(`, and a structure's in `{`.
        std::string name;
        Cell cell;
        const Layout* layout = nullptr;
        std::vector<size_t> extents = {};
        size_t offset = 0;

        auto operator<=>(const Member&) const = default;
    };

    /// In any case, but a member that is spelt just so comes first. Null if there is none.
    const Member* find(std::string_view name) const;

    std::vector<Member> members;
    size_t size = 0;
    bool has_text = false;
    unsigned depth = 1;
    /// What a program sees of it.
    uint32_t number = 0;
};

size_t size_of(Cell cell, const Layout* layout);

/// `a{} = b{}`, or the same for an array.
void assign_whole(Array& to, Datum value);

class Heap : public std::enable_shared_from_this<Heap> {
public:
    static constexpr unsigned max_depth = 100;
    /// Of a layout or an array. Programs take 0 and 1 for none.
    static constexpr uint32_t first_number = 2;

    explicit Heap(Memory& memory) : memory_(memory) {}

    /// Filled with zeros.
    std::shared_ptr<Array> make_array(Cell cell, const Layout* layout, std::vector<size_t> extents);
    /// Never given back.
    int64_t allocate(size_t size);

    /// The same members always give the same layout.
    const Layout& layout_of(std::vector<Layout::Member> members);
    const Layout* layout_numbered(uint32_t number) const {
        return number - first_number < layouts_.size() ? &layouts_[number - first_number] : nullptr;
    }

    /// The string in the `text` cell at `address`, which holds a number for it and its length.
    std::string_view text(int64_t address);
    void set_text(int64_t address, std::string_view text);
    /// Each string gets a copy of its own.
    void copy(const Packing& to, int64_t from, size_t count);

private:
    void release(const Packing& block, size_t count);

    Memory& memory_;
    int64_t next_ = 0, end_ = 0;
    /// By size.
    std::map<size_t, std::vector<int64_t>> free_blocks_;
    std::deque<Layout> layouts_;
    std::map<std::vector<Layout::Member>, const Layout*> layouts_by_members_;
    /// Number 0 is the empty string.
    std::deque<std::string> texts_{1};
    std::vector<uint32_t> free_texts_;
};

} // namespace tenon::basic
