#include "assembler/context.h"

namespace tenon {

void AssemblerContext::notify_statement() { notify(&Observer::on_statement, statement_); }

void AssemblerContext::report(Error error) {
    if (!error.span.begin)
        error.span = statement_;
    diagnostics.error(std::move(error));
}

void AssemblerContext::warn(Span span, std::string message) {
    diagnostics.warning({span.begin ? span : statement_, std::move(message)});
}

} // namespace tenon
