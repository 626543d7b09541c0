// The size and the bytes of each kind of item. Layout asks for them during its sweeps, and passes do at once.
#include "assembler/core.h"

#include "assembler/layout.h"

namespace tenon {

void AssemblerCore::place_item_now(Value value, Location location, ItemKind kind, uint8_t form, uint16_t state,
                                   uint64_t bits) {
    Item item{reduce(value), location, 0, 0, kind, form, state, bits};
    Symbol& symbol = (*this)[item.value.plus];
    Reach reach;
    reach.address = wrapping_add(open_section().origin.value_or(0), offset());
    reach.target = item.value.constant;
    if (item.value.plus) {
        reach.symbol = &symbol;
        reach.unknown =
            symbol.kind == SymbolKind::undefined && !(symbol.flags & Symbol::binding_given) && pass_number() == 1;
        reach.in_section = section_of(symbol) == current_section() && symbol.is_defined() && !item.value.minus;
        if (reach.in_section)
            reach.target = wrapping_add(reach.target, offset_of(symbol) + open_section().origin.value_or(0));
        if (symbol.kind == SymbolKind::undefined || (symbol.flags & Symbol::stale))
            symbol.flags |= Symbol::predicted;
    } else if (open_section().origin && !item.value.minus) {
        reach.in_section = true;
    }
    reach.ahead = reach.in_section && reach.target > reach.address;
    if (item.kind == ItemKind::target) {
        reach.estimating = true;
        item.size = item_size(item, reach);
        reach.estimating = false;
    }
    item.size = item_size(item, reach);
    write_item(item, reach);
}

// A value that makes no sense gives a harmless size here, and its error when the item is written.
uint64_t AssemblerCore::item_size(Item& item, const Reach& reach) {
    Steadiness unused;
    bool known = !reach.symbol && (!reach.estimating || (item.value.is_constant() && item.kind != ItemKind::org));
    switch (item.kind) {
    case ItemKind::target: return encoder_->relax(item, reach, unused);
    case ItemKind::barrier: return 0;
    case ItemKind::align:
    case ItemKind::align_code: return padding_size(item, reach.address);
    case ItemKind::org:
        return (known || (reach.in_section && !reach.estimating)) && reach.target > reach.address
                   ? uint64_t(reach.target) - reach.address
                   : 0;
    case ItemKind::fill:
        return known && reach.target > 0 ? std::min<uint64_t>(reach.target, INT64_MAX / 8) * item.form : 0;
    case ItemKind::uleb:
    case ItemKind::sleb: {
        uint64_t size = !known ? 1 : item.kind == ItemKind::uleb ? uleb_size(reach.target) : sleb_size(reach.target);
        if (size < item.size && item.state++ >= most_shrinks) {
            item.state = most_shrinks + 1;
            return item.size;
        }
        return size;
    }
    }
    return 0;
}

void AssemblerCore::write_item(const Item& item, const Reach& reach) {
    auto require_constant = [&] {
        if (reach.symbol || item.value.modifier)
            constant(item.value, item.location);
    };
    switch (item.kind) {
    case ItemKind::target:
        if (item.size > ByteBuffer::slack) [[unlikely]] // Padding can be of any size.
            check_room(item.size, item.location);
        return encoder_->emit_item(item, reach);
    case ItemKind::barrier: return;
    case ItemKind::align_code:
        check_room(item.size, item.location);
        if (item.size)
            encoder_->pad_code({code().extend(item.size), item.size}, item.form);
        return;
    case ItemKind::align:
        lay_fill(item.size % item.form, 1, 0, item.location);
        return lay_fill(item.size / item.form, item.form, item.bits & UINT32_MAX, item.location);
    case ItemKind::org:
        if (reach.symbol && !reach.in_section)
            fail(item.location, "the new place must be a number, or a place in this section");
        if (reach.target < reach.address)
            fail(item.location, "cannot move back from offset {:#x} to {:#x}", reach.address, reach.target);
        return lay_fill(item.size, 1, item.bits, item.location);
    case ItemKind::fill:
        require_constant();
        if (reach.target < 0)
            fail(item.location, "the count {} is negative", reach.target);
        return lay_fill(reach.target, item.form, item.bits, item.location);
    case ItemKind::uleb:
    case ItemKind::sleb: {
        require_constant();
        uint8_t* out = code().tail();
        int64_t rest = reach.target;
        for (uint64_t left = item.size; left--;) {
            *out++ = (rest & 0x7f) | (left ? 0x80 : 0);
            rest = item.kind == ItemKind::sleb ? rest >> 7 : int64_t(uint64_t(rest) >> 7);
        }
        return code().commit(out);
    }
    }
}

} // namespace tenon
