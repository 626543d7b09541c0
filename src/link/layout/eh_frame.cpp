#include "link/layout/eh_frame.h"

#include "link/site.h"

#include <algorithm>
#include <unordered_map>

namespace tenon::linker {
namespace {

constexpr uint32_t function_field = 8, frame_index_header = 12;

const InputSection* function_of(const InputSection& frames, const UnwindFrames::Record& record) {
    const ObjectFile& file = *frames.file;
    for (const Object::Relocation& relocation :
         frames.relocations().subspan(record.first_relocation, record.end_relocation - record.first_relocation)) {
        if (relocation.offset != record.offset + function_field || relocation.symbol >= file.object.symbols.size())
            continue;
        // The object's own idea of the symbol counts, whichever definition won.
        uint32_t section = file.object.symbols[relocation.symbol].section;
        return section && section < file.sections.size() ? &file.sections[section] : nullptr;
    }
    return nullptr;
}

std::string identity_of_cie(const InputSection& section, const UnwindFrames::Record& record) {
    std::string key(reinterpret_cast<const char*>(&section.bytes()[record.offset]), record.size);
    for (size_t i = record.first_relocation; i < record.end_relocation; ++i) {
        Object::Relocation relocation = section.relocations()[i];
        uint64_t symbol = relocation.symbol < section.file->symbols.size()
                              ? reinterpret_cast<uintptr_t>(section.file->symbols[relocation.symbol])
                              : 0;
        const uint64_t words[] = {relocation.offset - record.offset, relocation.type, symbol,
                                  uint64_t(relocation.addend)};
        key.append(reinterpret_cast<const char*>(words), sizeof words);
    }
    return key;
}

// Gives the number of FDEs that are left.
size_t trim_sections(const std::vector<InputSection*>& sections) {
    std::unordered_map<std::string, std::pair<const InputSection*, uint32_t>> kept_cies;
    size_t count = 0;
    bool had_terminator = false;
    for (InputSection* section : sections) {
        UnwindFrames& frames = UnwindFrames::of(*section);
        uint32_t size = 0;
        for (UnwindFrames::Record& record : frames.records) {
            if (frames.is_cie(record) || !record.section || !record.section->live)
                continue;
            if (UnwindFrames::Record& cie = frames.records[record.cie]; !cie.section) {
                auto [kept, is_new] = kept_cies.try_emplace(identity_of_cie(*section, cie), section, size);
                std::tie(cie.section, cie.kept_offset) = kept->second;
                if (is_new)
                    cie.new_offset = std::exchange(size, size + cie.size);
            }
            record.new_offset = std::exchange(size, size + record.size);
            ++count;
        }
        had_terminator |= frames.had_terminator;
        frames.gets_terminator = had_terminator && section == sections.back();
        section->size = size + 4 * frames.gets_terminator;
        // Padding between the sections would read as the end of the list.
        section->header->alignment = section == sections[0] ? std::max<uint64_t>(section->header->alignment, 4) : 1;
    }
    return count;
}

void write_frame_index(Link& link, const std::vector<InputSection*>& sections, uint8_t* out) {
    constexpr uint8_t version = 1, pc_relative_int32 = 0x1b, uint32 = 0x03, index_relative_int32 = 0x3b;
    uint64_t base = link.tables.frame_index->address;
    auto distance = [&](uint64_t address) {
        if (link.word_size == 8 && !fits_signed(address - base, 32))
            fail({}, "`.eh_frame_hdr` cannot index code or frames at {:#x}, which is more than 2 GiB away", address);
        return uint32_t(address - base);
    };
    // The function's distance is in the upper half, so that entries sort as integers.
    std::vector<int64_t> entries;
    entries.reserve((link.tables.frame_index->size - frame_index_header) / 8);
    for (const InputSection* section : sections) {
        const UnwindFrames& frames = UnwindFrames::of(*section);
        for (const UnwindFrames::Record& record : frames.records) {
            if (record.new_offset == record.dropped || frames.is_cie(record))
                continue;
            Site site(link, *section, first_relocation_at(*section, record.offset + function_field));
            entries.push_back(uint64_t{distance(site.symbol->address(site.addend))} << 32 |
                              distance(section->address + record.new_offset));
        }
    }
    std::stable_sort(entries.begin(), entries.end());
    put_words(out, {version | pc_relative_int32 << 8 | uint32 << 16 | index_relative_int32 << 24,
                    distance(sections[0]->address) - 4, uint32_t(entries.size())});
    for (size_t i = 0; i < entries.size(); ++i)
        store(out + frame_index_header + 8 * i, std::rotl<uint64_t>(entries[i], 32));
}

} // namespace

UnwindFrames::UnwindFrames(InputSection& section) {
    std::span<const uint8_t> bytes = section.bytes();
    std::span<const Object::Relocation> relocations = section.relocations();
    if (bytes.size() > INT32_MAX)
        fail_corrupt(section, "it is larger than 2 GiB");
    records.reserve(relocations.size() + 1);
    uint32_t next_relocation = 0, last_cie = 0;
    for (uint32_t at = 0; bytes.size() - at >= 4;) {
        uint32_t length = load<uint32_t>(&bytes[at]);
        if (length == 0) {
            had_terminator = true;
            at += 4;
            continue;
        }
        if (length < 4 || length > bytes.size() - at - 4)
            fail_corrupt(section, "a record runs past its end");
        while (next_relocation < relocations.size() && relocations[next_relocation].offset < at)
            ++next_relocation;
        Record record{at, length + 4, next_relocation, 0, uint32_t(records.size())};
        while (next_relocation < relocations.size() && relocations[next_relocation].offset < at + record.size)
            ++next_relocation;
        record.end_relocation = next_relocation;
        if (uint32_t back = load<uint32_t>(&bytes[at + 4])) {
            uint32_t cie_offset = at + 4 - back;
            if (last_cie >= records.size() || records[last_cie].offset != cie_offset)
                last_cie = std::partition_point(records.begin(), records.end(),
                                                [&](const Record& earlier) { return earlier.offset < cie_offset; }) -
                           records.begin();
            if (last_cie == records.size() || records[last_cie].offset != cie_offset || !is_cie(records[last_cie]))
                fail_corrupt(section, "an FDE points to no CIE");
            record.cie = last_cie;
            record.section = function_of(section, record);
        }
        records.push_back(record);
        at += record.size;
    }
}

uint64_t UnwindFrames::address_at(const InputSection& section, uint64_t offset) const {
    auto record = std::partition_point(records.begin(), records.end(),
                                       [&](const Record& r) { return r.offset + r.size <= offset; });
    if (offset == 0 || record == records.end() || record->new_offset == Record::dropped)
        return section.address + (offset ? section.size - 4 * gets_terminator : 0);
    return section.address + record->new_offset + (offset - record->offset);
}

void UnwindFrames::write(Link& link, const InputSection& section, uint8_t* out) const {
    for (const Record& record : records) {
        if (record.new_offset == Record::dropped)
            continue;
        std::memcpy(out + record.new_offset, &section.bytes()[record.offset], record.size);
        if (const Record& cie = records[record.cie]; &cie != &record)
            store<uint32_t>(out + record.new_offset + 4,
                            section.address + record.new_offset + 4 - cie.section->address - cie.kept_offset);
        relocate(link, section, out, record.first_relocation, record.end_relocation,
                 int64_t{record.new_offset} - record.offset);
    }
    if (gets_terminator)
        store<uint32_t>(out + section.size - 4, 0);
}

void read_unwind_frames(InputSection& section) {
    sort_relocations(section);
    section.contents = std::make_unique<UnwindFrames>(section);
}

void trim_unwind_frames(Link& link) {
    std::vector<InputSection*> loaded;
    size_t count = 0;
    for (const OutputSection* output : link.outputs) {
        std::vector<InputSection*> sections;
        for_each_rule(*output, [&](const InputRule& rule) {
            if (rule.has_unwind_frames)
                std::copy_if(
                    rule.sections.begin(), rule.sections.end(), std::back_inserter(sections),
                    [](const InputSection* section) { return section->role == InputSection::Role::unwind_frames; });
        });
        if (size_t kept = trim_sections(sections); kept && output->is_allocated()) {
            loaded.insert(loaded.end(), sections.begin(), sections.end());
            count += kept;
        }
    }
    if (link.options.eh_frame_header && count)
        Link::fill(*link.tables.frame_index, frame_index_header + 8 * count,
                   [&link, loaded](uint8_t* out) { write_frame_index(link, loaded, out); });
}

} // namespace tenon::linker
