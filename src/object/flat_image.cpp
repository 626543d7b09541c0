#include "object/flat_image.h"

#include <algorithm>

namespace tenon {
namespace {

std::string describe_chunk(const ImageChunk& chunk) {
    std::string where = fmt::format("{:#x} to {:#x}", chunk.address, chunk.address + chunk.bytes.size());
    return chunk.name.empty() ? "the bytes at " + where : fmt::format("`{}` ({})", chunk.name, where);
}

std::vector<ImageChunk> in_address_order(std::span<const ImageChunk> chunks) {
    std::vector<ImageChunk> sorted;
    std::copy_if(chunks.begin(), chunks.end(), std::back_inserter(sorted),
                 [](const ImageChunk& chunk) { return !chunk.bytes.empty(); });
    std::stable_sort(sorted.begin(), sorted.end(),
                     [](const ImageChunk& a, const ImageChunk& b) { return a.address < b.address; });
    for (size_t i = 1; i < sorted.size(); ++i)
        if (sorted[i].address - sorted[i - 1].address < sorted[i - 1].bytes.size())
            fail({}, "{} overlaps {} in the image", describe_chunk(sorted[i]), describe_chunk(sorted[i - 1]));
    return sorted;
}

enum class HexRecord : uint8_t { data = 0, end = 1, upper_address = 4, start_address = 5 };

void append_record(std::string& text, HexRecord type, uint16_t address, std::span<const uint8_t> bytes) {
    uint8_t sum = 0;
    auto put = [&](uint8_t byte) {
        text += "0123456789ABCDEF"[byte >> 4];
        text += "0123456789ABCDEF"[byte & 15];
        sum += byte;
    };
    text += ':';
    for (uint8_t byte : {uint8_t(bytes.size()), uint8_t(address >> 8), uint8_t(address), uint8_t(type)})
        put(byte);
    for (uint8_t byte : bytes)
        put(byte);
    put(-sum);
    text += "\r\n";
}

void append_number_record(std::string& text, HexRecord type, uint32_t number, unsigned size) {
    const uint8_t big_endian[] = {uint8_t(number >> 24), uint8_t(number >> 16), uint8_t(number >> 8), uint8_t(number)};
    append_record(text, type, 0, std::span(big_endian).last(size));
}

} // namespace

std::vector<uint8_t> flat_binary(std::span<const ImageChunk> chunks, const Limits& limits) {
    std::vector<ImageChunk> sorted = in_address_order(chunks);
    if (sorted.empty())
        return {};
    for (size_t i = 1; i < sorted.size(); ++i) {
        uint64_t gap = sorted[i].address - sorted[i - 1].address - sorted[i - 1].bytes.size();
        if (gap > limits.section_size / 64)
            throw Error{{},
                        fmt::format("a flat image would need {} bytes of padding between {} and {}", gap,
                                    describe_chunk(sorted[i - 1]), describe_chunk(sorted[i])),
                        "load them side by side with `AT>` in a linker script, write Intel HEX, or raise "
                        "`--limit section-size=N` to 64 times the gap"};
    }
    uint64_t start = sorted.front().address, size = sorted.back().address - start + sorted.back().bytes.size();
    if (size > limits.section_size)
        exceed_limit({}, "the flat image", "section-size", limits.section_size);
    std::vector<uint8_t> image(size);
    for (const ImageChunk& chunk : sorted)
        std::copy(chunk.bytes.begin(), chunk.bytes.end(), image.data() + (chunk.address - start));
    return image;
}

std::string intel_hex(std::span<const ImageChunk> chunks, std::optional<uint64_t> entry) {
    constexpr uint64_t reach = uint64_t{1} << 32, record_size = 16, segment_size = 0x10000;
    std::string text;
    uint64_t segment = 0;
    for (const ImageChunk& chunk : in_address_order(chunks)) {
        if (chunk.address >= reach || chunk.bytes.size() > reach - chunk.address)
            fail({}, "Intel HEX addresses end at 4 GiB, before {}", describe_chunk(chunk));
        for (uint64_t done = 0; done < chunk.bytes.size();) {
            uint64_t address = chunk.address + done;
            if (address / segment_size != segment) {
                segment = address / segment_size;
                append_number_record(text, HexRecord::upper_address, segment, 2);
            }
            uint64_t size =
                std::min<uint64_t>({record_size, chunk.bytes.size() - done, segment_size - address % segment_size});
            append_record(text, HexRecord::data, uint16_t(address), chunk.bytes.subspan(done, size));
            done += size;
        }
    }
    if (entry && *entry < reach)
        append_number_record(text, HexRecord::start_address, *entry, 4);
    append_record(text, HexRecord::end, 0, {});
    return text;
}

} // namespace tenon
