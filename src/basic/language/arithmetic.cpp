#include "basic/language/arithmetic.h"

namespace tenon::basic {
namespace {

Type element_type(Datum value) { return value.is_array() ? value.array().element() : value.type(); }
Datum element_of(Datum value, size_t index) { return value.is_array() ? value.array().get(index) : value; }

void check_same_shape(const Array& a, const Array& b) {
    if (a.extents != b.extents)
        fault(Fault::type_mismatch, "Type mismatch: the arrays differ in their dimensions");
}

Type result_type(Op op, Datum left, Datum right) {
    if (element_type(left) == Type::string)
        return Type::string;
    bool integers = element_type(left) == Type::integer && element_type(right) == Type::integer;
    return integers && op != Op::divide && op != Op::power ? Type::integer : Type::real;
}

std::shared_ptr<Array> elementwise(Op op, Datum left, Datum right) {
    if (left.is_array() && right.is_array())
        check_same_shape(left.array(), right.array());
    auto result =
        std::make_shared<Array>(result_type(op, left, right), (left.is_array() ? left : right).array().extents);
    Storage scratch;
    for (size_t i = 0; i < result->size(); ++i)
        result->set(i, combine(op, element_of(left, i), element_of(right, i), scratch));
    return result;
}

// A vector counts as a row on the left and as a column on the right.
std::shared_ptr<Array> matrix_product(Datum left, Datum right) {
    const Array &a = left.array(), &b = right.array();
    if (a.extents.size() > 2 || b.extents.size() > 2 || a.extents.back() != b.extents.front())
        fault(Fault::type_mismatch, "Type mismatch: these matrices cannot be multiplied");
    size_t inner = b.extents.front(), rows = a.size() / inner, columns = b.size() / inner;
    std::vector<size_t> extents;
    if (a.extents.size() == 2)
        extents.push_back(rows);
    if (b.extents.size() == 2 || extents.empty())
        extents.push_back(columns);
    auto result = std::make_shared<Array>(result_type(Op::multiply, left, right), extents);
    for (size_t row = 0; row < rows; ++row)
        for (size_t column = 0; column < columns; ++column) {
            Datum sum = Datum::zero(Type::integer);
            for (size_t i = 0; i < inner; ++i)
                sum = combine_numbers<Op::add>(
                    sum, combine_numbers<Op::multiply>(a.get(row * inner + i), b.get(i * columns + column)));
            result->set(row * columns + column, sum);
        }
    return result;
}

} // namespace

Datum combine(Op op, Datum left, Datum right, Storage& result) {
    if (op == Op::add && left.is_string() && !right.is_array()) {
        std::string_view head = left.text(), tail = right.text();
        size_t size = head.size() + tail.size();
        check_string_size(size);
        // The buffer only ever grows, which spares it being cleared or terminated.
        if (result.text.size() < size)
            result.text.resize(size);
        tail.copy(result.text.data() + head.copy(result.text.data(), head.size()), tail.size());
        return Datum::of(std::string_view(result.text.data(), size));
    }
    if (op <= Op::bit_eor && (left.is_array() || right.is_array())) {
        result.array = op == Op::matrix_product ? matrix_product(left, right) : elementwise(op, left, right);
        return Datum::of(result.array.get());
    }
    if (op >= Op::equal && left.is_string())
        return combine(op, Datum::of(int64_t{left.text().compare(right.text())}), Datum::zero(Type::integer), result);
    return with_operator(op, [&]<Op known>() { return combine_numbers<known>(left, right); });
}

Datum negate(Datum value, Storage& result) { return combine<Op::subtract>(Datum::zero(Type::integer), value, result); }

Datum raise_to_power(double base, double exponent) {
    return finite(exponent == 2 ? base * base : std::pow(base, exponent));
}

void assign_array(Array& array, Datum value) {
    if (value.is_array())
        check_same_shape(array, value.array());
    Held kept(value);
    for (size_t i = 0; i < array.size(); ++i)
        array.set(i, element_of(kept.get(), i));
}

} // namespace tenon::basic
