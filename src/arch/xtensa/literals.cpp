#include "arch/xtensa/literals.h"

#include "arch/xtensa/encoder.h"

namespace tenon::xtensa {
namespace {

// Half of what `l32r` reaches. The other half is for the pool itself, and for code that grows.
constexpr uint64_t pool_lifetime = 128 << 10;
constexpr size_t max_pool_words = 8 << 10;
constexpr int64_t longest_jump = (128 << 10) + 3;

// Linker scripts know these names.
std::string literal_section_name(const SectionSpec& code) {
    std::string_view name = code.name;
    constexpr std::string_view once = ".gnu.linkonce.", text = ".text";
    if (!code.group.empty())
        return ".literal." + std::string(code.group);
    if (name.starts_with(once))
        return std::string(once) + "literal" +
               std::string(name.substr(std::min(name.find('.', once.size()), name.size())));
    if (name.ends_with(text))
        return std::string(name.substr(0, name.size() - text.size())) + ".literal";
    if (name.starts_with(text))
        return ".literal" + std::string(name.substr(text.size()));
    return std::string(name) + ".literal";
}

} // namespace

LiteralPools::LiteralPools(AssemblerCore& assembler, CodeOutline& outline)
    : in_text(assembler.options.preferences.self_contained), as_(assembler), outline_(outline) {}

SectionId LiteralPools::literal_section() {
    SectionId& id = section_for_[{as_.current_section(), prefix}];
    if (!id) {
        SectionSpec code = prefix.empty() ? SectionSpec(as_.section_at(as_.current_section())) : SectionSpec{prefix};
        std::string name = literal_section_name(code);
        id = as_.section({name, SectionKind::bytes,
                          SectionFlag::allocated | SectionFlag::code | (code.flags & SectionFlag::grouped), 0,
                          code.group, code.comdat});
        is_literal_section_.resize(as_.section_count());
        is_literal_section_[id] = true;
    }
    return id;
}

bool LiteralPools::holds_literals(SectionId section) const {
    return section < is_literal_section_.size() && is_literal_section_[section];
}

void LiteralPools::mark_position() {
    if (in_text && !as_.options.passes)
        open_pool(false);
}

LiteralPools::Home LiteralPools::open_pool(bool skipped, std::vector<Word> words) {
    auto index = uint32_t(pools_.size());
    pools_.push_back({std::move(words), as_.current_section(), as_.position(), {}, skipped});
    outline_.mark(CodeOutline::Mark::pool, index);
    as_.item({.location = as_.statement(), .form = uint8_t(Variable::pool), .bits = index});
    pools_[index].end = as_.here();
    last_pool_[as_.position().stream] = index;
    return {0, index};
}

LiteralPools::Home LiteralPools::home(bool reachable) {
    // `.init` and `.fini` are strung together from several files, and run from top to bottom.
    std::string_view name = as_.section_at(as_.current_section()).name;
    if (!in_text || name == ".init" || name == ".fini")
        return {literal_section()};
    Position here = as_.position();
    if (auto last = last_pool_.find(here.stream); last != last_pool_.end()) {
        const Pool& pool = pools_[last->second];
        uint64_t distance = here.offset - pool.start.offset + 6 * uint64_t(here.items - pool.start.items);
        if (distance < pool_lifetime && pool.words.size() < max_pool_words)
            return {0, last->second};
    }
    return open_pool(reachable);
}

template <typename Job>
void LiteralPools::in_section(SectionId id, Location location, const Job& job) {
    struct Return {
        AssemblerCore& as;
        SectionId section = as.current_section();
        int32_t subsection = as.current_subsection();
        uint32_t state = as.encoder().state;
        ~Return() {
            as.switch_to(section, subsection);
            as.encoder().state = state;
        }
    } back{as_};
    as_.switch_to(id);
    if (as_.section_at(id).alignment < 4 || as_.position().offset % 4)
        as_.align({4, 0}, location);
    job();
}

Value LiteralPools::add(Home home, std::span<const Value> words, Location location, SymbolId name) {
    name = name ? name : as_.new_symbol();
    if (home.section) {
        in_section(home.section, location, [&] {
            as_.label(name, location);
            for (Value word : words)
                as_.data(word, 4, location);
        });
    } else {
        Pool& pool = pools_[home.pool];
        for (const Value& word : words)
            pool.words.push_back({word, location, &word == words.data() ? name : 0});
        pool.used += words.size();
    }
    return Value::of(name);
}

LiteralPools::Reservation LiteralPools::reserve(Location location) {
    Reserved reserved{home(), {{}, location, as_.new_symbol(), false}};
    if (reserved.home.section) {
        in_section(reserved.home.section, location, [&] {
            as_.label(reserved.word.label, location);
            as_.item({.location = location, .form = uint8_t(Variable::reserved_literal), .bits = reserved_.size()});
        });
    } else {
        reserved.index = pools_[reserved.home.pool].words.size();
        pools_[reserved.home.pool].words.push_back(reserved.word);
    }
    reserved_.push_back(reserved);
    return reserved_.size() - 1;
}

Value LiteralPools::take(Reservation reservation, Value value) {
    auto& [home, own, index] = reserved_[reservation];
    Value* shared = shared_place(home, value);
    if (shared && shared->plus)
        return *shared;
    Word& word = home.section ? own : pools_[home.pool].words[index];
    word.value = value;
    word.is_used = true;
    if (!home.section)
        ++pools_[home.pool].used;
    return shared ? *shared = Value::of(word.label) : Value::of(word.label);
}

void LiteralPools::name_pool_words() {
    for (const Pool& pool : pools_) {
        Value place = pool.end;
        place.constant -= 4 * int64_t{pool.used};
        for (const Word& word : pool.words) {
            if (word.label && word.is_used)
                as_.diagnostics.attempt([&] { as_.assign(word.label, place, false, word.location); });
            place.constant += word.is_used ? 4 : 0;
        }
        uint64_t& alignment = as_.section_at(pool.section).alignment;
        alignment = std::max<uint64_t>(alignment, pool.used ? 4 : 1);
    }
}

void LiteralPools::define(SymbolId name, std::span<const Value> words, Location location, bool reachable) {
    add(home(reachable), words, location, name);
}

// Null if the literal cannot be shared, as one that is relative to its own place cannot. No symbol until it has a
// place.
Value* LiteralPools::shared_place(Home home, Value value) {
    if ((!as_.options.preferences.shares_literals && !as_.options.passes) ||
        Modifier(value.modifier) == Modifier::pcrel)
        return nullptr;
    return &places_[{home.section, home.pool, value.constant, SymbolId(value.plus), SymbolId(value.minus),
                     uint8_t(value.modifier)}];
}

Value LiteralPools::find_or_add(Value value, Location location) {
    Section& code = as_.section_at(as_.current_section());
    if (!as_.options.passes || !(in_text || code.origin)) {
        Home chosen = home();
        Value* shared = shared_place(chosen, value);
        Value place = shared && shared->plus ? *shared : add(chosen, {&value, 1}, location);
        return shared ? *shared = place : place;
    }
    // With passes a pool is laid down at once, so each literal gets its own.
    code.alignment = std::max<uint64_t>(code.alignment, 4);
    Value place = pools_[open_pool(true, {{value, location}}).pool].end;
    place.constant -= 4;
    return place;
}

uint64_t LiteralPools::pool_size(const Item& item, const Reach& reach) const {
    const Pool& pool = pools_[item.bits];
    if (!pool.used)
        return 0;
    return align_up(wrapping_add(reach.address, pool.skipped ? 3 : 0), 4) - reach.address + 4 * uint64_t{pool.used};
}

void LiteralPools::emit_pool(const Item& item) {
    const Pool& pool = pools_[item.bits];
    size_t gap = item.size - 4 * uint64_t{pool.used};
    if (pool.skipped && item.size) {
        check_range(item.location, "the size of a pool that code jumps over", item.size, 0, longest_jump);
        as_.code().put(form_of(Mnemonic::j).bits | (item.size - 4) << 6, 3);
        if (as_.encoder().leaves_distances_to_linker() && pool.end.plus)
            as_.fixup(R_XTENSA_SLOT0_OP, pool.end, 3, item.location);
        gap -= 3;
    }
    as_.code().fill(gap, 0);
    for (const Word& word : pool.words)
        emit_word(word);
}

void LiteralPools::emit_word(const Word& word) {
    if (!word.is_used)
        return;
    as_.code().put(word.value.is_constant() ? word.value.constant : 0, 4);
    if (!word.value.is_constant())
        as_.fixup(as_.encoder().data_fixup(4, word.value, word.location), word.value, 4, word.location);
}

} // namespace tenon::xtensa
