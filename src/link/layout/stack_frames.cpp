// `.sframe` says how to walk the stack, more simply than `.eh_frame`. Each object has a table with a header, a list of
// functions and their rows. The output has one table, of the newest version among them, sorted by address.
#include "link/passes.h"
#include "link/site.h"
#include "support/byte_reader.h"

#include <algorithm>

namespace tenon::linker {
namespace {

struct FrameTableHeader {
    static constexpr uint16_t own_magic = 0xdee2;
    enum Flags : uint8_t { sorted = 1, has_frame_pointers = 2, relative_to_entry = 4 };

    uint16_t magic;
    uint8_t version, flags;
    /// The processor, and where its frames keep the frame pointer and the return address.
    std::array<uint8_t, 3> abi;
    uint8_t extra_size;
    uint32_t function_count, row_count, rows_size, functions_offset, rows_offset;
};

// By version. From version 3 on, an address has 8 bytes, and the details of a function stand before its rows.
constexpr size_t function_entry_sizes[] = {0, 17, 20, 16}, moved_details_size = 5;

struct FramedFunction {
    InputSection* section;
    uint64_t offset;
    uint32_t size, row_count;
    uint8_t info, more_info, repeat_size;
    std::span<const uint8_t> rows;
};

struct FrameTable {
    FrameTableHeader header = {};
    std::vector<FramedFunction> functions;
    uint32_t relocation_type = 0;

