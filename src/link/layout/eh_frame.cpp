#include "link/layout/eh_frame.h"

#include "link/site.h"

#include <algorithm>
#include <unordered_map>

namespace tenon::linker {
namespace {

constexpr uint32_t function_field = 8, frame_index_header = 12;

// The relocation that names the code which an FDE describes.
const Object::Relocation* function_relocation(const InputSection& frames, const UnwindFrames::Record& record) {
    for (size_t i = record.first_relocation; i < record.end_relocation; ++i)
        if (const Object::Relocation& relocation = frames.relocations()[i];
            relocation.offset == record.offset + function_field && relocation.symbol < frames.file->symbols.size())
            return &relocation;
    return nullptr;
}

unsigned address_size(const Link& link, const Object::Relocation& function) {
    return function.type < link.plans.size() && link.plans[function.type].word_size == 8 ? 8 : 4;
}

// Such an FDE has the address of the next function, and could hide that one's in the index.
bool describes_nothing(const Link& link, const InputSection& frames, const UnwindFrames::Record& record,
                       const Object::Relocation& function) {
    unsigned size = address_size(link, function);
    uint64_t length_at = function.offset + size;
    if (length_at + size > record.offset + record.size || load_sized(&frames.bytes()[length_at], size))
        return false;
    // Where code can shrink, the length is left to the linker, as the difference of two labels.
    std::span<const Object::Relocation> pair = frames.relocations().first(record.end_relocation);
    pair = pair.subspan(std::min(first_relocation_at(frames, length_at), pair.size()));
    if (pair.empty() || pair[0].offset != length_at)
        return true;
    const std::vector<Object::Symbol>& symbols = frames.file->object.symbols;
    if (pair.size() < 2 || pair[1].offset != length_at || std::max(pair[0].symbol, pair[1].symbol) >= symbols.size())
        return false;
    return symbols[pair[0].symbol].value + pair[0].addend == symbols[pair[1].symbol].value + pair[1].addend;
}

const InputSection* function_of(const Link& link, const InputSection& frames, const UnwindFrames::Record& record) {
    const ObjectFile& file = *frames.file;
    const Object::Relocation* function = function_relocation(frames, record);
    if (!function || describes_nothing(link, frames, record, *function))
        return nullptr;
    // The object's own idea of the symbol counts, whichever definition won.
    if (uint32_t section = file.object.symbols[function->symbol].section; section && section < file.sections.size())
        return &file.sections[section];
    const Symbol& symbol = *file.symbols[function->symbol];
    bool has_address = symbol.is_defined() || link.is_relocatable();
    return symbol.section ? symbol.section : function->symbol && has_address ? &link.nowhere : nullptr;
}

std::string identity_of_cie(const InputSection& section, const UnwindFrames::Record& record) {
    std::string key(reinterpret_cast<const char*>(&section.bytes()[record.offset + 4]),
                    std::min(record.size, record.new_size) - 4);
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

// Lays out the frames of one output section.
class FrameTrimmer {
public:
    explicit FrameTrimmer(const Link& link)
        : link_(link), pads_as_gnu_(link.has_chosen_layout() || link.is_relocatable()) {}

    // Gives the number of FDEs that are left.
    size_t trim(const std::vector<InputSection*>& sections) {
        bool had_terminator = false;
        for (const InputSection* section : sections)
            alignment_ = std::max(alignment_, section->header->alignment);
        for (InputSection* section : sections) {
            trim(*section);
            UnwindFrames& frames = UnwindFrames::of(*section);
            had_terminator = frames.had_terminator || (had_terminator && !pads_as_gnu_);
            frames.gets_terminator = had_terminator && section == sections.back();
            section->size += 4 * frames.gets_terminator;
            // Padding between the sections would read as the end of the list.
            section->header->alignment = section == sections[0] ? alignment_ : 1;
        }
        return count_;
    }

private:
    using Record = UnwindFrames::Record;

    void trim(InputSection& section) {
        UnwindFrames& frames = UnwindFrames::of(section);
        section.size = 0;
        for (Record& record : frames.records) {
            if (frames.is_cie(record) || !record.section || !record.section->live)
                continue;
            if (Record& cie = frames.records[record.cie]; !cie.section)
                choose_cie(section, cie);
            unsigned address = pads_as_gnu_ ? address_size(link_, *function_relocation(section, record)) : 4;
            measure(section, record, address);
            record.new_offset = address;
            ++count_;
        }
        // So far, `new_offset` is the alignment of each record that is kept.
        for (Record& record : frames.records) {
            if (record.new_offset == Record::dropped)
                continue;
            if (pads_as_gnu_ && last_record_)
                pad_last(last_section_ == &section ? record.new_offset : alignment_);
            record.new_offset = std::exchange(section.size, section.size + record.new_size);
            last_record_ = &record;
            last_section_ = &section;
        }
    }

    void choose_cie(const InputSection& section, Record& cie) {
        measure(section, cie, link_.word_size);
        std::pair<const InputSection*, const Record*> kept(&section, &cie);
        if (!link_.is_relocatable())
            kept = kept_cies_.try_emplace(identity_of_cie(section, cie), kept).first->second;
        cie.section = kept.first;
        cie.kept_index = kept.second - UnwindFrames::of(*kept.first).records.data();
        if (kept.second == &cie)
            cie.new_offset = 4;
    }

    void measure(const InputSection& section, Record& record, unsigned address) const {
        record.new_size =
            pads_as_gnu_ ? align_up(UnwindFrames::of(section).unpadded_size(section, record, address), 4) : record.size;
    }

    void pad_last(uint64_t alignment) {
        uint64_t padding = -last_section_->size % std::min<uint64_t>(alignment, widest_padding);
        last_record_->new_size += padding;
        last_section_->size += padding;
    }

    static constexpr uint64_t widest_padding = 64;

    const Link& link_;
    // GNU ld drops each record's padding, and then pads the last of each input.
    const bool pads_as_gnu_;
    uint64_t alignment_ = 4;
    std::unordered_map<std::string, std::pair<const InputSection*, const Record*>> kept_cies_;
    Record* last_record_ = nullptr;
    InputSection* last_section_ = nullptr;
    size_t count_ = 0;
};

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
            Site site(link, *section, function_relocation(*section, record) - section->relocations().data());
            entries.push_back(uint64_t{distance(site.symbol->address(site.addend))} << 32 |
                              distance(section->address + record.new_offset));
        }
        if (frames.own)
            for (auto [code, offset] : frames.own->entries())
                entries.push_back(uint64_t{distance(code->address)} << 32 |
                                  distance(section->address + frames.own_offset(*section) + offset));
    }
    std::stable_sort(entries.begin(), entries.end());
    put_words(out, {version | pc_relative_int32 << 8 | uint32 << 16 | index_relative_int32 << 24,
                    distance(sections[0]->address) - 4, uint32_t(entries.size())});
    for (size_t i = 0; i < entries.size(); ++i)
        store(out + frame_index_header + 8 * i, std::rotl<uint64_t>(entries[i], 32));
}

} // namespace

