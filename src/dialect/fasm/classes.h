// The names of fasmarm's classes of instructions, as `processor` and `coprocessor` take them.
#pragma once

#include "assembler/fasmarm_classes.h"
#include "dialect/fasm/tokens.h"

namespace tenon::fasm {

/// All the classes that one of the two directives is about.
constexpr fasmarm::Classes classes_of(Keyword directive) {
    return directive == Keyword::coprocessor ? fasmarm::copro_all : fasmarm::cpu32_all | fasmarm::cpu64_all;
}

bool is_class(const Cursor& tokens, Keyword directive);
fasmarm::Classes read_class(Cursor& tokens, Keyword directive);

} // namespace tenon::fasm
