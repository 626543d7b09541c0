// `.gdb_index` tells gdb which unit of the debug information describes an address or a name, so that it need not read
// them all when it starts. The format is version 7 of that in gdb's manual.
#include "link/debug/unit_names.h"
#include "link/output/output.h"

#include <algorithm>

namespace tenon::linker {
namespace {

constexpr std::pair<std::string_view, dwarf::Bytes dwarf::Sections::*> indexed_sections[] = {
    {".debug_info", &dwarf::Sections::info},
    {".debug_types", &dwarf::Sections::types},
    {".debug_abbrev", &dwarf::Sections::abbreviations},
    {".debug_str", &dwarf::Sections::strings},
    {".debug_line_str", &dwarf::Sections::line_strings},
    {".debug_str_offsets", &dwarf::Sections::string_offsets},
    {".debug_addr", &dwarf::Sections::addresses},
    {".debug_ranges", &dwarf::Sections::ranges},
    {".debug_rnglists", &dwarf::Sections::range_lists},
    {".debug_gnu_pubnames", &dwarf::Sections::public_names},
    {".debug_gnu_pubtypes", &dwarf::Sections::public_types},
};

uint32_t gdb_hash(std::string_view name) {
    uint32_t hash = 0;
    for (uint8_t c : name)
        hash = hash * 67 + (c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c) - 113;
    return hash;
}

class GdbIndex {
public:
    GdbIndex(Link& link, const dwarf::Sections& sections) : link_(link) {
        for (const dwarf::Bytes* section : {&sections.info, &sections.types})
            for (uint64_t at = 0; at < section->size(); at += units_.back().unit.size)
                units_.push_back({dwarf::Unit(sections, *section, at)});
        if (units_.size() >> attributes_shift)
            fail({}, "there are more units than it can number");
        link.workers.for_each(units_, [](IndexedUnit& one) { one.unit.next(); });
        find_names(link.workers, sections, units_);
    }

    std::vector<uint8_t> bytes() {
        constexpr uint32_t version = 7, header_size = 6 * sizeof(uint32_t);
        ByteBuffer parts[4];
        list_units(parts[0], parts[1]);
        list_addresses(parts[2]);
        gather_names();
        size_t pool_size = fill_table(parts[3]);

        ByteBuffer head;
        head.put(version, 4);
        uint64_t pool = header_size;
        for (const ByteBuffer& part : parts)
            head.put(std::exchange(pool, pool + part.size()), 4);
        head.put(pool, 4);
        if (pool + pool_size > UINT32_MAX)
            fail({}, "it would be larger than 4 GiB");
        for (const ByteBuffer& part : parts)
            head.put(part.span());
        std::vector<uint8_t> all(pool + pool_size);
        std::ranges::copy(head.span(), all.begin());
        link_.workers.for_each(shards_, [&](const Shard& shard) { write_pool(shard, all.data() + pool); });
        return all;
    }

private:
    static constexpr unsigned shard_count = 32, attributes_shift = 24;

    struct Listing {
        /// Each is a unit's number and the name's attributes there.
        std::vector<uint32_t> uses;
        uint32_t hash = 0, name_offset = 0, uses_offset = 0;
    };
    using Shard = NameMap<Listing>;

    // The units of types are numbered after all others.
    void list_units(ByteBuffer& code, ByteBuffer& types) {
        numbers_.resize(units_.size());
        uint32_t count = 0;
        for (bool of_types : {false, true}) {
            for (size_t i = 0; i < units_.size(); ++i) {
                const dwarf::Unit& unit = units_[i].unit;
                if (unit.describes_type != of_types)
                    continue;
                numbers_[i] = count++;
                if (of_types && unit.is_in_types != units_.back().unit.is_in_types)
                    fail({}, "it cannot list the type units of both DWARF 4 and 5");
                ByteBuffer& list = of_types ? types : code;
                list.put(unit.offset, 8);
                list.put(of_types ? unit.type_offset : unit.size, 8);
                list.put(unit.signature, of_types ? 8 : 0);
            }
        }
    }

    // Code that was dropped is still described, at an address near 0.
    void list_addresses(ByteBuffer& list) {
        std::vector<dwarf::Range> code;
        for (const OutputSection* output : link_.outputs)
            if (output->is_allocated() && output->flags & SectionFlag::code && output->size)
                code.push_back({output->address, output->address + output->size});
        std::ranges::sort(code, {}, &dwarf::Range::start);
        std::vector<std::vector<dwarf::Range>> ranges(units_.size());
        link_.workers.run(units_.size(), [&](size_t i) {
            ranges[i] = units_[i].unit.ranges();
            std::erase_if(ranges[i], [&](dwarf::Range range) {
                auto after = std::ranges::upper_bound(code, range.start, {}, &dwarf::Range::start);
                return range.start >= range.end || after == code.begin() || range.start >= after[-1].end;
            });
        });
        for (size_t i = 0; i < units_.size(); ++i) {
            for (dwarf::Range range : ranges[i]) {
                list.put(range.start, 8);
                list.put(range.end, 8);
                list.put(numbers_[i], 4);
            }
        }
    }

