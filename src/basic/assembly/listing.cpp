// What OPT 1 and DUMP show.
#include "basic/language/interpreter.h"
#include "support/text.h"

#include <algorithm>

namespace tenon::basic {
namespace {

constexpr size_t most_listed_bytes = 10, bytes_in_a_row = 8;

std::string as_characters(std::span<const uint8_t> bytes) {
    std::string text;
    for (uint8_t byte : bytes)
        text += byte >= ' ' && byte <= '~' ? char(byte) : '.';
    return text;
}

} // namespace

std::string listing_line(int64_t address, std::span<const uint8_t> bytes, size_t word, std::string_view text) {
    std::string digits;
    word = bytes.size() % word ? 1 : word;
    for (size_t i = 0; i < std::min(bytes.size(), most_listed_bytes); i += word)
        append(digits, "{:0{}X}{}", load_sized(&bytes[i], unsigned(word)), 2 * word, word > 1 ? " " : "");
    digits += bytes.size() > most_listed_bytes ? ".." : "";
    return std::string(trim(fmt::format("{:08X} {:<22} {}", address, digits, text))) + '\n';
}

void Assembly::list_area(std::optional<int64_t> address) {
    if (address)
        in_.memory.readable(*address, 1);
    const Area& area = address ? *in_.memory.find(*address) : current_area();
    if (area.mirror)
        in_.memory.refresh_mirrors();
    // Machine code may have stored past what BASIC knows of.
    int64_t end = area.end;
    while (end > std::max({area.used, area.used_ahead, area.start}) && !*in_.memory.at(end - 1))
        --end;
    for (int64_t at = area.start; at < end;) {
        in_.escape.check();
        if (auto label = label_names_.find(at); label != label_names_.end())
            in_.terminal.print(listing_line(at + area.displacement, {}, 1, '.' + std::string(label->second->name)));
        auto item = listed_.lower_bound(at);
        bool is_item = item != listed_.end() && item->first == at;
        size_t size =
            is_item ? item->second.size
                    : std::min<size_t>(bytes_in_a_row, std::min(end, item == listed_.end() ? end : item->first) - at);
        // The rest of a long item follows as plain bytes.
        std::span<const uint8_t> bytes(in_.memory.at(at), size > most_listed_bytes ? bytes_in_a_row : size);
        in_.terminal.print(is_item ? listing_line(at + area.displacement, bytes, item->second.word, item->second.text)
                                   : listing_line(at + area.displacement, bytes, 1, as_characters(bytes)));
        at += int64_t(bytes.size());
    }
}

} // namespace tenon::basic
