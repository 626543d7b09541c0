#include "link/layout/own_frames.h"

#include "link/context.h"

namespace tenon::linker {
namespace {

constexpr uint32_t start_field = 8;

} // namespace

OwnFrames::OwnFrames(unsigned word_size, uint8_t return_column, std::span<const uint8_t> rules) {
    constexpr uint8_t version = 1, code_factor = 1, augmentation_size = 1, pc_relative_int32 = 0x1b;
    bytes_.put(0, 8);
    bytes_.put(version, 1);
    bytes_.put_string("zR");
    bytes_.put_uleb(code_factor);
    bytes_.put_sleb(-int64_t{word_size});
    for (uint8_t byte : {return_column, augmentation_size, pc_relative_int32})
        bytes_.put(byte, 1);
    end_record(0, rules);
}

void OwnFrames::describe(const InputSection& code, std::span<const uint8_t> rules) {
    if (!code.size || !code.live)
        return;
    uint32_t start = bytes_.size();
    entries_.push_back({&code, start});
    for (uint64_t word : {uint64_t{0}, uint64_t{start} + 4, uint64_t{0}, code.size})
        bytes_.put(word, 4);
    bytes_.put_uleb(0);
    end_record(start, rules);
}

void OwnFrames::end_record(uint32_t start, std::span<const uint8_t> rules) {
    for (uint8_t byte : rules)
        bytes_.put(byte, 1);
    while (bytes_.size() % 4)
        bytes_.put(0, 1);
    store<uint32_t>(bytes_.data() + start, bytes_.size() - start - 4);
}

void OwnFrames::write(const Link& link, uint64_t address, uint8_t* out) const {
    std::copy(bytes_.span().begin(), bytes_.span().end(), out);
    for (auto [code, offset] : entries_) {
        uint64_t distance = code->address - (address + offset + start_field);
        if (link.word_size == 8 && !fits_signed(distance, 32))
            throw Error{{},
                        fmt::format("`{}` is more than 2 GiB away from its unwind frame", code->name()),
                        "link with `--no-ld-generated-unwind-info`"};
        store<uint32_t>(out + offset + start_field, distance);
    }
}

} // namespace tenon::linker