UnwindFrames::UnwindFrames(const Link& link, InputSection& section) {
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
            record.section = function_of(link, section, record);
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

void UnwindFrames::copy_records(const InputSection& section, uint8_t* out) const {
    for (const Record& record : records) {
        if (record.new_offset == Record::dropped)
            continue;
        uint8_t* copy = out + record.new_offset;
        std::memcpy(copy, &section.bytes()[record.offset], std::min(record.size, record.new_size));
        if (record.new_size > record.size)
            std::memset(copy + record.size, 0, record.new_size - record.size);
        store<uint32_t>(copy, record.new_size - 4);
        if (const Record& cie = records[record.cie]; &cie != &record)
            store<uint32_t>(copy + 4, section.address + record.new_offset + 4 - cie.section->address -
                                          of(*cie.section).records[cie.kept_index].new_offset);
    }
    if (gets_terminator)
        store<uint32_t>(out + section.size - 4, 0);
}

void UnwindFrames::write(Link& link, const InputSection& section, uint8_t* out) const {
    copy_records(section, out);
    if (own)
        own->write(link, section.address + own_offset(section), out + own_offset(section));
    for (const Record& record : records)
        if (record.new_offset != Record::dropped)
            relocate(link, section, out, record.first_relocation, record.end_relocation,
                     int64_t{record.new_offset} - record.offset);
}

void read_unwind_frames(const Link& link, InputSection& section) {
    sort_relocations(section);
    section.contents = std::make_unique<UnwindFrames>(link, section);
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
        if (size_t kept = FrameTrimmer(link).trim(sections); kept && output->is_allocated()) {
            loaded.insert(loaded.end(), sections.begin(), sections.end());
            link.tables.last_frames = sections.back();
            count += kept;
        }
    }
    if (link.options.eh_frame_header && count && !link.is_relocatable())
        Link::fill(*link.tables.frame_index, frame_index_header + 8 * count,
                   [&link, loaded](uint8_t* out) { write_frame_index(link, loaded, out); });
}

void add_own_frames(Link& link, OwnFrames frames) {
    InputSection* last = link.tables.last_frames;
    if (!last || frames.entries().empty())
        return;
    last->size += frames.size();
    if (link.tables.frame_index->size)
        link.tables.frame_index->size += 8 * frames.entries().size();
    UnwindFrames::of(*last).own = std::make_unique<OwnFrames>(std::move(frames));
}

} // namespace tenon::linker
