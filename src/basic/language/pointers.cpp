#include "basic/language/pointers.h"

#include "basic/language/heap.h"

namespace tenon::basic {
namespace {

// As on the BBC, a `%` number shows four bytes.
Datum number_from_bits(Type type, uint64_t bits, unsigned size) {
    return type == Type::real ? Datum::of(std::bit_cast<double>(bits)) : Datum::of(sign_extend(bits, 8 * size));
}

size_t elements_in(const Area& area) { return (area.end - area.start) / area.mirror->stride; }

} // namespace

void move_structure(Variable& structure, int64_t address, const Layout* layout) {
    if (!structure.array)
        fail_undefined(structure);
    Packing moved = structure.array->packing;
    moved.address = address;
    moved.layout = layout ? layout : moved.layout;
    structure.assign(Datum::of(std::make_shared<Array>(moved, structure.array->extents).get()));
}

size_t Pointers::number_of(const std::shared_ptr<Array>& array) {
    auto [known, is_new] = array_numbers_.try_emplace(array.get(), Heap::first_number + numbered_arrays_.size());
    if (is_new)
        numbered_arrays_.push_back(array);
    return known->second;
}

Mirror Pointers::mirror_of(Variable& variable) {
    // A structure shows a word for its layout and one for its address, and a string its address and its length.
    if (variable.element == Type::structure)
        return {8,
                [&variable](size_t) {
                    const Array* array = variable.array.get();
                    return array ? array->packing.layout->number | uint64_t(array->packing.address) << 32 : 0;
                },
                [&variable, this](size_t, uint64_t bits) {
                    const Layout* layout = memory_.heap->layout_numbered(uint32_t(bits));
                    if (layout && !variable.array)
                        variable.assign(Datum::of(memory_.heap->make_array(Cell::whole, layout, {}).get()));
                    move_structure(variable, int64_t(bits >> 32), layout);
                }};
    if (variable.type == Type::string)
        return {8,
                [&variable, this](size_t) { return address_of_text(variable) | uint64_t{variable.text.size()} << 32; },
                [](size_t, uint64_t) { fault(Fault::address, "A string's address and length cannot be changed"); }};
    if (variable.type == Type::array)
        return {4, [&variable, this](size_t) { return variable.array ? number_of(variable.array) : 0; },
                [&variable, this](size_t, uint64_t number) {
                    if (number - Heap::first_number >= numbered_arrays_.size())
                        return variable.undefine();
                    variable.assign(Datum::of(numbered_arrays_[number - Heap::first_number].get()));
                }};
    unsigned size = variable.type == Type::byte                                    ? 1
                    : variable.type == Type::real || variable.name.ends_with("%%") ? 8
                                                                                   : 4;
    return {size, [&variable](size_t) { return variable.value.bits; },
            [&variable, size](size_t, uint64_t bits) { variable.assign(number_from_bits(variable.type, bits, size)); }};
}

int64_t Pointers::address_of_text(Variable& string) {
    Area*& area = texts_[&string];
    if (area && elements_in(*area) > string.text.size())
        return area->start;
    // The mirror that the string has outgrown stands for nothing, so that it cannot bring old characters back.
    if (area)
        area->mirror->set = [](size_t, uint64_t) {};
    std::string& text = string.text;
    area = &memory_.add_mirror(std::bit_ceil(text.size() + 1),
                               {1, [&text](size_t index) { return index < text.size() ? uint8_t(text[index]) : 0u; },
                                [&text](size_t index, uint64_t bits) {
                                    if (index < text.size())
                                        text[index] = char(bits);
                                }});
    return area->start;
}

int64_t Pointers::address_of_elements(const std::shared_ptr<Array>& array) {
    if (array->type == Type::string)
        fault(Fault::type_mismatch, "Type mismatch: a string in an array has no address");
    unsigned size = array->type == Type::real || array->has_wide_integers ? 8 : 4;
    Elements* spare = nullptr;
    for (Elements& known : arrays_) {
        if (known.array.lock() == array)
            return known.area->start;
        if (known.array.expired() && known.area->mirror->stride == size && elements_in(*known.area) >= array->size())
            spare = &known;
    }
    if (!spare)
        spare = &arrays_.emplace_back(Elements{{}, &memory_.add_mirror(array->size(), {size})});
    spare->array = array;
    *spare->area->mirror = {size,
                            [spare](size_t index) {
                                std::shared_ptr<Array> alive = spare->array.lock();
                                return alive && index < alive->size() ? alive->numbers[index] : 0;
                            },
                            [spare, size](size_t index, uint64_t bits) {
                                if (std::shared_ptr<Array> alive = spare->array.lock(); alive && index < alive->size())
                                    alive->set(index, number_from_bits(alive->type, bits, size));
                            }};
    return spare->area->start;
}

int64_t Pointers::address_of(const Place& place) {
    if (place.array && place.array->type == Type::packed)
        return place.array->packing.address + place.offset * int64_t(place.array->packing.stride());
    if (place.array) {
        int64_t start = address_of_elements(place.array);
        return start + place.offset * memory_.find(start)->mirror->stride;
    }
    if (!place.variable)
        return place.offset;
    Variable& variable = *place.variable;
    if (!variable.value.is_defined() && variable.type != Type::array)
        variable.assign(Datum::zero(variable.type));
    Area*& area = variables_[&variable];
    if (!area)
        area = &memory_.add_mirror(1, mirror_of(variable));
    return area->start;
}

int64_t Pointers::address_of(Routine& routine) {
    if (!routine.address) {
        routine.address = memory_.heap->allocate(sizeof routine.address);
        memory_.write(routine.address, routine.address);
        routines_[routine.address] = &routine;
    }
    return routine.address;
}

const Routine* Pointers::routine_at(int64_t address) const {
    auto found = routines_.find(address);
    return found == routines_.end() ? nullptr : found->second;
}

void Pointers::reset() {
    variables_.clear();
    texts_.clear();
    arrays_.clear();
    array_numbers_.clear();
    numbered_arrays_.clear();
    routines_.clear();
}

} // namespace tenon::basic
