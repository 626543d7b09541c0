// Writes an executable or a library. Each thread hashes its run for the build ID while the bytes are still in its
// cache.
#include "link/output/output.h"
#include "link/passes.h"
#include "object/elf/compression.h"

#include <algorithm>

namespace tenon::linker {
namespace {

void compress_debug_sections(Link& link) {
    std::vector<OutputSection*> debug;
    for (OutputSection* output : link.outputs)
        if (output->name.starts_with(".debug_") && !output->is_allocated() && output->has_bytes() && output->size)
            debug.push_back(output);
    std::vector<std::vector<uint8_t>> contents = render(link, debug);
    link.workers.run(debug.size(), [&](size_t i) {
        contents[i] =
            compress_section(contents[i], debug[i]->alignment, link.options.compress_debug, link.records().word_size);
    });
    for (size_t i = 0; i < debug.size(); ++i) {
        if (contents[i].empty())
            continue;
        OutputSection& output = *debug[i];
        output.members.clear();
        output.size = 0;
        bool is_old_form = link.options.compress_debug == DebugCompression::zlib_gnu;
        output.name = is_old_form ? link.text.copy(old_compressed_name(output.name)) : output.name;
        output.flags |= is_old_form ? 0 : SHF_COMPRESSED;
        output.alignment = is_old_form ? 1 : link.records().word_size;
        std::span<const uint8_t> packed = link.own.keep(std::move(contents[i]));
        add_member(link, output, packed.size(),
                   [packed](uint8_t* out) { std::memcpy(out, packed.data(), packed.size()); });
    }
}

void warn_of_writable_code(Link& link) {
    for (const Segment& segment : link.segments) {
        if (!segment.memory_size || !(segment.flags & PF_X) || segment.sections.empty())
            continue;
        if (segment.type == PT_TLS || (segment.type == PT_LOAD && segment.flags & PF_W && segment.flags & PF_R))
            link.diagnostics.warning(
                {{},
                 fmt::format("the segment with `{}` is both {} and executable", segment.sections[0]->name,
                             segment.type == PT_TLS ? "thread-local" : "writable")});
    }
}

class ElfOutput {
public:
    explicit ElfOutput(Link& link) : link_(link) {}

    void write() {
        if (link_.options.warn_writable_code)
            warn_of_writable_code(link_);
        if (link_.narrow_machine)
            check_narrow_addresses(link_);
        if (link_.options.strip != LinkOptions::Strip::all)
            add_symbol_table(link_);
        if (link_.options.gdb_index)
            add_gdb_index(link_);
        if (link_.options.compress_debug != DebugCompression::none)
            compress_debug_sections(link_);
        number_sections();
        place_in_file();
        for (const OutputSection* section : sections_)
            if (section->has_bytes())
                add_runs(runs_, *section);

        link_.lap("symbol table");

        open_output();
        write_bytes();
        link_.lap("write");
        if (!is_still_sound(link_) || !file_)
            return;
        if (link_.leaves_teardown_behind())
            hold_until_exit(link_.options.output);
        file_->commit();
    }

private:
    // The loaded ones come first.
    void number_sections() {
        OutputSection& names = add_trailing_section(link_, ".shstrtab", SectionKind::names, 1);
        names.size = 1;
        for (bool loaded : {true, false}) {
            for (OutputSection* section : link_.outputs) {
                if (section->is_allocated() != loaded)
                    continue;
                if (section->size)
                    sections_.push_back(section);
                section->nearest_index = std::max<size_t>(sections_.size(), 1);
            }
        }
        for (const OutputSection* section : sections_)
            names_.put_string(section->name);
        add_member(link_, names, names_.size(),
                   [this](uint8_t* out) { std::memcpy(out, names_.data(), names_.size()); });
    }

    void place_in_file() {
        uint64_t end = assign_file_offsets(link_);
        check_padding(link_, link_.outputs, end, "the output, between sections of one segment,");
        for (OutputSection* section : sections_) {
            if (!section->is_allocated()) {
                section->file_offset = align_up(end, std::min<uint64_t>(section->alignment, 64));
                end = section->file_offset + (section->has_bytes() ? section->size : 0);
            }
        }
        for (Segment& segment : link_.segments)
            if (segment.unloaded)
                segment.file_offset = segment.unloaded->file_offset;
        headers_offset_ = align_up(end, link_.word_size);
        size_ = headers_offset_ + (sections_.size() + 1) * link_.records().section_header_size();
        if (link_.records().word_size == 4 && size_ > UINT32_MAX)
            fail({}, "the output is too large for a 32-bit ELF file");
        if (link_.segments.size() >= PN_XNUM)
            fail({}, "the output would have {} segments, more than ELF has room for", link_.segments.size());
    }

    Elf64_Shdr first_section_header() const { return elf::first_section_header(sections_.size() + 1); }

