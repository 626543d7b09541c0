// Assignment, DIM and DATA.
#include "basic/language/compiler.h"
#include "basic/language/numbers.h"
#include "basic/language/structures.h"
#include "support/text.h"

#include <algorithm>

namespace tenon::basic {
namespace {

Datum value_or_zero(const Variable& variable) {
    return variable.value.is_defined() ? variable.value : Datum::zero(variable.type);
}

void swap_places(const Place& a, const Place& b) {
    Datum first = a.load(), second = b.load();
    if (first.is_number() && second.is_number()) {
        a.store(second);
        return b.store(first);
    }
    if (first.is_array() && first.array().type == Type::packed &&
        (a.kind == Cell::whole || b.kind == Cell::whole || first.array().packing.layout)) {
        // These stay where they are, so their contents change places.
        Array &left = first.array(), &right = second.array();
        std::shared_ptr<Array> spare =
            left.packing.memory->heap->make_array(left.packing.cell, left.packing.layout, left.extents);
        assign_whole(*spare, first);
        assign_whole(left, second);
        return assign_whole(right, Datum::of(spare.get()));
    }
    Held held(first);
    a.store(second);
    b.store(held.get());
}

template <typename T>
void take_back(T& current, std::vector<T>& saved, std::string_view what) {
    if (saved.empty())
        fault(Fault::nothing_to_restore, "RESTORE {0} has no LOCAL {0} before it", what);
    current = saved.back();
    saved.pop_back();
}

DataPointer data_from(const Unit& unit, int64_t line) {
    auto item = std::partition_point(unit.data.begin(), unit.data.end(),
                                     [&](const DataItem& earlier) { return earlier.line < line; });
    return {&unit, size_t(item - unit.data.begin())};
}

} // namespace

std::optional<Op> Compiler::accept_update(Lexer& text) {
    constexpr std::pair<std::string_view, Op> updates[] = {
        {"+", Op::add},         {"-", Op::subtract},  {"*", Op::multiply}, {"/", Op::divide},   {"DIV", Op::quotient},
        {"MOD", Op::remainder}, {"AND", Op::bit_and}, {"OR", Op::bit_or},  {"EOR", Op::bit_eor}};
    std::string_view rest = text.rest();
    for (auto [sign, op] : updates)
        if (equal_ignoring_case(rest.substr(0, sign.size()), sign))
            if (Lexer after(rest.substr(sign.size())); after.accept('=')) {
                text.at = after.at;
                return op;
            }
    return std::nullopt;
}

void Compiler::assignment() {
    Location name = location();
    size_t use = spellings_.uses.size();
    Parsed to = target();
    std::optional<Op> op = accept_update(*this);
    if (!op && !accept('='))
        fault_at(since(name), Fault::mistake, "Mistake: `{}` is no statement, and no `=` follows it", since(name));
    Variable* variable = to.variable;
    if (use < spellings_.uses.size() && (op || !variable || variable->type == Type::array))
        spellings_.uses[use].sets = false;
    if (variable && op)
        note_read(*variable);
    auto* path = dynamic_cast<StructurePath*>(to.assignable);
    if ((variable && variable->type == Type::array) || (path && path->is_whole()))
        return array_assignment(taken_whole(to), op);
    assigned_ = variable;

    // `a$=a$+...` grows the string where it is.
    if (!op && variable && variable->type == Type::string) {
        Location start = location();
        if (std::string_view first = peek_name();
            in.variables.find(first) == variable && Lexer({first.data() + first.size(), end}).peek() == '+') {
            skip(first);
            note_read(*variable);
            spellings_.uses[use].sets = false;
            if (Parsed more = accept('+') ? expression(Level::sum) : Parsed();
                more && !more.calls && at_statement_end())
                return emit([variable, more = Term(more)] { variable->append(more().text()); });
        }
        at = start;
    }

    size_t first_mention = mentions.size(), earlier_impurities = impurities;
    Parsed parsed = expression();
    Term value = parsed;
    if (op)
        return update(to, *op, parsed);
    if (variable && std::any_of(mentions.begin() + ptrdiff_t(first_mention), mentions.end(),
                                [&](const Mention& read) { return read.variable == variable; }))
        spellings_.uses[use].sets = false;

    if (variable == &in.variables.resident('P')) {
        note_ahead({AheadStep::Kind::set_cursor, false, nullptr, variable, value}, first_mention, earlier_impurities);
        emit([cell = &variable->value, value, &is_chosen = in.assembly.cursor_is_chosen] {
            *cell = Datum::of(value().integer());
            is_chosen = true;
        });
    } else if (variable == &in.variables.resident('@'))
        emit([variable, value] {
            Datum format = value();
            variable->assign(format.is_string() ? Datum::of(parse_format(format.text(), variable->value.integer()))
                                                : format);
        });
    else if (variable && variable->type == Type::integer)
        emit([cell = &variable->value, value] { *cell = Datum::of(value().integer()); });
    else if (variable && variable->type == Type::real)
        emit([cell = &variable->value, value] { *cell = Datum::of(value().real()); });
    else if (variable)
        emit([variable, value] { variable->assign(value()); });
    else if (auto* element = dynamic_cast<Element*>(to.assignable); element && !parsed.calls)
        emit([element, value] {
            size_t index = element->find();
            element->variable.array->set(index, value());
        });
    else
        emit([node = to.assignable, value] {
            Place place = node->locate();
            place.store(value());
        });
}

void Compiler::update(const Parsed& to, Op op, const Parsed& parsed) {
    Term value = parsed;
    Variable* variable = to.variable;
    Storage* scratch = &unit.make<Storage>();
    auto* element = parsed.calls ? nullptr : dynamic_cast<Element*>(to.assignable);
    with_operator(op, [&]<Op known>() {
        if constexpr (known > Op::bit_eor || known == Op::power || known == Op::matrix_product)
            return;
        else if (variable && variable->type == Type::string && known == Op::add)
            emit([variable, value] { variable->append(value().text()); });
        else if (variable)
            emit([variable, value, scratch] {
                Datum change = value();
                variable->assign(combine<known>(value_or_zero(*variable), change, *scratch));
            });
        else if (element)
            emit([element, value, scratch] {
                size_t index = element->find();
                Array& array = *element->variable.array;
                array.set(index, combine<known>(array.get(index), value(), *scratch));
            });
        else
            emit([node = to.assignable, value, scratch] {
                Place place = node->locate();
                Datum change = value();
                place.store(combine(known, place.load(), change, *scratch));
            });
    });
}

void Compiler::array_assignment(const Parsed& array, std::optional<Op> op) {
    std::vector<Term> values{op ? binary(*op, array, expression()) : taken_whole(expression())};
    while (!op && accept(','))
        values.push_back(expression());
    emit([whole = Term(array), values] {
        Held held(whole());
        Array& to = held.get().array();
        if (values.size() == 1)
            return assign_whole(to, values[0]());
        if (values.size() > to.size())
            fault(Fault::subscript, "There are {} values for {} elements", values.size(), to.size());
        for (size_t i = 0; i < values.size(); ++i)
            to.set(i, values[i]());
    });
}

void Compiler::slice_assignment(Slice slice) {
    open_arguments(keyword_);
    Assignable* node = target().assignable;
    Term from = unit.constant(Datum::of(int64_t{1}));
    if (slice == Slice::middle) {
        expect(',');
        from = expression();
    }
    Term most = accept(',') ? expression() : unit.constant(Datum::of(int64_t{max_string}));
    expect(')');
    expect('=');
    emit([node, slice, from, most, value = expression()] {
        Place place = node->locate();
        size_t start = std::max<int64_t>(from().integer(), 1) - 1, limit = most().integer();
        std::string_view piece = value().text().substr(0, limit), old = place.load().text();
        if (start >= old.size())
            return;
        piece = piece.substr(0, old.size() - start);
        if (slice == Slice::right)
            start = old.size() - piece.size();
        if (place.variable)
            std::memmove(&place.variable->text[start], piece.data(), piece.size());
        else
            place.store(Datum::of(std::string(old).replace(start, piece.size(), piece)));
    });
}

void Compiler::swap_statement() {
    Assignable* first = target().assignable;
    expect(',');
    emit([first, second = target().assignable] {
        Place a = first->locate();
        swap_places(a, second->locate());
    });
}

void Compiler::dim_statement() {
    do {
        std::string_view name = peek_name();
        Location after = name.data() + name.size();
        // `DIM table%(3) 99` reserves an area, and leaves its address in an element.
        Lexer ahead({after, end}, &in.variables);
        bool is_array = !name.empty() && after < end && *after == '(';
        for (int depth = 0; is_array && !ahead.done();) {
            depth += (ahead.peek() == '(') - (ahead.peek() == ')');
            ahead.skip_token();
            if (depth == 0)
                break;
        }
        if (is_array ? ahead.at_statement_end() || ahead.peek() == ',' : !name.empty() && after < end && *after == '{')
            dim_array(name);
        else
            dim_area();
    } while (accept(','));
}

void Compiler::dim_array(std::string_view name) {
    if (is_keyword(name) && is_upper_case(name))
        fail_expected(Fault::bad_dim, "a name");
    skip(name);
    Variable& array = in.variables[{name.data(), name.size() + 1}];
    mention(array, name, true);
    spellings_.uses.back().company = definition_ ? nullptr : &unit;
    std::function<Layout::Member()> shape;
    if (accept('('))
        shape = [&array, bounds = subscript_list()] {
            return Layout::Member{{}, Cell::byte, nullptr, extents_of(bounds, array.name)};
        };
    else
        shape = structure_definition(*this);
    emit([&memory = in.memory, &array, shape] {
        Layout::Member wanted = shape();
        // A routine with a PRIVATE array comes here on every call.
        if (array.array && array.array->extents == wanted.extents && array.array->packing.layout == wanted.layout)
            return;
        if (array.array)
            fault(Fault::bad_dim, "Bad DIM: `{}{}` exists already", array.name, wanted.layout ? '}' : ')');
        array.array = wanted.layout || array.name.ends_with("&(")
                          ? memory.heap->make_array(wanted.cell, wanted.layout, std::move(wanted.extents))
                          : std::make_shared<Array>(array.element, std::move(wanted.extents));
        array.array->has_wide_integers = array.name.ends_with("%%(");
        array.value = Datum::of(array.array.get());
    });
}

void Compiler::dim_area() {
    Parsed to = target();
    if (accept_keyword("LOCAL"))
        return emit([&in = in, node = to.assignable, last = Term(expression())] {
            int64_t size = last().integer();
            if (size < -1 || !in.stack.current_call())
                fault(Fault::bad_dim, "Bad DIM: {}",
                      size < -1 ? "the size is negative" : "LOCAL is not in a procedure or function");
            std::shared_ptr<Array> block =
                in.memory.heap->make_array(Cell::byte, nullptr, {std::max<size_t>(size_t(size) + 1, 1)});
            in.stack.on_leave([block] {});
            node->locate().store(Datum::of(block->packing.address));
        });
    size_t first_mention = mentions.size(), earlier_impurities = impurities;
    Term last = expression();
    auto& reserved = unit.make<std::optional<int64_t>>();
    note_ahead({AheadStep::Kind::dim, false, nullptr, to.variable, last, {}, &reserved}, first_mention,
               earlier_impurities);
    unit.reserves_areas = true;
    emit([&in = in, node = to.assignable, last, &reserved] {
        Place place = node->locate();
        int64_t address = reserved ? *std::exchange(reserved, {}) : in.memory.allocate_through(last().integer());
        place.store(Datum::of(address));
        in.assembly.follow_dim(address);
    });
}

void Compiler::clear_statement() {
    emit([&in = in] { in.variables.clear(); });
}

void Compiler::time_statement() {
    expect('=');
    emit([&in = in, value = expression()] { in.set_time(value().integer()); });
}

void Compiler::remark() { at = end; }

void Compiler::data_statement() {
    for (std::string_view item : split_at_commas(rest()))
        unit.data.push_back({line().number, item});
    at = end;
}

void Compiler::read_statement() {
    for (bool more = !at_statement_end(); more; more = accept(','))
        emit([&in = in, node = target().assignable, scratch = Storage()]() mutable {
            Place place = node->locate();
            if (in.data.item >= in.data.unit->data.size())
                fault(Fault::out_of_data, "Out of data");
            std::string_view item = in.data.unit->data[in.data.item++].text;
            if (place.holds_string())
                place.store(Datum::of(unquoted(item)));
            else
                place.store(item.empty() ? Datum::zero(Type::integer) : in.evaluate(item, scratch));
        });
}

void Compiler::restore_statement() {
    if (accept_keyword("ERROR"))
        return emit([&in = in] {
            // Russell's BASICs need no LOCAL ERROR.
            if (in.saved_handlers.empty() && in.handler.is_local)
                in.handler = {in.handler.outer};
            else
                take_back(in.handler, in.saved_handlers, "ERROR");
        });
    if (accept_keyword("LOCAL"))
        return emit([&in = in] {
            if (in.handler.is_local && in.stack.current_call() &&
                in.handler.depth >= in.stack.depth_of(*in.stack.current_call()))
                in.handler = {in.handler.outer};
        });
    if (accept_keyword("DATA"))
        return emit([&in = in] { take_back(in.data, in.saved_data, "DATA"); });
    if (at_statement_end())
        return emit([&in = in] { in.data = {&in.compiled(), 0}; });
    if (accept('+'))
        return emit([&in = in, &unit = unit, here = line_index_, distance = expression()] {
            size_t index = here + std::clamp<int64_t>(distance().integer(), 1, INT32_MAX);
            in.data = data_from(unit, index < unit.lines.size() ? unit.lines[index].number : INT64_MAX);
        });
    emit([&in = in, number = expression()] {
        in.data = data_from(in.compiled(), in.compiled().lines[in.line_index(number().integer())].number);
    });
}

} // namespace tenon::basic
