#include "basic/language/error.h"

#include "support/diagnostics.h"

namespace tenon::basic {

void throw_fault(Fault number, Span span, fmt::string_view format, fmt::format_args arguments) {
    BasicError error{number, {}, {}, span};
    append_formatted(error.message, format, arguments);
    throw error;
}

std::string describe(const BasicError& error, bool is_warning) {
    Diagnostics diagnostics;
    Error report{{}, error.message, error.note};
    if (const Line* line = error.site.line) {
        // Text that EVAL or READ compiled is elsewhere, so its errors underline the whole statement.
        std::less_equal<Location> in_order;
        bool on_line = in_order(line->text.data(), error.span.begin) &&
                       in_order(error.span.begin + error.span.size, line->text.data() + line->text.size());
        Span span = on_line ? error.span : Span(error.site.text);
        std::string_view copy = diagnostics.sources.add(line->file, line->text, std::max(line->number, 1u));
        report.span.begin = copy.data() + (span.begin - line->text.data());
        report.span.size = span.size;
        if (line->number)
            append(report.message, " at line {}", line->number);
    }
    is_warning ? diagnostics.warning(std::move(report)) : diagnostics.error(std::move(report));
    return diagnostics.render().front().text;
}

} // namespace tenon::basic
