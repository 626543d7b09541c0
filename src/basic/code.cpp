#include "basic/code.h"

#include "basic/lexer.h"

#include <algorithm>

namespace tenon::basic {
namespace {

constexpr Datum no_cell = Datum::undefined();

} // namespace

void fail_undefined(const Variable& variable, Span span) {
    // POINT(x,y) and PAGE look like an array and a variable.
    std::string_view name = variable.name.substr(0, variable.name.find('('));
    if (!variable.is_declared && std::none_of(name.begin(), name.end(), [](char c) { return c >= 'a'; }))
        refuse_if_unsupported(name);
    if (variable.type == Type::array)
        fault_at(span, Fault::unknown_array, "No such array `{})`", variable.name);
    BasicError error{Fault::unknown_variable, fmt::format("No such variable `{}`", variable.name), {}, span};
    if (variable.is_label)
        error.note = "it is a label, and its block has not been assembled yet";
    throw error;
}

Datum Place::load() const {
    switch (kind) {
    case Kind::variable:
        if (!variable->value.is_defined())
            fail_undefined(*variable);
        return variable->value;
    case Kind::element: return array->get(offset);
    case Kind::byte: return Datum::of(int64_t{*memory->readable(offset, 1)});
    case Kind::word: return Datum::of(int64_t{tenon::load<int32_t>(memory->readable(offset, 4))});
    case Kind::real: return Datum::of(tenon::load<double>(memory->readable(offset, 8)));
    default: return Datum::of(memory->string_at(offset));
    }
}

void Place::store(Datum value) const {
    auto put = [&](auto number) { tenon::store(memory->writable(offset, sizeof number), number); };
    switch (kind) {
    case Kind::variable: return variable->assign(value);
    case Kind::element: return array->set(offset, value);
    case Kind::byte: return put(uint8_t(value.integer()));
    case Kind::word: return put(uint32_t(value.integer()));
    case Kind::real: return put(value.real());
    case Kind::string:
        std::string_view text = value.text();
        uint8_t* to = memory->writable(offset, int64_t(text.size() + 1));
        std::memmove(to, text.data(), text.size());
        to[text.size()] = '\r';
    }
}

bool Place::holds_string() const {
    return kind == Kind::variable  ? variable->type == Type::string
           : kind == Kind::element ? array->type == Type::string
                                   : kind == Kind::string;
}

void Unit::own(void* object, void (*deleter)(void*)) { owned_.emplace_back(object, deleter); }

Expression& Unit::adopt(Expression* node) {
    own(node, [](void* owned) { delete static_cast<Expression*>(owned); });
    return *node;
}

Statement& Unit::adopt(Statement* statement) {
    own(statement, [](void* owned) { delete static_cast<Statement*>(owned); });
    return *statement;
}

Term Unit::constant(Datum value) {
    if (value.is_string())
        value = Datum::of(make<std::string>(value.text()));
    return {&make<Datum>(value), nullptr};
}

std::optional<size_t> Unit::find_line(int64_t number) const {
    if (auto labelled = numeric_labels.find(number); labelled != numeric_labels.end())
        return labelled->second;
    auto line = std::partition_point(lines.begin(), lines.end(), [&](const Line& at) { return at.number < number; });
    if (line == lines.end() || line->number != number || !numeric_labels.empty())
        return std::nullopt;
    return line - lines.begin();
}

Term Unit::term_of(Expression& node) { return {&no_cell, &node}; }

} // namespace tenon::basic
