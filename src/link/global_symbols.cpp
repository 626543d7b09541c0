#include "link/global_symbols.h"

namespace tenon::linker {

inline uint64_t SymbolTable::slot_at(size_t index) const {
    return std::atomic_ref(slots_[index & (slots_.size() - 1)]).load(std::memory_order_acquire);
}

Symbol* SymbolTable::find(std::string_view name, uint32_t hash) const {
    for (size_t at = hash; uint64_t slot = slot_at(at); ++at)
        if (Symbol* symbol = symbol_at(slot); slot >> 32 == hash && symbol->name == name)
            return symbol->number == unmentioned ? nullptr : symbol;
    return nullptr;
}

// Safe on any thread, while there is room.
inline Symbol& SymbolTable::claim(std::string_view name, uint32_t hash, Supply& supply) {
    for (size_t at = hash;; ++at) {
        uint64_t slot = slot_at(at);
        if (!slot) {
            if (supply.next % Supply::size == 0)
                supply.next = numbers_given_.fetch_add(Supply::size, std::memory_order_relaxed);
            Symbol* made = new (symbol_at(supply.next)) Symbol{.name = name, .number = unmentioned};
            if (std::atomic_ref(slots_[at & (slots_.size() - 1)])
                    .compare_exchange_strong(slot, uint64_t{hash} << 32 | supply.next, std::memory_order_acq_rel)) {
                ++supply.next;
                return *made;
            }
        }
        if (slot >> 32 == hash && symbol_at(slot)->name == name)
            return *symbol_at(slot);
    }
}

Symbol& SymbolTable::intern(std::string_view name, uint32_t hash) {
    if (numbers_given_.load(std::memory_order_relaxed) + Supply::size > room_) [[unlikely]]
        reserve(Supply::size);
    return mention(claim(name, hash, own_supply_));
}

void SymbolTable::reserve(size_t count) {
    count += numbers_given_;
    if (count > UINT32_MAX / 4)
        fail({}, "there are too many symbols");
    while (blocks_.size() * block_size < count)
        blocks_.push_back(std::make_unique_for_overwrite<Block>());
    if (4 * count > 3 * slots_.size()) {
        std::vector<uint64_t> old = std::exchange(slots_, std::vector<uint64_t>(std::bit_ceil(2 * count)));
        for (uint64_t slot : old) {
            size_t at = slot >> 32;
            while (slot && slot_at(at))
                ++at;
            slots_[at & (slots_.size() - 1)] |= slot;
        }
    }
    room_ = std::min(blocks_.size() * block_size, 3 * slots_.size() / 4);
}

// The slot, the symbol and its name are all far from the processor, so each is fetched some names ahead of its use.
void SymbolTable::find_names_of(ObjectFile& file) {
    constexpr ptrdiff_t lead = 8;
    const uint32_t first = file.object.first_global;
    const std::span<const uint32_t> hashes = file.hashes;
    auto likely_symbol = [&](size_t i) {
        uint64_t slot = i < hashes.size() ? slot_at(hashes[i]) : 0;
        return slot && slot >> 32 == hashes[i] ? symbol_at(slot) : nullptr;
    };
    Supply supply;
    for (ptrdiff_t i = -3 * lead; i < std::ssize(hashes); ++i) {
        if (i + 3 * lead < std::ssize(hashes))
            __builtin_prefetch(&slots_[hashes[i + 3 * lead] & (slots_.size() - 1)]);
        if (const Symbol* symbol = likely_symbol(i + 2 * lead))
            __builtin_prefetch(symbol);
        if (const Symbol* symbol = likely_symbol(i + lead))
            __builtin_prefetch(symbol->name.data()), __builtin_prefetch(symbol->name.end());
        if (i >= 0)
            file.symbols[first + i] = &claim(file.object.symbols[first + i].name, hashes[i], supply);
    }
}

// Room is made as if every name were new. Taking the files in rounds keeps that in proportion where few are.
void SymbolTable::find_ahead(Workers& workers, std::span<ObjectFile* const> files) {
    constexpr size_t smallest_round = 1 << 15;
    while (workers.has_threads() && !files.empty()) {
        size_t count = 0, names = 0, most = std::max<size_t>(smallest_round, numbers_given_ / 2);
        while (count < files.size() && names < most)
            names += files[count++]->hashes.size() + Supply::size;
        reserve(2 * names > most ? names + most / 2 : names);
        workers.run(count, [&](size_t i) {
            if (!files[i]->has_versions)
                find_names_of(*files[i]);
        });
        files = files.subspan(count);
    }
}

} // namespace tenon::linker