    bool is_wide() const { return header.version >= 3; }
    size_t entry_size() const { return function_entry_sizes[header.version]; }
};

// A row is its address, a byte that counts and sizes its offsets, and those.
std::span<const uint8_t> take_rows(ByteReader& rows, const FramedFunction& function) {
    ByteReader probe = rows;
    for (uint32_t i = 0; i < function.row_count && !probe.failed(); ++i) {
        probe.take(uint64_t{1} << bits(function.info, 0, 4));
        uint8_t info = probe.number(1);
        probe.take(bits(info, 1, 4) << bits(info, 5, 2));
    }
    return rows.take(rows.size() - probe.size() + probe.failed());
}

FramedFunction read_function(unsigned version, ByteReader& entries, ByteReader& rows) {
    constexpr uint8_t repeats = 0x10, size_of_plt_entry = 16;
    FramedFunction function = {};
    entries.take(version >= 3 ? 8 : 4);
    function.size = entries.number(4);
    rows.take(entries.number(4));
    ByteReader& details = version >= 3 ? rows : entries;
    function.row_count = details.number(version >= 3 ? 2 : 4);
    function.info = details.number(1);
    function.more_info = version >= 3 ? details.number(1) : 0;
    function.repeat_size = version >= 2 ? details.number(1) : function.info & repeats ? size_of_plt_entry : 0;
    entries.take(version == 2 ? 2 : 0);
    function.rows = take_rows(rows, function);
    return function;
}

// Reads the table at `start`, and gives its end.
uint64_t read_frame_table(Link& link, const InputSection& section, uint64_t start, FrameTable& table) {
    std::span<const uint8_t> bytes = section.bytes();
    auto header =
        bytes.size() - start < sizeof(FrameTableHeader) ? FrameTableHeader{} : load<FrameTableHeader>(&bytes[start]);
    uint64_t body = start + sizeof header + header.extra_size, end = body + header.rows_offset + header.rows_size;
    if (header.magic != header.own_magic || end > bytes.size() || body + header.functions_offset > bytes.size())
        fail_corrupt(section, "a table has no header, or runs past the end");
    if (!header.version || header.version >= std::size(function_entry_sizes))
        throw Error{{},
                    fmt::format("the `.sframe` of {} has version {}, which tenon does not know", section.file->name,
                                header.version),
                    "assemble it without `--gsframe`, or have the script discard `.sframe`"};
    if (table.header.magic && header.abi != table.header.abi)
        fail({}, "the `.sframe` of {} is for another ABI than those before it", section.file->name);

    ByteReader entries(bytes.subspan(body + header.functions_offset));
    uint64_t rows_taken = 0;
    for (uint32_t i = 0; i < header.function_count; ++i) {
        uint64_t place = bytes.size() - entries.size();
        ByteReader rows(bytes.subspan(body + header.rows_offset, header.rows_size));
        FramedFunction function = read_function(header.version, entries, rows);
        rows_taken += function.rows.size();
        if (entries.failed() || rows.failed() || rows_taken > header.rows_size)
            fail_corrupt(section, "a function's entry or rows run past the end");
        size_t index = first_relocation_at(section, place);
        if (index == section.relocations().size() || section.relocations()[index].offset != place)
            continue;
        // The object's own idea of the symbol counts, whichever definition won.
        Site site(link, section, index);
        const Object::Symbol& symbol = section.file->object.symbols[section.relocations()[index].symbol];
        function.section =
            symbol.section < section.file->sections.size() ? &section.file->sections[symbol.section] : nullptr;
        function.offset = symbol.value + site.addend;
        if (!function.section || !function.section->live || !function.size)
            continue;
        table.functions.push_back(function);
        if (header.version > table.header.version)
            table.relocation_type = site.type();
        uint8_t flags = table.header.magic ? table.header.flags : header.flags;
        table.header = {header.magic, std::max(header.version, table.header.version),
                        uint8_t((flags & header.flags & header.has_frame_pointers) |
                                ((flags | header.flags) & header.relative_to_entry)),
                        header.abi};
    }
    return end;
}

// In an object, the addresses are left to relocations.
void write_frame_table(const FrameTable& table, std::optional<uint64_t> address, uint8_t* out) {
    FrameTableHeader header = table.header;
    uint8_t *entry = out + sizeof header, *first_row = entry + table.functions.size() * table.entry_size(),
            *row = first_row;
    auto put = [](uint8_t*& at, uint64_t value, unsigned size) {
        store_sized(std::exchange(at, at + size), value, size);
    };
    for (const FramedFunction& function : table.functions) {
        uint64_t origin = address.value_or(0) + (header.flags & header.relative_to_entry ? entry - out : 0);
        uint64_t distance = address ? function.section->address_at(function.offset) - origin : 0;
        if (!table.is_wide() && !fits_signed(distance, 32))
            fail({}, "`.sframe` cannot describe `{}` of {}, which is more than 2 GiB away", function.section->name(),
                 function.section->file->name);
        put(entry, distance, table.is_wide() ? 8 : 4);
        put(entry, function.size, 4);
        put(entry, row - first_row, 4);
        if (table.is_wide() && function.row_count > UINT16_MAX)
            fail({}, "a function of {} has too many rows for version 3 of `.sframe`", function.section->file->name);
        if (table.is_wide())
            put(row, function.row_count, 2), put(row, function.info | function.more_info << 8, 2),
                put(row, function.repeat_size, 1);
        else
            put(entry, function.row_count, 4), put(entry, function.info, 1);
        if (header.version == 2)
            put(entry, function.repeat_size, 1), put(entry, 0, 2);
        row = std::copy(function.rows.begin(), function.rows.end(), row);
        header.row_count += function.row_count;
    }
    header.flags |= address ? header.sorted : 0;
    header.function_count = table.functions.size();
    header.rows_offset = first_row - out - sizeof header;
    header.rows_size = row - first_row;
    store(out, header);
}

void fill_frame_table(Link& link, InputSection& section, FrameTable table) {
    uint64_t size = sizeof table.header;
    for (const FramedFunction& function : table.functions)
        size += table.entry_size() + table.is_wide() * moved_details_size + function.rows.size();
    if (!link.is_relocatable())
        return Link::fill(section, size, [&section, table = std::move(table)](uint8_t* out) mutable {
            std::stable_sort(table.functions.begin(), table.functions.end(), [](const auto& a, const auto& b) {
                return a.section->address_at(a.offset) < b.section->address_at(b.offset);
            });
            write_frame_table(table, section.address, out);
        });
    std::vector<uint8_t> bytes(size);
    write_frame_table(table, std::nullopt, bytes.data());
    Link::fill(section, bytes);
    std::vector<Object::Relocation> relocations;
    for (const FramedFunction& function : table.functions)
        relocations.push_back({sizeof table.header + relocations.size() * table.entry_size(), table.relocation_type,
                               link.number_place(*function.section, function.offset)});
    section.header->relocations = link.own.keep(std::move(relocations));
}

} // namespace

void merge_stack_frames(Link& link) {
    FrameTable table;
    InputSection* merged = nullptr;
    for (InputRule& rule : link.script.rules) {
        if (!rule.has_stack_frames)
            continue;
        for (InputSection*& section : rule.sections) {
            if (section->role != InputSection::Role::stack_frames)
                continue;
            sort_relocations(*section);
            // Another linker's partial link may have left several tables end to end.
            for (uint64_t at = 0; at < section->bytes().size();)
                at = align_up(read_frame_table(link, *section, at, table), section->header->alignment);
            section->live = false;
            if (!merged) {
                section = merged = &link.make_section(".sframe", section->header->type, SectionFlag::allocated, 8);
                merged->output = rule.output;
            }
        }
        std::erase_if(rule.sections, [](const InputSection* section) { return !section->live; });
    }
    if (table.functions.empty())
        return;
    fill_frame_table(link, *merged, std::move(table));
    link.tables.stack_frames = merged;
}

} // namespace tenon::linker
