#include "assembler/literal_pools.h"

#include "assembler/assembler.h"

#include <algorithm>

namespace tenon {
namespace {

// Each second word moves up behind the first, so that no longer literal comes between them.
void fill_gaps(std::vector<LiteralPools::Literal>& literals) {
    auto is_word = [](const LiteralPools::Literal& literal) { return literal.size == 4; };
    for (auto first = literals.begin(); (first = std::find_if(first, literals.end(), is_word)) != literals.end();
         first += 2) {
        auto second = std::find_if(first + 1, literals.end(), is_word);
        if (second == literals.end())
            return;
        std::rotate(first + 1, second, second + 1);
    }
}

} // namespace

Value Assembler::literal(Value value, unsigned size, Location location) {
    LiteralPools::Pool& pool = literals_->waiting[stream_id_];
    uint32_t& number = pool.index.claim(hash_mix(value.constant, value.plus + size), [&](uint32_t at) {
        return pool.literals[at - 1].value == value && pool.literals[at - 1].size == size;
    });
    if (!number) {
        pool.literals.push_back({value, location, new_symbol(), size});
        number = pool.literals.size();
    }
    return use(pool.literals[number - 1].label);
}

void Assembler::flush_literals() {
    auto pool = literals_->waiting.extract(stream_id_);
    if (pool.empty())
        return;
    Mute mute(*this);
    std::vector<LiteralPools::Literal>& literals = pool.mapped().literals;
    uint64_t section_alignment = std::max<uint64_t>(section_->alignment, 4);
    if (encoder_->traits.keeps_literal_order) {
        unsigned& alignment = literals_->alignments[stream_id_];
        for (const LiteralPools::Literal& literal : literals)
            alignment = std::max(alignment, literal.size);
        align({alignment, 0}, literals.front().location);
        fill_gaps(literals);
    } else {
        std::stable_sort(literals.begin(), literals.end(),
                         [](const auto& a, const auto& b) { return a.size < b.size; });
    }
    unsigned aligned_to = 0;
    for (const LiteralPools::Literal& literal : literals) {
        if (std::exchange(aligned_to, literal.size) != literal.size)
            align({literal.size, 0}, literal.location);
        label(literal.label);
        data(literal.value, std::min(literal.size, 8u), literal.location);
        if (literal.size > 8)
            fill(literal.size - 8, 1, literal.value.is_constant() && literal.value.constant < 0 ? 0xff : 0,
                 literal.location);
    }
    if (encoder_->traits.keeps_literal_order)
        section_->alignment = section_alignment;
}

void Assembler::flush_all_literals() {
    while (!literals_->waiting.empty()) {
        select_stream(literals_->waiting.begin()->first);
        flush_literals();
    }
}

} // namespace tenon
