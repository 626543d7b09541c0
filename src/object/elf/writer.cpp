// The file is the header, the groups, each section's bytes and relocations, the symbol and string tables, and the
// section headers. Groups come first because ELF wants them before their members.
#include "object/elf/writer.h"

#include "object/elf/compression.h"
#include "object/elf/records.h"
#include "support/error.h"
#include "support/files.h"

#include <algorithm>

namespace tenon {
namespace {

// Alignment in the file only helps readers that map it, so large ones are not worth their padding.
constexpr uint64_t largest_file_alignment = 64;
constexpr uint8_t zeros[largest_file_alignment] = {};

template <typename T>
std::span<const uint8_t> bytes_of(std::span<const T> values) {
    return {reinterpret_cast<const uint8_t*>(values.data()), values.size_bytes()};
}

class Writer {
public:
    Writer(const Object& object, DebugCompression compression, std::deque<ByteBuffer>& tables,
           std::vector<std::span<const uint8_t>>& pieces)
        : object_(object), records_(elf::Records::of(object.target)), compression_(compression), tables_(tables),
          pieces_(pieces) {}

    void write() {
        number_sections();
        ByteBuffer& file_header = table();
        file_header.fill(records_.file_header_size(), 0);
        add_piece(file_header.span(), 1);
        headers_.reserve((symbol_table_ + 4) * records_.section_header_size());
        headers_.fill(records_.section_header_size(), 0);
        section_names_.put(0, 1);

        for (const Object::Group& group : object_.groups)
            write_group(group);
        for (size_t i = 1; i < object_.sections.size(); ++i)
            if (object_.sections[i].type != SectionKind::none)
                write_section(i);
        write_symbols();
        uint32_t names = name(".shstrtab");
        add_section({.name = names, .type = SHT_STRTAB}, section_names_.span());
        records_.store(file_header.data(), header());
    }

private:
    struct Heading {
        uint32_t name = 0, type = 0;
        uint64_t flags = 0;
        uint32_t link = 0, info = 0;
        uint64_t alignment = 1, entry_size = 0, reserved = 0, address = 0;
    };

    ByteBuffer& table() { return tables_.emplace_back(); }

    void number_sections() {
        numbers_.resize(object_.sections.size());
        uint32_t next = 1 + object_.groups.size();
        for (size_t i = 1; i < object_.sections.size(); ++i)
            if (object_.sections[i].type != SectionKind::none)
                numbers_[i] = std::exchange(next, next + 1 + !object_.sections[i].relocations.empty());
        symbol_table_ = next;
    }

    uint32_t name(std::string_view text) {
        uint32_t offset = section_names_.size();
        section_names_.put_string(text);
        return offset;
    }

    uint64_t add_piece(std::span<const uint8_t> bytes, uint64_t alignment) {
        uint64_t start =
            bytes.empty() ? size_ : align_up(size_, std::clamp<uint64_t>(alignment, 1, largest_file_alignment));
        if (start != size_)
            pieces_.emplace_back(zeros, start - size_);
        pieces_.push_back(bytes);
        size_ = start + bytes.size();
        return start;
    }

    void add_section(const Heading& heading, std::span<const uint8_t> bytes) {
        uint64_t offset = add_piece(bytes, heading.alignment);
        records_.store(headers_.extend(records_.section_header_size()),
                       Elf64_Shdr{heading.name, heading.type, heading.flags, heading.address, offset,
                                  bytes.size() + heading.reserved, heading.link, heading.info, heading.alignment,
                                  heading.entry_size});
    }

    void write_group(const Object::Group& group) {
        ByteBuffer& members = table();
        members.put(group.comdat ? GRP_COMDAT : 0, 4);
        for (uint32_t section : group.sections) {
            members.put(numbers_[section], 4);
            if (!object_.sections[section].relocations.empty())
                members.put(numbers_[section] + 1, 4);
        }
        if (!group_name_)
            group_name_ = name(".group");
        add_section({group_name_, SHT_GROUP, 0, symbol_table_, group.signature, 4, 4}, members.span());
    }

    // Empty if compression does not make the section smaller.
    std::span<const uint8_t> compressed(const Object::Section& section) {
        if (compression_ == DebugCompression::none || !section.name.starts_with(".debug_") ||
            (section.flags & SHF_ALLOC))
            return {};
        ByteBuffer& packed = table();
        packed.put(compress_section(section.bytes, section.alignment, compression_, records_.word_size));
        return packed.span();
    }

