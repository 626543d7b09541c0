// Values and the variables that hold them.
#pragma once

#include "basic/language/error.h"
#include "support/name_map.h"

#include <bit>
#include <deque>
#include <memory>
#include <set>
#include <span>
#include <utility>
#include <vector>

namespace tenon::basic {

inline constexpr size_t max_string = 1 << 24;
inline constexpr size_t max_array_bytes = 1 << 30;
inline constexpr size_t max_dimensions = 10;

/// A Datum has one of the first five. A variable may also hold a `byte`, and an array's elements may be a `structure`.
enum class Type : uint8_t { undefined, integer, real, string, array, byte, structure, packed };

/// How a value is kept. From `byte` on, it is at an address.
enum class Cell : uint8_t {
    variable,
    element,
    /// All of a structure, or of an array in one.
    whole,
    byte,
    word,
    quad,
    real,
    /// Characters up to a carriage return, or up to a zero.
    line,
    c_string,
    /// A string in a structure, whose characters the heap keeps.
    text,
};

struct Array;
struct Layout;
class Memory;

/// A value in two registers. A string or an array is only a view: it is good until its owner changes, which can happen
/// in any FN, EVAL or USR. `Held` keeps one for longer.
struct Datum {
    /// The Type, with a string's length above it.
    uint64_t tag;
    uint64_t bits;

    static constexpr Datum undefined() { return {0, 0}; }
    static Datum of(int64_t number) { return {uint64_t(Type::integer), uint64_t(number)}; }
    static Datum of(double number) { return {uint64_t(Type::real), std::bit_cast<uint64_t>(number)}; }
    static Datum of(std::string_view text) {
        return {uint64_t(Type::string) | text.size() << 8, reinterpret_cast<uintptr_t>(text.data())};
    }
    static Datum of(Array* array) { return {uint64_t(Type::array), reinterpret_cast<uintptr_t>(array)}; }
    static Datum truth(bool holds) { return of(-int64_t{holds}); }
    /// 0 or the empty string.
    static Datum zero(Type type) {
        return type == Type::string ? of(std::string_view(""))
                                    : Datum{uint64_t(type == Type::byte ? Type::integer : type), 0};
    }

    Type type() const { return Type(tag & 0xff); }
    bool is_defined() const { return tag != 0; }
    bool is_integer() const { return tag == uint64_t(Type::integer); }
    bool is_real() const { return tag == uint64_t(Type::real); }
    bool is_number() const { return tag - uint64_t(Type::integer) < 2; }
    bool is_string() const { return type() == Type::string; }
    bool is_array() const { return tag == uint64_t(Type::array); }

    // These convert between integers and reals, and raise "Type mismatch" for anything else.
    // They are forced inline, since a call would take the Datum's address, and so keep it out of registers.
    [[gnu::always_inline]] int64_t integer() const {
        if (is_integer()) [[likely]]
            return int64_t(bits);
        return truncate(*this);
    }
    [[gnu::always_inline]] double real() const {
        if (is_real())
            return std::bit_cast<double>(bits);
        if (!is_integer()) [[unlikely]]
            mismatch("a number");
        return double(int64_t(bits));
    }
    [[gnu::always_inline]] std::string_view text() const {
        if (!is_string()) [[unlikely]]
            mismatch("a string");
        return {reinterpret_cast<const char*>(bits), size_t(tag >> 8)};
    }
    [[gnu::always_inline]] Array& array() const {
        if (!is_array()) [[unlikely]]
            mismatch("an array");
        return *reinterpret_cast<Array*>(bits);
    }
    /// `wanted` is integer or real.
    [[gnu::always_inline]] Datum as_number(Type wanted) const {
        return tag == uint64_t(wanted) ? *this : wanted == Type::integer ? of(integer()) : of(real());
    }

private:
    static int64_t truncate(Datum number);
    [[noreturn, gnu::cold]] static void mismatch(const char* wanted);
};

inline void check_string_size(size_t size) {
    if (size > max_string) [[unlikely]]
        fault(Fault::string_too_long, "String too long: the limit is {} bytes", max_string);
}

/// Elements that lie in BASIC's memory.
struct Packing {
    size_t stride() const;

