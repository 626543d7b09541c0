// The one place that lists the dialects.
#include "dialect/dialect.h"

#include <cstdlib>

namespace tenon {

void configure_dialect(Dialect dialect, AssemblerOptions& options) {
    constexpr void (*configure[])(AssemblerOptions&) = {gnu::configure, nasm::configure, fasm::configure};
    options.preferences.use_own_defaults();
    options.canonical_order = true;
    options.preferences.global_code_is_function = options.preferences.calls_through_plt = dialect != Dialect::gnu;
    options.stack = AssemblerOptions::Stack::not_executable;
    options.dwarf_version = options.debug_source ? 5 : 0;
    configure[static_cast<size_t>(dialect)](options);
}

void assemble_dialect(Dialect dialect, Assembler& assembler, std::string_view text, const SourceOptions& options) {
    constexpr void (*assemble[])(Assembler&, std::string_view, const SourceOptions&) = {gnu::assemble, nasm::assemble,
                                                                                        fasm::assemble};
    assemble[static_cast<size_t>(dialect)](assembler, text, options);
}

std::time_t time_of_assembly() {
    const char* fixed = std::getenv("SOURCE_DATE_EPOCH");
    return fixed ? std::atoll(fixed) : std::time(nullptr);
}

} // namespace tenon
