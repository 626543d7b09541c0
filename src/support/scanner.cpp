#include "support/scanner.h"

namespace tenon {

void Scanner::fail_expected(std::string_view what) {
    if (done())
        fail(at, "expected {}, but the statement ends", what);
    std::string_view found = Scanner(*this).name().substr(0, 40);
    if (found.empty())
        found = {at, 1};
    if (uint8_t(found[0]) < ' ')
        fail(found, "expected {}, found the byte {:#04x}", what, uint8_t(found[0]));
    fail(found, "expected {}, found `{}`", what, found);
}

void Scanner::fail_expected_char(char c) { fail_expected(fmt::format("`{}`", c)); }

} // namespace tenon
