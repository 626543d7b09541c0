// The global symbols, by name and in order of first mention. They never move.
//
// Files are resolved one at a time, since their order decides what wins. But most of that work is finding the names,
// and for that any order will do. So the threads give each name of many files its Symbol ahead of time, and such a
// symbol counts as absent until the resolver comes to a file that mentions it.
#pragma once

#include "link/model.h"
#include "link/workers.h"

namespace tenon::linker {

class SymbolTable {
public:
    Symbol* find(std::string_view name) const { return find(name, hash_name(name)); }
    Symbol* find(std::string_view name, uint32_t hash) const;

    /// The name must outlive the link.
    Symbol& intern(std::string_view name) { return intern(name, hash_name(name)); }
    Symbol& intern(std::string_view name, uint32_t hash);

    /// Fills in the global part of each file's `symbols`. Each of those must go through `mention` before it is used.
    void find_ahead(Workers& workers, std::span<ObjectFile* const> files);
    Symbol& mention(Symbol& symbol) {
        if (symbol.number == unmentioned) {
            symbol.number = 0;
            all_.push_back(&symbol);
        }
        return symbol;
    }

    /// Makes room for so many more.
    void reserve(size_t count);
    const std::vector<Symbol*>& all() const { return all_; }

private:
    static constexpr uint32_t unmentioned = UINT32_MAX, block_size = 512;

    /// Numbers for new symbols. A thread takes some at a time, so that it seldom waits for another.
    struct Supply {
        static constexpr uint32_t size = 16;
        uint32_t next = 0;
    };
    struct alignas(64) Block {
        std::byte bytes[block_size * sizeof(Symbol)];
    };

    Symbol* symbol_at(uint32_t number) const {
        return reinterpret_cast<Symbol*>(blocks_[number / block_size]->bytes) + number % block_size;
    }
    uint64_t slot_at(size_t index) const;
    Symbol& claim(std::string_view name, uint32_t hash, Supply& supply);
    void find_names_of(ObjectFile& file);

    /// A name's hash in the high half and its symbol's number in the low one, or 0.
    mutable std::vector<uint64_t> slots_ = std::vector<uint64_t>(16);
    std::vector<std::unique_ptr<Block>> blocks_;
    std::atomic<uint32_t> numbers_given_ = Supply::size;
    /// How many numbers the slots and blocks have room for.
    size_t room_ = 0;
    Supply own_supply_;
    std::vector<Symbol*> all_;
};

} // namespace tenon::linker
