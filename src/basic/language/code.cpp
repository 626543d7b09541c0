#include "basic/language/code.h"

#include "basic/language/heap.h"
#include "basic/language/lexer.h"

#include <algorithm>

namespace tenon::basic {
namespace {

constexpr Datum no_cell = Datum::undefined();

} // namespace

void fail_undefined(const Variable& variable, Span span) {
    // POINT(x,y) looks like an array.
    std::string_view name = variable.name.substr(0, variable.name.find('('));
    if (!variable.is_declared && is_upper_case(name))
        refuse_if_unsupported(name);
    if (variable.element == Type::structure)
        fault_at(span, Fault::unknown_variable, "No such structure `{}}}`", variable.name);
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
    case Kind::whole: return Datum::of(array.get());
    case Kind::byte: return Datum::of(int64_t{memory->read<uint8_t>(offset)});
    case Kind::word: return Datum::of(int64_t{memory->read<int32_t>(offset)});
    case Kind::quad: return Datum::of(memory->read<int64_t>(offset));
    case Kind::real: return Datum::of(memory->read<double>(offset));
    case Kind::text: return Datum::of(memory->heap->text(offset));
    default: return Datum::of(memory->string_at(offset, kind == Kind::line ? '\r' : '\0'));
    }
}

void Place::store(Datum value) const {
    switch (kind) {
    case Kind::variable: return variable->assign(value);
    case Kind::element: return array->set(offset, value);
    case Kind::whole: return assign_whole(*array, value);
    case Kind::byte: return memory->write(offset, uint8_t(value.integer()));
    case Kind::word: return memory->write(offset, uint32_t(value.integer()));
    case Kind::quad: return memory->write(offset, value.integer());
    case Kind::real: return memory->write(offset, value.real());
    case Kind::text: return memory->heap->set_text(offset, value.text());
    default:
        std::string_view text = value.text();
        memory->change(offset, int64_t(text.size() + 1), [&](uint8_t* to) {
            std::memmove(to, text.data(), text.size());
            to[text.size()] = kind == Kind::line ? '\r' : '\0';
        });
    }
}

bool Place::holds_string() const {
    return kind == Kind::variable  ? variable->type == Type::string
           : kind == Kind::element ? array->element() == Type::string
                                   : kind >= Kind::line;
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
    for (const auto* labels : {&numeric_labels, &labelled_lines})
        if (auto labelled = labels->find(number); labelled != labels->end())
            return labelled->second;
    auto line = std::partition_point(lines.begin(), lines.end(), [&](const Line& at) { return at.number < number; });
    if (line == lines.end() || line->number != number || !numeric_labels.empty())
        return std::nullopt;
    return line - lines.begin();
}

Term Unit::term_of(Expression& node) { return {&no_cell, &node}; }

} // namespace tenon::basic