    // Each thread gathers the names of some hashes, from all units in order.
    void gather_names() {
        std::vector<std::array<std::vector<const IndexedName*>, shard_count>> sorted(units_.size());
        link_.workers.run(units_.size(), [&](size_t i) {
            for (const IndexedName& name : units_[i].names)
                sorted[i][(hash_name(name.text) >> 32) % shard_count].push_back(&name);
        });
        link_.workers.run(shard_count, [&](size_t shard) {
            for (size_t i = 0; i < units_.size(); ++i) {
                for (const IndexedName* name : sorted[i][shard]) {
                    std::vector<uint32_t>& uses = shards_[shard][name->text].uses;
                    if (uint32_t use = uint32_t{name->attributes} << attributes_shift | numbers_[i];
                        uses.empty() || uses.back() != use)
                        uses.push_back(use);
                }
            }
            for (auto& [name, listing] : shards_[shard])
                listing.hash = gdb_hash(name);
        });
    }

    // Gives the size of the pool, which has the lists of uses and then the names. So no name is at 0, which marks a
    // free slot.
    size_t fill_table(ByteBuffer& table) {
        size_t count = 0, size = 0;
        for (Shard& shard : shards_) {
            count += shard.size();
            for (auto& [name, listing] : shard)
                listing.uses_offset = std::exchange(size, size + (listing.uses.size() + 1) * sizeof(uint32_t));
        }
        size_t mask = std::bit_ceil(count + count / 3 + 1) - 1;
        table.fill((mask + 1) * sizeof(uint64_t), 0);
        for (Shard& shard : shards_) {
            for (auto& [name, listing] : shard) {
                listing.name_offset = std::exchange(size, size + name.size() + 1);
                size_t slot = listing.hash & mask, step = (listing.hash * 17 & mask) | 1;
                while (load<uint32_t>(table.data() + slot * sizeof(uint64_t)))
                    slot = (slot + step) & mask;
                store(table.data() + slot * sizeof(uint64_t),
                      uint64_t{listing.uses_offset} << 32 | listing.name_offset);
            }
        }
        return size;
    }

    static void write_pool(const Shard& shard, uint8_t* pool) {
        for (const auto& [name, listing] : shard) {
            std::ranges::copy(name, pool + listing.name_offset);
            store(pool + listing.uses_offset, uint32_t(listing.uses.size()));
            std::memcpy(pool + listing.uses_offset + sizeof(uint32_t), listing.uses.data(),
                        listing.uses.size() * sizeof(uint32_t));
        }
    }

    Link& link_;
    std::deque<IndexedUnit> units_;
    std::vector<uint32_t> numbers_;
    std::array<Shard, shard_count> shards_;
};

} // namespace

void add_gdb_index(Link& link) {
    std::vector<OutputSection*> outputs;
    std::vector<dwarf::Bytes dwarf::Sections::*> fields;
    for (auto [name, field] : indexed_sections) {
        if (OutputSection** output = link.outputs_by_name.find(name);
            output && (*output)->size && (*output)->has_bytes()) {
            outputs.push_back(*output);
            fields.push_back(field);
        }
    }
    if (outputs.empty() || fields[0] != &dwarf::Sections::info)
        return;
    std::vector<std::vector<uint8_t>> contents = render(link, outputs);
    dwarf::Sections sections;
    for (size_t i = 0; i < fields.size(); ++i)
        sections.*fields[i] = contents[i];
    std::span<const uint8_t> index;
    try {
        index = link.own.keep(GdbIndex(link, sections).bytes());
    } catch (const Error& error) { // gdb manages without an index, but trusts one that it finds.
        return link.diagnostics.warning({{}, "`.gdb_index` is left out: " + error.message});
    }
    add_member(link, add_trailing_section(link, ".gdb_index", SectionKind::bytes, 4), index.size(),
               [index](uint8_t* out) { std::ranges::copy(index, out); });
    // The lists of names were only for the linker.
    for (OutputSection* output : outputs)
        if (output->name.starts_with(".debug_gnu_pub") && !output->is_allocated() && !link.options.emit_relocations)
            output->size = 0;
}

} // namespace tenon::linker
