#include "basic/language/structures.h"

#include "support/text.h"

namespace tenon::basic {
namespace {

Cell cell_of(std::string_view name) {
    name.remove_suffix(name.ends_with('('));
    if (name.ends_with("%%"))
        return Cell::quad;
    switch (name.back()) {
    case '{': return Cell::whole;
    case '%': return Cell::word;
    case '&': return Cell::byte;
    case '$': return Cell::text;
    default: return Cell::real;
    }
}

class Subscripts {
public:
    explicit Subscripts(const StructurePath::Step& step) : step_(step) {
        for (size_t i = 0; i < step.subscripts.size(); ++i)
            indexes_[i] = step.subscripts[i]().integer();
    }

    /// Gives the extents that are left: none, or without subscripts all.
    std::span<const size_t> apply(std::span<const size_t> extents, size_t stride, int64_t& address) const {
        if (step_.subscripts.empty())
            return extents;
        if (step_.subscripts.size() != extents.size())
            fault_at(step_.text, Fault::subscript, "Subscripts: `{}` takes {}, not {}", step_.text, extents.size(),
                     step_.subscripts.size());
        size_t index = 0;
        for (size_t i = 0; i < extents.size(); ++i) {
            if (uint64_t(indexes_[i]) >= extents[i])
                fault_at(step_.text, Fault::subscript, "Subscript {} of `{}` is not between 0 and {}", indexes_[i],
                         step_.text, extents[i] - 1);
            index = index * extents[i] + indexes_[i];
        }
        address = wrapping_add(address, int64_t(index * stride));
        return {};
    }

private:
    const StructurePath::Step& step_;
    int64_t indexes_[max_dimensions];
};

std::string_view take_member_name(Parser& text) {
    std::string_view name = text.peek_name();
    if (name.empty())
        text.fail_expected(Fault::syntax, "the name of a member");
    text.skip(name);
    return name;
}

std::function<Layout::Member()> definition_at_depth(Parser& text, unsigned depth) {
    if (depth > Heap::max_depth)
        fault_at(text.location(), Fault::bad_dim, "Structures nest at most {} deep", Heap::max_depth);
    text.expect('{');
    std::vector<Parsed> bounds = text.accept('(') ? text.subscript_list() : std::vector<Parsed>();
    if (text.accept('}')) {
        text.expect('=');
        StructurePath* model = as_structure(text.factor());
        if (!model)
            fault(Fault::bad_dim, "Bad DIM: a structure must follow the `=`");
        return [bounds, model] {
            return Layout::Member{{}, Cell::whole, model->evaluate().array().packing.layout, extents_of(bounds, "{")};
        };
    }
    std::vector<std::pair<std::string, std::function<Layout::Member()>>> members;
    do {
        std::string name(take_member_name(text));
        if (text.peek() == '{') {
            members.emplace_back(name + '{', definition_at_depth(text, depth + 1));
            continue;
        }
        std::vector<Parsed> sizes = text.accept('(') ? text.subscript_list() : std::vector<Parsed>();
        name.append(!sizes.empty(), '(');
        members.emplace_back(name, [name, sizes] {
            return Layout::Member{{}, cell_of(name), nullptr, extents_of(sizes, name)};
        });
    } while (text.accept(','));
    text.expect('}');
    return [&memory = text.in.memory, bounds, members] {
        std::vector<Layout::Member> made;
        for (const auto& [name, make] : members)
            made.emplace_back(make()).name = name;
        return Layout::Member{{}, Cell::whole, &memory.heap->layout_of(std::move(made)), extents_of(bounds, "{")};
    };
}

} // namespace

std::vector<size_t> extents_of(std::span<const Parsed> bounds, std::string_view name) {
    std::vector<size_t> extents;
    for (const Term& bound : bounds) {
        int64_t last = bound().integer();
        if (last < 0)
            fault(Fault::bad_dim, "Bad DIM: a bound of `{}{}` is negative", name, name.ends_with('{') ? '}' : ')');
        extents.push_back(size_t(last) + 1);
    }
    return extents;
}

std::function<Layout::Member()> structure_definition(Parser& text) { return definition_at_depth(text, 1); }

Place StructurePath::locate() {
    if (is_variable())
        return {Cell::variable, &variable};
    Subscripts first(steps[0]);
    // A function in a later subscript could replace the variable.
    std::shared_ptr<Array> root = variable.array;
    if (!root)
        fail_undefined(variable, steps[0].text);
    Cell cell = Cell::whole;
    const Layout* layout = root->packing.layout;
    int64_t address = root->packing.address;
    std::span<const size_t> extents = first.apply(root->extents, layout->size, address);
    for (Step& step : std::span(steps).subspan(1)) {
        Subscripts subscripts(step);
        if (step.layout != layout) {
            step.member = layout->find(step.name);
            step.layout = layout;
        }
        if (!extents.empty())
            fault_at(step.text, Fault::subscript, "Subscripts: an array of structures has no member `{}`", step.text);
        if (!step.member)
            fault_at(step.text, Fault::unknown_variable, "No such member `{}`", step.text);
        cell = step.member->cell;
        layout = step.member->layout;
        address = wrapping_add(address, int64_t(step.member->offset));
        extents = subscripts.apply(step.member->extents, size_of(cell, layout), address);
    }
    if (!layout && extents.empty())
        return Place::at(*root->packing.memory, cell, address);
    Packing part{root->packing.memory, address, cell, layout, root->packing.owner};
    return {Cell::whole, nullptr, std::make_shared<Array>(part, std::vector(extents.begin(), extents.end()))};
}

Datum StructurePath::evaluate() {
    Place place = locate();
    view_ = place.array;
    return place.load();
}

StructurePath* as_structure(const Parsed& parsed) {
    auto* path = dynamic_cast<StructurePath*>(parsed.assignable);
    return path && path->is_structure() ? path : nullptr;
}

Parsed taken_whole(Parsed parsed) {
    if (StructurePath* path = as_structure(parsed))
        static_cast<Term&>(parsed) = Unit::term_of(*path);
    return parsed;
}

Parsed Parser::structure_path(std::string_view name, bool declares) {
    Variable& variable = in.variables[std::string(name) + '{'];
    auto& path = unit.make<StructurePath>(variable);
    bool calls = false;
    auto read_subscripts = [&] {
        if (!accept(')'))
            for (const Parsed& subscript : subscript_list()) {
                path.steps.back().subscripts.push_back(subscript);
                calls |= subscript.calls;
            }
    };
    for (std::string_view text = name;; text = take_member_name(*this)) {
        std::string& key = path.steps.emplace_back(StructurePath::Step{std::string(text), text}).name;
        char opener = at < end ? *at : '\0';
        if (opener == '(' || opener == '{' || member_follows(at))
            key += opener == '(' ? '(' : '{';
        at += opener == '(' || opener == '{';
        if (opener == '(' || (opener == '{' && accept('(')))
            read_subscripts();
        if (opener == '{')
            expect('}');
        if (!path.is_structure() || !member_follows(at))
            break;
        ++at;
    }
    ++impurities;
    mention(variable, name, declares && path.is_variable());
    Parsed parsed{Unit::term_of(path), calls, declares && path.is_variable() ? &variable : nullptr, &path};
    parsed.is_word = !path.is_whole() && cell_of(path.steps.back().name) == Cell::word;
    if (path.is_structure())
        static_cast<Term&>(parsed) = unit.term([&path] { return Datum::of(path.evaluate().array().packing.address); });
    return parsed;
}

} // namespace tenon::basic