    std::vector<uint8_t> file_headers() const {
        elf::FileHeader header{link_.narrow_machine.value_or(link_.machine()),
                               uint16_t(link_.is_position_independent() ? ET_DYN : ET_EXEC)};
        if (std::any_of(link_.objects.begin(), link_.objects.end(),
                        [](const ObjectFile* file) { return file->uses_gnu_symbols; }))
            header.abi = ELFOSABI_GNU;
        header.flags = link_.elf_flags;
        header.entry = link_.result.entry;
        header.segment_count = link_.segments.size();
        header.section_headers_offset = headers_offset_;
        header.section_count = first_section_header().sh_size ? 0 : sections_.size() + 1;
        header.names_section = first_section_header().sh_link ? SHN_XINDEX : sections_.size();
        std::vector<uint8_t> bytes(link_.header_size);
        uint8_t* out = link_.records().store(bytes.data(), header);
        for (const Segment& s : link_.segments)
            out = link_.records().store(out, Elf64_Phdr{s.type, s.flags, s.file_offset, s.address, s.load_address,
                                                        s.file_size, s.memory_size, s.alignment});
        return bytes;
    }

    static uint32_t linked_index(const OutputSection& section) {
        const InputSection* linked = section.linked_to;
        for (size_t i = 0; section.flags & SectionFlag::follows_link && !linked && i < section.members.size(); ++i)
            if (const InputSection& member = *section.members[i]; member.header->link)
                linked = &member.file->sections[member.header->link];
        return linked && linked->output ? linked->output->nearest_index : 0;
    }

    std::vector<uint8_t> section_headers() const {
        std::vector<uint8_t> bytes(size_ - headers_offset_);
        uint8_t* out = link_.records().store(bytes.data(), first_section_header());
        uint32_t name = 1;
        for (const OutputSection* section : sections_) {
            out = link_.records().store(
                out, Elf64_Shdr{name, uint32_t(section->type), section->flags, section->address, section->file_offset,
                                section->size, linked_index(*section),
                                section->applies_to ? section->applies_to->nearest_index : section->info,
                                section->alignment, section->entry_size});
            name += section->name.size() + 1;
        }
        return bytes;
    }

    // Handing the system a run while it is in the cache takes half the time of faulting the file's pages in. But a file
    // takes one write at a time, so many threads would queue, and a standard hash has to read it all again.
    void open_output() {
        constexpr size_t most_writers = 4;
        if (link_.options.output.empty()) {
            link_.result.bytes.resize(size_);
            whole_ = link_.result.bytes;
            return;
        }
        file_.emplace(link_.options.output, true);
        if (!file_->is_regular() || link_.workers.thread_count() > most_writers ||
            (has_hashed_build_id(link_) && link_.options.build_id_hash != LinkOptions::Hash::quick))
            whole_ = file_->map(size_);
        else
            file_->reserve(size_);
    }

    void put(uint64_t offset, std::span<const uint8_t> bytes) {
        if (whole_.empty())
            file_->write_at(offset, bytes);
        else
            std::ranges::copy(bytes, whole_.data() + offset);
    }

    void write_bytes() {
        bool hashes_runs = has_hashed_build_id(link_) && link_.options.build_id_hash == LinkOptions::Hash::quick;
        // The long ones start first, so that no thread is left with one at the end. The rest keep their order.
        std::ranges::stable_sort(runs_, std::greater(), [](const Run& run) { return (run.end - run.begin) >> 19; });
        std::vector<QuickHash> hashes(runs_.size());
        link_.workers.run(runs_.size(), [&](size_t i) {
            uint64_t offset = runs_[i].output->file_offset + runs_[i].begin, size = runs_[i].end - runs_[i].begin;
            std::vector<uint8_t> apart(whole_.empty() ? size : 0);
            uint8_t* out = whole_.empty() ? apart.data() : whole_.data() + offset;
            write_run(link_, runs_[i], out);
            if (hashes_runs)
                hashes[i] = quick_hash({out, size});
            put(offset, apart);
        });
        for (const auto& [offset, bytes] :
             {std::pair(uint64_t{0}, file_headers()), std::pair(headers_offset_, section_headers())}) {
            put(offset, bytes);
            hashes.push_back(quick_hash(bytes));
        }
        if (std::span<const uint8_t> whole = whole_; has_hashed_build_id(link_))
            put(link_.tables.build_id->output->file_offset + offset_of_build_id(link_),
                build_id(link_, {&whole, 1}, hashes));
    }

    Link& link_;
    std::optional<OutputFile> file_;
    /// Empty if the parts are written one by one.
    std::span<uint8_t> whole_;
    std::vector<OutputSection*> sections_;
    std::vector<Run> runs_;
    ByteBuffer names_;
    uint64_t headers_offset_ = 0, size_ = 0;
};

} // namespace

OutputSection& add_trailing_section(Link& link, std::string_view name, SectionKind type, uint64_t alignment) {
    OutputSection& section = link.script.add_section(name);
    section.type = type;
    section.alignment = alignment;
    link.outputs.push_back(&section);
    return section;
}

void add_member(Link& link, OutputSection& output, uint64_t size, Link::Writer writer) {
    InputSection& member = link.make_section(output.name, output.type, 0, 1);
    Link::fill(member, size, std::move(writer));
    member.output = &output;
    member.address = output.address + std::exchange(output.size, output.size + size);
    output.members.push_back(&member);
}

void write_elf(Link& link) { ElfOutput(link).write(); }

} // namespace tenon::linker
