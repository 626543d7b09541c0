#include "cli/listing.h"

#include <algorithm>

namespace tenon::cli {

Listing::Listing(const Assembler& assembler, const StatementLog& log, const Object& object) {
    using Entry = StatementLog::Entry;
    auto line_of = [&](const Entry& entry) { return assembler.diagnostics.sources.outermost_position(entry.location); };
    for (auto next = log.entries().begin(), last = log.entries().end(); next != last;) {
        Entry statement = *next++;
        std::optional<SourcePosition> at = line_of(statement);
        if (!at)
            continue;
        for (; next != last && next->start == statement.end &&
               (next->origin == statement.origin || statement.start == statement.end) &&
               line_of(*next).value_or(SourcePosition()).text.data() == at->text.data();
             ++next) {
            statement.end = next->end;
            statement.origin = next->origin;
        }
        lines_.push_back(*at);
        PlacedRange& range = ranges.emplace_back(PlacedRange{
            log.section_of(statement), assembler.offset_of(statement.start), assembler.offset_of(statement.end)});
        if (range.end > range.start)
            range.place(statement.origin + range.start, object.sections[range.section].bytes, range.start, range.end);
    }
}

void Listing::place_in(const nasm::FlatImage& image) {
    for (PlacedRange& range : ranges) {
        auto [address, offset] = image.places[range.section];
        if (range.address)
            range.place(address + range.start, range.bytes.empty() ? std::span<const uint8_t>() : image.bytes,
                        offset + range.start, offset + range.end);
    }
}

std::string Listing::text() const {
    constexpr size_t bytes_per_row = 8, most_rows = (PlacedRange::most_bytes - 1) / bytes_per_row;
    std::string out;
    SourcePosition shown;
    for (size_t i = 0; i < lines_.size(); ++i) {
        const SourcePosition& at = lines_[i];
        if (at.file != shown.file)
            append(out, "{}{}:\n", out.empty() ? "" : "\n", at.file);
        bool is_new = at.text.data() != shown.text.data();
        shown = at;

        std::span<const uint8_t> bytes = ranges[i].bytes;
        for (size_t row = 0; row < most_rows && (is_new || !bytes.empty()); ++row) {
            std::string digits;
            for (uint8_t byte : bytes.first(std::min(bytes.size(), bytes_per_row)))
                append(digits, "{:02x} ", byte);
            bytes = bytes.subspan(digits.size() / 3);
            if (row + 1 == most_rows && !bytes.empty())
                digits += "...";
            append(out, "{:>6} {:>8} {:<24} {}", is_new ? std::to_string(at.line) : "",
                   ranges[i].address ? fmt::format("{:08x}", *ranges[i].address + row * bytes_per_row) : "", digits,
                   is_new ? at.text : "");
            out.erase(out.find_last_not_of(" \t\r") + 1);
            out += '\n';
            is_new = false;
        }
    }
    return out;
}

} // namespace tenon::cli
