#include "assembler/literal_pools.h"

#include "assembler/core.h"

#include <algorithm>

namespace tenon {

uint32_t& LiteralPools::Pool::find(Value value, unsigned size, uint64_t high_half) {
    return index.claim(hash_mix(value.constant, value.plus + size + high_half), [&](uint32_t at) {
        const Literal& known = literals[at - 1];
        return known.value == value && known.size == size && known.high_half == high_half;
    });
}

uint32_t LiteralPools::Pool::place(Value value, unsigned size, Location location, uint64_t high_half) {
    uint32_t& number = find(value, size, high_half);
    if (!number) {
        literals.push_back({value, location, 0, size, high_half});
        number = literals.size();
    }
    return number;
}

uint32_t LiteralPools::Pool::add_word(Value value, Location location, uint32_t number) {
    literals.resize(std::max<size_t>(literals.size(), number));
    literals[number - 1] = {value, location, 0, 4};
    if (uint32_t& first = find(value, 4); !first)
        first = number;
    if (number % 2 == 0 && value.is_constant() && literals[number - 2].value.is_constant())
        pairs.try_emplace(uint64_t(value.constant) << 32 | uint32_t(literals[number - 2].value.constant), number - 1);
    return number;
}

uint32_t LiteralPools::Pool::place_among_words(Value value, unsigned size, Location location) {
    bool is_pair = size == 8 && value.is_constant();
    uint32_t known = !is_pair ? find(value, size) : pairs.contains(value.constant) ? pairs[value.constant] : 0;
    if (known && (size == 8 || !gap || known < gap))
        return known;
    if (size == 4)
        return add_word(value, location, gap ? std::exchange(gap, 0) : literals.size() + 1);
    if (literals.size() % 2) {
        literals.push_back({0, location, 0, 4});
        gap = literals.size();
    }
    if (!is_pair) {
        uint32_t number = place(value, size, location);
        literals.push_back({0, location, 0, 0}); // It keeps the words' count right.
        return number;
    }
    uint32_t number = add_word(uint32_t(value.constant), location, literals.size() + 1);
    add_word(uint32_t(value.constant >> 32), location, number + 1);
    return number;
}

Value AssemblerCore::literal(Value value, unsigned size, Location location, uint64_t high_half) {
    LiteralPools::Pool& pool = literals_->waiting[stream_id()];
    bool keeps_order = encoder_->traits.keeps_literal_order;
    if (keeps_order && size > 4)
        literals_->alignments[stream_id()] = size;
    uint32_t number =
        keeps_order ? pool.place_among_words(value, size, location) : pool.place(value, size, location, high_half);
    SymbolId& label = pool.literals[number - 1].label;
    return use(label ? label : label = new_symbol());
}

void AssemblerCore::flush_literals() {
    auto pool = literals_->waiting.extract(stream_id());
    if (pool.empty())
        return;
    Mute mute(*this);
    std::vector<LiteralPools::Literal>& literals = pool.mapped().literals;
    uint64_t section_alignment = std::max<uint64_t>(open_section().alignment, 4);
    if (encoder_->traits.keeps_literal_order) {
        align({std::max(literals_->alignments[stream_id()], 4u), 0}, literals.front().location);
        std::erase_if(literals, [](const LiteralPools::Literal& literal) { return !literal.size; });
    } else {
        std::stable_sort(literals.begin(), literals.end(),
                         [](const auto& a, const auto& b) { return a.size < b.size; });
    }
    unsigned aligned_to = 0;
    for (const LiteralPools::Literal& literal : literals) {
        if (std::exchange(aligned_to, literal.size) != literal.size)
            align({literal.size, 0}, literal.location);
        if (literal.label)
            label(literal.label);
        data(literal.value, std::min(literal.size, 8u), literal.location);
        if (literal.size > 8)
            data(static_cast<int64_t>(literal.high_half), 8, literal.location);
    }
    if (encoder_->traits.keeps_literal_order)
        open_section().alignment = section_alignment;
}

void AssemblerCore::flush_all_literals() {
    while (!literals_->waiting.empty()) {
        select_stream(literals_->waiting.begin()->first);
        flush_literals();
    }
}

} // namespace tenon
