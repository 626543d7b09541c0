#include "cli/listing.h"

#include <algorithm>

namespace tenon::cli {

std::string Listing::text(const Object& object) const {
    constexpr size_t bytes_per_row = 8, most_rows = 16;
    std::string out;
    SourcePosition shown;
    auto line_of = [&](const Entry& entry) { return as_.diagnostics.sources.outermost_position(entry.location); };
    for (auto next = entries().begin(); next != entries().end();) {
        Entry statement = *next++;
        std::optional<SourcePosition> at = line_of(statement);
        if (!at)
            continue;
        for (; next != entries().end() && next->start == statement.end &&
               line_of(*next).value_or(SourcePosition()).text.data() == at->text.data();
             ++next)
            statement.end = next->end;
        if (at->file != shown.file)
            append(out, "{}{}:\n", out.empty() ? "" : "\n", at->file);
        bool is_new = at->text.data() != shown.text.data();
        shown = *at;

        SectionId section = section_of(statement);
        uint64_t start = as_.offset_of(statement.start), end = std::max(start, as_.offset_of(statement.end));
        std::span<const uint8_t> all = object.sections[section].bytes;
        std::span<const uint8_t> bytes = end <= all.size() ? all.subspan(start, end - start) : all.first(0);
        uint64_t address = start + as_.section_at(section).origin.value_or(0);
        for (size_t row = 0; row < most_rows && (is_new || !bytes.empty()); ++row, address += bytes_per_row) {
            std::string digits;
            for (uint8_t byte : bytes.first(std::min(bytes.size(), bytes_per_row)))
                append(digits, "{:02x} ", byte);
            bytes = bytes.subspan(digits.size() / 3);
            if (row + 1 == most_rows && !bytes.empty())
                digits += "...";
            append(out, "{:>6} {:>8} {:<24} {}", is_new ? std::to_string(at->line) : "",
                   end > start ? fmt::format("{:08x}", address) : "", digits, is_new ? at->text : "");
            out.erase(out.find_last_not_of(" \t\r") + 1);
            out += '\n';
            is_new = false;
        }
    }
    return out;
}

} // namespace tenon::cli