    void write_section(size_t index) {
        const Object::Section& section = object_.sections[index];
        bool addends = records_.explicit_addends;
        // `.text` is named by the end of `.rela.text`.
        uint32_t relocations_name = section_names_.size();
        if (!section.relocations.empty())
            section_names_.put(addends ? ".rela" : ".rel");
        std::span<const uint8_t> packed = compressed(section);
        bool is_renamed = !packed.empty() && compression_ == DebugCompression::zlib_gnu;
        Heading heading{is_renamed ? name(old_compressed_name(section.name)) : name(section.name),
                        uint32_t(section.type),
                        section.flags,
                        numbers_[section.link],
                        section.info,
                        section.alignment,
                        section.entry_size,
                        section.size - section.bytes.size(),
                        section.address};
        if (!packed.empty() && !is_renamed) {
            heading.flags |= SHF_COMPRESSED;
            heading.alignment = records_.word_size;
        }
        add_section(heading, packed.empty() ? section.bytes : packed);
        if (section.relocations.empty())
            return;

        uint64_t entry_size = records_.relocation_size();
        std::span<const uint8_t> entries = bytes_of(section.relocations);
        if (records_.word_size == 4) {
            ByteBuffer& narrow = table();
            uint8_t* out = narrow.extend(section.relocations.size() * entry_size);
            for (const Object::Relocation& relocation : section.relocations)
                out = records_.store(out, relocation);
            entries = narrow.span();
        }
        add_section({relocations_name, uint32_t(addends ? SHT_RELA : SHT_REL),
                     SHF_INFO_LINK | (section.flags & SHF_GROUP), symbol_table_, numbers_[index], records_.word_size,
                     entry_size},
                    entries);
    }

    void write_symbols() {
        ByteBuffer &symbols = table(), &names = table(), &large_indexes = table();
        bool extended = symbol_table_ > SHN_LORESERVE;
        size_t name_bytes = 1;
        for (const Object::Symbol& symbol : object_.symbols)
            name_bytes += symbol.name.size() + 1;
        names.reserve(name_bytes);
        names.put(0, 1);
        symbols.reserve(object_.symbols.size() * records_.symbol_size());
        // A signature that is nothing else is defined in its group's own section.
        std::vector<uint32_t> group_of(object_.groups.empty() ? 0 : object_.first_global);
        for (size_t i = 0; i < object_.groups.size(); ++i)
            if (object_.groups[i].signature < object_.first_global)
                group_of[object_.groups[i].signature] = i + 1;
        for (const Object::Symbol& symbol : object_.symbols) {
            bool special = symbol.section >= object_.sections.size();
            uint32_t section = special ? symbol.section & 0xffff : numbers_[symbol.section];
            if (size_t index = &symbol - object_.symbols.data(); !section && index < group_of.size())
                section = group_of[index];
            bool large = !special && section >= SHN_LORESERVE;
            Elf64_Sym entry = {};
            if (!symbol.name.empty() && symbol.type != SymbolType::section) {
                entry.st_name = names.size();
                names.put_string(symbol.name);
            }
            elf::describe(entry, symbol.binding, symbol.type, symbol.visibility, symbol.marks);
            entry.st_shndx = large ? SHN_XINDEX : section;
            entry.st_value = symbol.value;
            entry.st_size = symbol.size;
            records_.store(symbols.extend(records_.symbol_size()), entry);
            if (extended)
                large_indexes.put(large ? section : 0, 4);
            uses_gnu_extensions_ |= symbol.type == SymbolType::indirect_function || symbol.binding == Binding::unique;
        }
        add_section({name(".symtab"), SHT_SYMTAB, 0, symbol_table_ + 1, object_.first_global, records_.word_size,
                     records_.symbol_size()},
                    symbols.span());
        add_section({.name = name(".strtab"), .type = SHT_STRTAB}, names.span());
        if (extended)
            add_section({name(".symtab_shndx"), SHT_SYMTAB_SHNDX, 0, symbol_table_, 0, 4, 4}, large_indexes.span());
    }

    elf::FileHeader header() {
        for (const Object::Section& section : object_.sections)
            uses_gnu_extensions_ |= (section.flags & (SectionFlag::retained | SectionFlag::bound_to_memory)) != 0;
        elf::FileHeader header{object_.target, ET_REL, uint8_t(uses_gnu_extensions_ ? ELFOSABI_GNU : ELFOSABI_NONE),
                               object_.flags};

        size_t count = headers_.size() / records_.section_header_size();
        Elf64_Shdr first = elf::first_section_header(count);
        records_.store(headers_.data(), first);
        header.section_count = first.sh_size ? 0 : count;
        header.names_section = first.sh_link ? SHN_XINDEX : count - 1;
        header.section_headers_offset = add_piece(headers_.span(), records_.word_size);
        if (records_.word_size == 4 && size_ > UINT32_MAX)
            fail({}, "{} is too large for a 32-bit object", object_.name);
        return header;
    }

    const Object& object_;
    const elf::Records records_;
    DebugCompression compression_;
    std::deque<ByteBuffer>& tables_;
    std::vector<std::span<const uint8_t>>& pieces_;
    ByteBuffer& headers_ = table();
    ByteBuffer& section_names_ = table();
    std::vector<uint32_t> numbers_;
    uint32_t symbol_table_ = 0;
    uint32_t group_name_ = 0;
    uint64_t size_ = 0;
    bool uses_gnu_extensions_ = false;
};

} // namespace

ElfImage::ElfImage(const Object& object, DebugCompression compression) {
    Writer(object, compression, tables_, pieces_).write();
}

void write_elf_file(const std::string& path, const Object& object, DebugCompression compression) {
    ElfImage image(object, compression);
    OutputFile file(path);
    file.write(image.pieces());
    file.commit();
}

std::vector<uint8_t> ElfImage::bytes() const {
    std::vector<uint8_t> whole;
    for (std::span<const uint8_t> piece : pieces_)
        whole.insert(whole.end(), piece.begin(), piece.end());
    return whole;
}

} // namespace tenon
