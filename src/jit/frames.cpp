#include "jit/frames.h"

#include "support/byte_reader.h"
#include "support/error.h"

#include <map>

namespace tenon::jit {
namespace {

void check_table(bool is_sound) {
    if (!is_sound)
        fail({}, "section `.eh_frame` is faulty, or has a form that loaded code cannot use");
}

const uint8_t* position_of(ByteReader reader) { return reader.take(0).data(); }

uint64_t read_pointer(ByteReader& reader, uint8_t encoding) {
    constexpr uint8_t sizes[] = {8, 0, 2, 4, 8, 0, 0, 0}, is_signed = 8, origin = 0x70;
    const uint8_t* place = position_of(reader);
    unsigned size = sizes[encoding & 7];
    check_table(size && (encoding & origin) <= PointerEncoding::from_place);
    uint64_t value = reader.number(size);
    value = encoding & is_signed ? sign_extend(value, 8 * size) : value;
    return value && (encoding & PointerEncoding::from_place) ? value + uintptr_t(place) : value;
}

FrameFamily read_family(ByteReader& record) {
    FrameFamily family{uint8_t(record.number(1)), record.string()};
    check_table((family.version == 1 || family.version == 3) &&
                (family.augmentation.empty() || family.augmentation[0] == 'z'));
    const uint8_t* units = position_of(record);
    record.uleb();
    record.sleb();
    family.version == 1 ? record.number(1) : record.uleb();
    check_table(!record.failed());
    family.units = {units, position_of(record)};
    ByteReader extra(record.take(family.augmentation.empty() ? 0 : record.uleb()));
    for (char letter : family.augmentation)
        if (letter == 'R')
            family.address_encoding = extra.number(1);
        else if (letter == 'L')
            family.handlers_encoding = extra.number(1);
        else if (letter == 'P')
            family.personality = read_pointer(extra, family.personality_encoding = extra.number(1));
        else
            check_table(std::string_view("zSBG").find(letter) != std::string_view::npos);
    check_table(!extra.failed());
    family.rules = record.take(record.size());
    return family;
}

void read_frame(ByteReader& record, Frame& frame) {
    const FrameFamily& family = frame.family;
    frame.start = read_pointer(record, family.address_encoding);
    frame.size = read_pointer(record, family.address_encoding & 0xf);
    ByteReader extra(record.take(family.augmentation.empty() ? 0 : record.uleb()));
    if (family.handlers_encoding != PointerEncoding::omitted)
        frame.handlers = read_pointer(extra, family.handlers_encoding);
    check_table(!extra.failed());
    frame.rules = record.take(record.size());
}

} // namespace

void read_frames(std::span<const uint8_t> table, std::vector<Frame>& frames) {
    std::map<uintptr_t, FrameFamily> families;
    for (ByteReader rest(table); !rest.at_end();) {
        const uint8_t* start = position_of(rest);
        ByteReader record(rest.take(rest.number(4)));
        check_table(!rest.failed());
        if (record.at_end())
            return;
        if (uint64_t distance_back = record.number(4)) {
            auto family = families.find(uintptr_t(start) + 4 - distance_back);
            check_table(family != families.end());
            read_frame(record, frames.emplace_back(Frame{start, family->second}));
        } else {
            families[uintptr_t(start)] = read_family(record);
        }
        check_table(!record.failed());
    }
}

} // namespace tenon::jit