    Memory* memory = nullptr;
    int64_t address = 0;
    Cell cell = Cell::byte;
    /// Of a `whole` element.
    const Layout* layout = nullptr;
    /// Keeps the memory from being used again.
    std::shared_ptr<void> owner = {};
};

/// A structure is a packed array without dimensions.
struct Array : std::enable_shared_from_this<Array> {
    Array(Type element, std::vector<size_t> sizes);
    Array(Packing where, std::vector<size_t> sizes);

    size_t size() const { return count; }
    Type element() const { return type == Type::packed ? packed_element() : type; }
    Datum get(size_t index) const {
        return type <= Type::real     ? Datum{uint64_t(type), numbers[index]}
               : type == Type::string ? Datum::of(strings[index])
                                      : get_packed(index);
    }
    [[gnu::always_inline]] void set(size_t index, Datum value) {
        if (type <= Type::real)
            numbers[index] = value.as_number(type).bits;
        else if (type == Type::string)
            strings[index] = value.text();
        else
            set_packed(index, value);
    }

    Type type;
    /// It was made as `a%%()`, which matters only to its address.
    bool has_wide_integers = false;
    /// One more than each bound.
    std::vector<size_t> extents;
    std::vector<uint64_t> numbers;
    std::vector<std::string> strings;
    size_t count;
    Packing packing;

private:
    Type packed_element() const;
    Datum get_packed(size_t index) const;
    void set_packed(size_t index, Datum value);
};

/// Raises an error if elements of this size would be too many.
size_t count_elements(std::span<const size_t> extents, size_t element_size);

/// What the view in a Datum points into.
struct Storage {
    std::string text;
    std::shared_ptr<Array> array;

    /// Takes a copy of a string or a share of an array, and gives the view of that.
    Datum keep(Datum value);
};

/// A value that stays good whatever runs next.
class Held {
public:
    Held() = default;
    explicit Held(Datum value) : value_(storage_.keep(value)) {}
    Datum get() const { return value_.is_string() ? Datum::of(storage_.text) : value_; }

private:
    Storage storage_;
    Datum value_ = Datum::undefined();
};

struct Variable : Storage {
    Datum value = Datum::undefined();
    Type type = Type::real;
    /// Of an array's elements.
    Type element = Type::undefined;
    /// Some block sets it.
    bool is_label = false;
    /// Some statement gives it a value, so `log2` means this and not LOG 2.
    bool is_declared = false;
    /// The number of the line that starts with `(name)`, or 0.
    uint32_t labelled_line = 0;
    /// The number of the last Parser that met it in an expression.
    size_t last_reader = 0;
    /// As first written. An array's ends in `(`, and a structure's in `{`.
    std::string_view name;

    [[gnu::always_inline]] void assign(Datum from) {
        if (type <= Type::real) [[likely]]
            value = from.as_number(type);
        else
            assign_stored(from);
    }
    void append(std::string_view more) {
        check_string_size(text.size() + more.size());
        if (more.size() == 1)
            text.push_back(more[0]);
        else
            text.append(more);
        value = Datum::of(text);
    }
    void undefine();

private:
    void assign_stored(Datum from);
};

/// Names ignore case, unless they are told not to. A variable never moves or goes away, so compiled code points
/// straight at it.
class Variables {
public:
    Variables();

    Variable& operator[](std::string_view name);
    const Variable* find(std::string_view name) const;
    /// `A%` to `Z%` and `@%`, which always exist.
    Variable& resident(char letter) { return all_[letter - '@']; }
    void declare(Variable& variable) { declarations += !std::exchange(variable.is_declared, true); }
    /// From now on, each spelling of this one's name is a variable of its own.
    void separate_spellings(const Variable& variable);
    /// Undefines all but the resident ones.
    void clear();
    /// Forgets what an earlier program used the names for.
    void forget_roles();
    /// Appends the value of every number and string, but for labels.
    void snapshot(std::vector<std::pair<Variable*, Held>>& values);

    /// These only ever grow.
    size_t declarations = 0, readers = 0;

    static constexpr size_t resident_count = 27;
    static constexpr int64_t default_format = 0x90a;

private:
    std::string key_of(std::string_view name) const;
    Variable& add(std::string_view name);

    std::deque<Variable> all_;
    std::deque<std::string> names_;
    NameMap<Variable*> index_;
    std::set<std::string> separated_;
};

} // namespace tenon::basic
