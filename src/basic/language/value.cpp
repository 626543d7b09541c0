#include "basic/language/value.h"

#include "support/text.h"

namespace tenon::basic {

void Datum::mismatch(const char* wanted) { fault(Fault::type_mismatch, "Type mismatch: {} is needed", wanted); }

int64_t Datum::truncate(Datum number) {
    // A structure that is passed for an integer parameter.
    if (number.is_array() && number.array().packing.layout)
        return number.array().packing.address;
    double value = number.real();
    if (!(value >= -0x1p63 && value < 0x1p63)) [[unlikely]]
        fault(Fault::too_big, "Number too big for an integer");
    return int64_t(value);
}

size_t count_elements(std::span<const size_t> extents, size_t element_size) {
    size_t count = 1, max_elements = max_array_bytes / element_size;
    for (size_t extent : extents)
        if (__builtin_mul_overflow(count, extent, &count) || count > max_elements)
            fault(Fault::no_room_for_dim, "No room for this DIM: such an array holds at most {} elements",
                  max_elements);
    return count;
}

Array::Array(Type element, std::vector<size_t> sizes)
    : type(element), extents(std::move(sizes)),
      count(count_elements(extents, type == Type::string ? sizeof strings[0] : sizeof numbers[0])) {
    type == Type::string ? strings.resize(count) : numbers.resize(count);
}

Datum Storage::keep(Datum value) {
    if (value.is_string())
        return Datum::of(text = value.text());
    if (value.is_array())
        array = value.array().shared_from_this();
    return value;
}

void Variable::assign_stored(Datum from) {
    if (type == Type::string) {
        value = Datum::of(text = from.text());
        return;
    }
    if (type == Type::byte) {
        value = Datum::of(from.integer() & 0xff);
        return;
    }
    if (from.array().element() != element)
        fault(Fault::type_mismatch, "Type mismatch: `{})` has another type of element", name);
    value = keep(from);
}

void Variable::undefine() {
    value = Datum::undefined();
    text.clear();
    array.reset();
}

Variables::Variables() {
    for (char letter = '@'; letter <= 'Z'; ++letter)
        (*this)[std::string{letter, '%'}].value = Datum::zero(Type::integer);
    for (Variable& variable : all_)
        variable.is_declared = true;
    resident('@').value = Datum::of(default_format);
}

std::string Variables::key_of(std::string_view name) const {
    std::string key = to_lower(name);
    bool is_resident = name.size() == 2 && name[1] == '%' && name[0] <= 'Z';
    return separated_.contains(key) && !is_resident ? '=' + std::string(name) : key;
}

void Variables::separate_spellings(const Variable& variable) { separated_.insert(to_lower(variable.name)); }

Variable& Variables::operator[](std::string_view name) {
    std::string key = key_of(name);
    if (Variable** known = index_.find(key))
        return **known;
    return *(index_[names_.emplace_back(std::move(key))] = &add(name));
}

const Variable* Variables::find(std::string_view name) const {
    Variable* const* known = index_.find(key_of(name));
    return known ? *known : nullptr;
}

Variable& Variables::add(std::string_view name) {
    Variable& variable = all_.emplace_back();
    variable.name = names_.emplace_back(name);
    bool is_array = name.ends_with('(');
    name.remove_suffix(is_array);
    Type scalar = name.ends_with('%') ? Type::integer : name.ends_with('$') ? Type::string : Type::real;
    if (name.ends_with('&'))
        scalar = is_array ? Type::integer : Type::byte;
    variable.element = name.ends_with('{') ? Type::structure : scalar;
    variable.type = is_array || name.ends_with('{') ? Type::array : scalar;
    return variable;
}

void Variables::clear() {
    for (size_t i = resident_count; i < all_.size(); ++i)
        all_[i].undefine();
}

void Variables::snapshot(std::vector<std::pair<Variable*, Held>>& values) {
    for (Variable& variable : all_)
        if (!variable.is_label && variable.type != Type::array)
            values.emplace_back(&variable, Held(variable.value));
}

void Variables::forget_roles() {
    for (size_t i = 0; i < all_.size(); ++i) {
        all_[i].is_label = false;
        all_[i].is_declared = i < resident_count;
        all_[i].labelled_line = 0;
    }
    separated_.clear();
}

} // namespace tenon::basic
