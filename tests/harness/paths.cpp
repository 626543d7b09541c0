#include "harness/harness.h"

#include <cstdlib>

namespace tenon::test {

std::string tenon_program() {
    const char* chosen = std::getenv("TENON");
    return chosen ? chosen : TENON_PROGRAM;
}

std::string source_path(std::string_view relative) { return TENON_SOURCE "/" + std::string(relative); }

} // namespace tenon::test
