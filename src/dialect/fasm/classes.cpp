#include "dialect/fasm/classes.h"

#include "support/name_table.h"

namespace tenon::fasm {
namespace {

fasmarm::Classes classes_named(std::string_view name) {
    for (size_t bit = 0; bit < std::size(fasmarm::class_names); ++bit)
        if (equal_ignoring_case(name, fasmarm::class_names[bit]))
            return fasmarm::Classes{1} << bit;
    return equal_ignoring_case(name, "cpu32_all")   ? fasmarm::cpu32_all
           : equal_ignoring_case(name, "cpu64_all") ? fasmarm::cpu64_all
           : equal_ignoring_case(name, "copro_all") ? fasmarm::copro_all
                                                    : 0;
}

} // namespace

bool is_class(const Cursor& tokens, Keyword directive) {
    return classes_named(tokens.name().text()) & classes_of(directive);
}

fasmarm::Classes read_class(Cursor& tokens, Keyword directive) {
    std::string_view name = tokens.expect(Token::word, "a class of instructions").text();
    if (fasmarm::Classes classes = classes_named(name) & classes_of(directive))
        return classes;
    NearestName nearest(name);
    for (std::string_view known : fasmarm::class_names)
        if (classes_named(known) & classes_of(directive))
            nearest.consider(known);
    throw Error{name,
                fmt::format("`{}` is not a class of {}processor instructions", name,
                            directive == Keyword::coprocessor ? "co" : ""),
                nearest.note()};
}

} // namespace tenon::fasm
