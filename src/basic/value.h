// Values and the variables that hold them.
#pragma once

#include "basic/error.h"
#include "support/name_map.h"

#include <bit>
#include <deque>
#include <memory>
#include <span>
#include <vector>

namespace tenon::basic {

inline constexpr size_t max_string = 1 << 24;
inline constexpr size_t max_array_bytes = 1 << 30;
inline constexpr size_t max_dimensions = 10;

enum class Type : uint8_t { undefined, integer, real, string, array };

struct Array;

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
    static Datum zero(Type type) { return type == Type::string ? of(std::string_view("")) : Datum{uint64_t(type), 0}; }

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

struct Array : std::enable_shared_from_this<Array> {
    Array(Type element, std::vector<size_t> sizes);

    size_t size() const { return type == Type::string ? strings.size() : numbers.size(); }
    Datum get(size_t index) const {
        return type == Type::string ? Datum::of(strings[index]) : Datum{uint64_t(type), numbers[index]};
    }
    [[gnu::always_inline]] void set(size_t index, Datum value) {
        if (type == Type::string)
            strings[index] = value.text();
        else
            numbers[index] = value.as_number(type).bits;
    }

    Type type;
    /// One more than each bound.
    std::vector<size_t> extents;
    std::vector<uint64_t> numbers;
    std::vector<std::string> strings;
};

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
    /// As first written. An array's ends in `(`.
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

/// Names ignore case. A variable never moves or goes away, so compiled code points straight at it.
class Variables {
public:
    Variables();

    Variable& operator[](std::string_view name);
    const Variable* find(std::string_view name) const;
    /// `A%` to `Z%` and `@%`, which always exist.
    Variable& resident(char letter) { return all_[letter - '@']; }
    /// Undefines all the others.
    void clear();
    /// Forgets what an earlier program used the names for.
    void forget_roles();
    /// Appends the value of every number and string, but for labels.
    void snapshot(std::vector<std::pair<Variable*, Held>>& values);

    static constexpr size_t resident_count = 27;
    static constexpr int64_t default_format = 0x90a;

private:
    Variable& add(std::string_view name);

    std::deque<Variable> all_;
    std::deque<std::string> names_;
    NameMap<Variable*> index_;
};

} // namespace tenon::basic
