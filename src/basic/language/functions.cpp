#include "basic/language/functions.h"

#include "basic/language/arithmetic.h"
#include "basic/language/numbers.h"
#include "support/name_table.h"

#include <algorithm>
#include <ctime>
#include <numbers>

namespace tenon::basic {
namespace {

using Call = const BuiltIn::Call&;

Datum count_of(size_t count) { return Datum::of(int64_t(count)); }
Datum kept_text(Call call, std::string text) { return Datum::of(call.result.text = std::move(text)); }
Channel& channel_of(Call call) { return call.in.channels[call[0].integer()]; }

// ---- Numbers

Datum absolute(Call call) { return call[0].real() < 0 ? negate(call[0], call.result) : call[0]; }

Datum floor_of(Call call) {
    if (call[0].is_integer() || std::abs(call[0].real()) >= 0x1p63)
        return call[0];
    return Datum::of(Datum::of(std::floor(call[0].real())).integer());
}

double not_negative(Datum number) {
    if (number.real() < 0)
        fault(Fault::negative_root, "Negative root");
    return number.real();
}

double within_one(Datum number) {
    if (std::abs(number.real()) > 1)
        fault(Fault::negative_root, "Negative root: ASN and ACS take -1 to 1");
    return number.real();
}

double positive(Datum number) {
    if (number.real() <= 0)
        fault(Fault::logarithm_range, "Logarithm range");
    return number.real();
}

Datum exponential(Call call) {
    double result = std::exp(call[0].real());
    if (!std::isfinite(result))
        fault(Fault::exponent_range, "Exponent range");
    return Datum::of(result);
}

// The BBC's generator, so that a seed gives the numbers that it gives there: a 33-bit shift register with a tap at 20.
uint32_t next_random(uint64_t& state) {
    for (int half = 0; half < 2; ++half)
        state = (state << 16 | ((state >> 17 ^ state >> 4) & 0xffff)) & low_mask(33);
    return uint32_t(state);
}

Datum random_number(Call call) {
    Interpreter& in = call.in;
    if (call.count == 0)
        return Datum::of(sign_extend(next_random(in.random_state), 32));
    int64_t range = call[0].integer();
    if (range < 0) {
        in.random_state = uint32_t(range) ? uint32_t(range) : 1;
        return Datum::of(range);
    }
    if (range == 0)
        return Datum::of(in.last_random);
    double fraction = __builtin_bswap32(next_random(in.random_state)) * 0x1p-32;
    return range == 1 ? Datum::of(in.last_random = fraction) : Datum::of(1 + int64_t(fraction * double(range)));
}

// ---- Strings

// A negative count, seen as unsigned, takes everything.
Datum left_part(Call call) {
    std::string_view text = call[0].text();
    return Datum::of(text.substr(0, call.count > 1 ? call[1].integer() : text.size() - 1));
}

Datum right_part(Call call) {
    std::string_view text = call[0].text();
    int64_t count = std::clamp<int64_t>(call.count > 1 ? call[1].integer() : 1, 0, int64_t(text.size()));
    return Datum::of(text.substr(text.size() - count));
}

Datum middle_part(Call call) {
    std::string_view text = call[0].text();
    uint64_t start = call[1].integer();
    return Datum::of(text.substr(std::min(start - (start > 0), text.size()), call.count > 2 ? call[2].integer() : -1));
}

Datum find_in_string(Call call) {
    std::string_view text = call[0].text(), wanted = call[1].text();
    size_t start = call.count > 2 ? std::max<int64_t>(call[2].integer(), 1) - 1 : 0;
    return count_of(text.find(wanted, start) + 1);
}

Datum character(Call call) {
    static constexpr auto all_bytes = [] {
        std::array<char, 256> bytes{};
        for (size_t i = 0; i < bytes.size(); ++i)
            bytes[i] = char(i);
        return bytes;
    }();
    return Datum::of(std::string_view(&all_bytes[call[0].integer() & 0xff], 1));
}

Datum repeated(Call call) {
    std::string_view piece = call[1].text();
    size_t count = piece.empty() ? 0 : std::clamp<int64_t>(call[0].integer(), 0, max_string + 1);
    check_string_size(count * piece.size());
    call.result.text.clear();
    while (count--)
        call.result.text += piece;
    return Datum::of(call.result.text);
}

Datum decimal_string(Call call) {
    NumberFormat format(call.in.variables.resident('@').value.integer());
    call.result.text.clear();
    append_number(call.result.text, call[0], format.applies_to_str ? format : NumberFormat(0));
    return Datum::of(call.result.text);
}

Datum hexadecimal_string(Call call) {
    call.result.text.clear();
    append_hexadecimal(call.result.text, call[0]);
    return Datum::of(call.result.text);
}

Datum date_and_time(Call call) {
    std::time_t now = std::time(nullptr);
    std::tm local{};
    char text[64];
    return kept_text(call, {text, std::strftime(text, sizeof text, "%a,%d %b %Y.%H:%M:%S", localtime_r(&now, &local))});
}

// ---- Arrays

Datum dimensions(Call call) {
    const std::vector<size_t>& extents = call[0].array().extents;
    if (call.count == 1)
        return count_of(extents.empty() ? call[0].array().packing.stride() : extents.size());
    if (uint64_t(call[1].integer()) - 1 >= extents.size())
        fault(Fault::subscript, "This array has no dimension {}", call[1].integer());
    return count_of(extents[call[1].integer() - 1] - 1);
}

template <typename Measure>
Datum total_of(const Array& array, Measure measure) {
    Datum sum = Datum::zero(Type::integer);
    for (size_t i = 0; i < array.size(); ++i)
        sum = combine_numbers<Op::add>(sum, measure(array.get(i)));
    return sum;
}

Datum sum_of(Call call) {
    if (call[0].array().element() != Type::string)
        return total_of(call[0].array(), [](Datum element) { return element; });
    std::string joined;
    for (size_t i = 0; i < call[0].array().size(); ++i)
        check_string_size(joined.append(call[0].array().get(i).text()).size());
    return kept_text(call, std::move(joined));
}

Datum sum_of_lengths(Call call) {
    return total_of(call[0].array(), [](Datum element) { return count_of(element.text().size()); });
}

Datum modulus(Call call) {
    auto square = [](Datum element) { return Datum::of(element.real() * element.real()); };
    return Datum::of(std::sqrt(total_of(call[0].array(), square).real()));
}

// ---- The world outside

int wait_for_key(Call call) {
    int key = call.in.terminal.read_key(-1);
    if (key < 0)
        fault(Fault::end_of_file, "The input has ended");
    return key;
}

// A negative INKEY asks whether one key is held down, which a terminal cannot tell.
int timed_key(Call call) { return call[0].integer() < 0 ? 0 : call.in.terminal.read_key(call[0].integer()); }

Datum key_string(Call call, int key) { return kept_text(call, std::string(key > 0, char(key))); }

Datum line_from_file(Call call) {
    channel_of(call).get_line(call.result.text);
    return Datum::of(call.result.text);
}

Datum bytes_from_file(Call call, size_t most, int terminator) {
    std::string& text = call.result.text;
    text.clear();
    for (Channel& channel = channel_of(call); text.size() < most && !channel.at_end(); check_string_size(text.size())) {
        uint8_t byte = channel.get();
        if (byte == terminator)
            break;
        text += char(byte);
    }
    return Datum::of(text);
}

template <Channels::Access access>
Datum open_file(Call call) {
    return Datum::of(call.in.channels.open(file_name(call[0]), access));
}

Datum user_routine(Call call) { return call.in.machine_code.call(call[0], {call.arguments + 1, call.count - 1}); }

Datum spawn_job(Call call) {
    call.in.flush_for_child();
    return Datum::of(call.in.jobs.spawn(file_name(call[0])));
}

Datum wait_for_job(Call call) {
    call.in.flush_for_child();
    return Datum::of(call.in.jobs.wait(call[0].integer()));
}

using enum BuiltIn::Form;
constexpr BuiltIn::Effect pure = BuiltIn::Effect::none, reads = BuiltIn::Effect::reads_state,
                          runs = BuiltIn::Effect::runs_code;

// clang-format off
constexpr BuiltIn built_ins[] = {
    {"TRUE",    bare,    [](Call) { return Datum::truth(true); }},
    {"FALSE",   bare,    [](Call) { return Datum::truth(false); }},
    {"PI",      bare,    [](Call) { return Datum::of(std::numbers::pi); }},
    {"NOT",     factor,  [](Call c) { return Datum::of(~c[0].integer()); }},
    {"ABS",     factor,  absolute},
    {"INT",     factor,  floor_of},
    {"SGN",     factor,  [](Call c) { return Datum::of(int64_t{c[0].real() > 0} - (c[0].real() < 0)); }},
    {"SQR",     factor,  [](Call c) { return Datum::of(std::sqrt(not_negative(c[0]))); }},
    {"SIN",     factor,  [](Call c) { return Datum::of(std::sin(c[0].real())); }},
    {"COS",     factor,  [](Call c) { return Datum::of(std::cos(c[0].real())); }},
    {"TAN",     factor,  [](Call c) { return Datum::of(std::tan(c[0].real())); }},
    {"ASN",     factor,  [](Call c) { return Datum::of(std::asin(within_one(c[0]))); }},
    {"ACS",     factor,  [](Call c) { return Datum::of(std::acos(within_one(c[0]))); }},
    {"ATN",     factor,  [](Call c) { return Datum::of(std::atan(c[0].real())); }},
    {"DEG",     factor,  [](Call c) { return finite(c[0].real() * (180 / std::numbers::pi)); }},
    {"RAD",     factor,  [](Call c) { return Datum::of(c[0].real() / (180 / std::numbers::pi)); }},
    {"LN",      factor,  [](Call c) { return Datum::of(std::log(positive(c[0]))); }},
    {"LOG",     factor,  [](Call c) { return Datum::of(std::log10(positive(c[0]))); }},
    {"EXP",     factor,  exponential},
    {"RND",     list,    random_number, reads, 0, 1},

    {"ASC",     factor,  [](Call c) { return Datum::of(c[0].text().empty() ? int64_t{-1} : uint8_t(c[0].text()[0])); }},
    {"LEN",     factor,  [](Call c) { return count_of(c[0].text().size()); }},
    {"VAL",     factor,  [](Call c) { return leading_number(c[0].text()); }},
    {"CHR$",    factor,  character},
    {"STR$",    factor,  decimal_string},
    {"STR$~",   factor,  hexadecimal_string},
    {"LEFT$",   list,    left_part,      pure, 1, 2},
    {"RIGHT$",  list,    right_part,     pure, 1, 2},
    {"MID$",    list,    middle_part,    pure, 2, 3},
    {"INSTR",   list,    find_in_string, pure, 2, 3},
    {"STRING$", list,    repeated,       pure, 2, 2},
    {"EVAL",    factor,  [](Call c) { return c.in.evaluate(c[0].text(), c.result); }, runs},

    {"DIM",     list,    dimensions, pure, 1, 2},
    {"SUM",     factor,  sum_of},
    {"SUMLEN",  factor,  sum_of_lengths},
    {"MOD",     factor,  modulus},

    {"ERR",     bare,    [](Call c) { return Datum::of(c.in.last_error.number); }, reads},
    {"ERL",     bare,    [](Call c) { return Datum::of(c.in.last_error.line); }, reads},
    {"REPORT$", bare,    [](Call c) { return Datum::of(c.in.last_error.message); }, reads},
    {"END",     bare,    [](Call) { return Datum::of(Memory::default_start); }},
    {"TIME",    bare,    [](Call c) { return Datum::of(c.in.time()); }, reads},
    {"TIME$",   bare,    date_and_time, reads},

    {"COUNT",   bare,    [](Call c) { return count_of(c.in.terminal.column); }, reads},
    {"POS",     bare,    [](Call c) { return count_of(c.in.terminal.column); }, reads},
    {"VPOS",    bare,    [](Call c) { return count_of(c.in.terminal.row); }, reads},
    {"WIDTH",   bare,    [](Call c) { return count_of(c.in.terminal.width); }, reads},
    {"MODE",    bare,    [](Call c) { return count_of(c.in.terminal.mode); }, reads},
    {"GET",     bare,    [](Call c) { return count_of(wait_for_key(c)); }, reads},
    {"GET$",    bare,    [](Call c) { return key_string(c, wait_for_key(c)); }, reads},
    {"INKEY",   factor,  [](Call c) { return Datum::of(int64_t{timed_key(c)}); }, reads},
    {"INKEY$",  factor,  [](Call c) { return key_string(c, timed_key(c)); }, reads},

    {"OPENIN",  factor,  open_file<Channels::Access::read>, reads},
    {"OPENOUT", factor,  open_file<Channels::Access::create>, reads},
    {"OPENUP",  factor,  open_file<Channels::Access::update>, reads},
    {"BGET",    channel, [](Call c) { return count_of(channel_of(c).get()); }, reads},
    {"GET$#",   channel, line_from_file, reads},
    {"GET$#BY", channel, [](Call c) { return bytes_from_file(c, c[1].integer(), -1); }, reads},
    {"GET$#TO", channel, [](Call c) { return bytes_from_file(c, SIZE_MAX, uint8_t(c[1].integer())); }, reads},
    {"EOF",     channel, [](Call c) { return Datum::truth(channel_of(c).at_end()); }, reads},
    {"PTR",     channel, [](Call c) { return Datum::of(channel_of(c).position()); }, reads},
    {"EXT",     channel, [](Call c) { return Datum::of(channel_of(c).extent()); }, reads},

    {"USR",     factor_or_list, user_routine, runs, 1, BuiltIn::max_arguments},
    {"SPAWN",   factor,  spawn_job, reads},
    {"WAIT",    factor,  wait_for_job, reads},
};
// clang-format on

constexpr NameTable built_in_table(built_ins);

} // namespace

const BuiltIn* find_built_in(std::string_view name) { return built_in_table.find(name); }

Term call_built_in(Interpreter& in, Unit& unit, const BuiltIn& function, const std::vector<Parsed>& arguments) {
    Storage& result = unit.make<Storage>();
    auto apply = function.apply;
    if (arguments.empty() && function.effect == pure)
        return unit.constant(apply({in, result, nullptr, 0}));
    if (arguments.size() == 1)
        return unit.term([&in, &result, apply, only = Term(arguments[0])] {
            Datum value = only();
            return apply({in, result, &value, 1});
        });
    std::vector<Term> terms(arguments.begin(), arguments.end());
    bool later_calls = false;
    for (size_t i = 1; i < arguments.size(); ++i)
        later_calls |= arguments[i].calls;
    if (!later_calls)
        return unit.term([&in, &result, apply, terms] {
            Datum values[BuiltIn::max_arguments];
            size_t count = 0;
            for (const Term& term : terms)
                values[count++] = term();
            return apply({in, result, values, count});
        });
    return unit.term([&in, &result, apply, terms] {
        std::vector<Held> held(terms.size());
        Datum values[BuiltIn::max_arguments];
        for (size_t i = 0; i < terms.size(); ++i)
            values[i] = (held[i] = Held(terms[i]())).get();
        return result.keep(apply({in, result, values, terms.size()}));
    });
}

} // namespace tenon::basic
