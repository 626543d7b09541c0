// Finds the source line of a place in an object, from DWARF's line table (versions 2 to 5).
#include "link/messages.h"
#include "support/byte_reader.h"

namespace tenon::linker {
namespace {

// The section that is asked about is given this address, and all the others 0.
constexpr uint64_t wanted_address = 0x40000000;

const InputSection* find_section(const ObjectFile& file, std::string_view name) {
    for (const InputSection& section : file.sections)
        if (section.name() == name)
            return &section;
    return nullptr;
}

std::vector<uint8_t> relocated_table(const Link& link, const InputSection& table, const InputSection& wanted) {
    const ObjectFile& file = *table.file;
    std::vector<uint8_t> bytes(table.bytes().begin(), table.bytes().end());
    size_t size = bytes.size();
    bytes.resize(size + 16); // A field of no fixed length ends here at the latest.
    for (const Object::Relocation& relocation : table.relocations()) {
        const RelocationKind* kind = relocation.type < link.plans.size() ? link.plans[relocation.type].kind : nullptr;
        if (!kind || kind->formula.referent != Referent::symbol || relocation.offset >= size ||
            relocation.symbol >= file.object.symbols.size())
            continue;
        const Object::Symbol& symbol = file.object.symbols[relocation.symbol];
        bool is_wanted = symbol.section < file.sections.size() && &file.sections[symbol.section] == &wanted;
        uint8_t* place = &bytes[relocation.offset];
        std::ignore = kind->apply(place, symbol.value + (is_wanted ? wanted_address : 0) +
                                             (link.explicit_addends ? relocation.addend : kind->read(place)));
    }
    bytes.resize(size);
    return bytes;
}

class LineProgram {
public:
    LineProgram(const ObjectFile& file, ByteReader unit, unsigned offset_size)
        : file_(file), unit_(unit), offset_size_(offset_size) {}

    std::optional<SourceLine> find(uint64_t address) {
        read_header();
        Row row, before;
        bool in_sequence = false;
        while (!unit_.at_end() && line_range_) {
            Step step = execute(row);
            if (step == Step::none)
                continue;
            if (in_sequence && before.address <= address && address < row.address && before.file < files_.size() &&
                before.line)
                return SourceLine{files_[before.file], before.line};
            before = row;
            in_sequence = step == Step::row;
            if (!in_sequence)
                row = {};
        }
        return std::nullopt;
    }

private:
    struct Row {
        uint64_t address = 0, file = 1;
        uint32_t line = 1;
    };
    enum class Step : uint8_t { none, row, last_row };

    Step execute(Row& row) {
        enum : uint8_t { extended, copy, advance_pc, advance_line, set_file, const_add_pc = 8, fixed_advance_pc };
        enum : uint8_t { end_sequence = 1, set_address };
        uint8_t opcode = unit_.number(1);
        if (opcode >= opcode_base_) {
            row.address += (opcode - opcode_base_) / line_range_ * instruction_size_;
            row.line += line_base_ + (opcode - opcode_base_) % line_range_;
            return Step::row;
        }
        switch (opcode) {
        case extended: {
            ByteReader operands(unit_.take(unit_.uleb()));
            uint8_t operation = operands.number(1);
            if (operation == set_address)
                row.address = operands.number(operands.size());
            return operation == end_sequence ? Step::last_row : Step::none;
        }
        case copy: return Step::row;
        case advance_pc: row.address += unit_.uleb() * instruction_size_; break;
        case advance_line: row.line += uint32_t(unit_.sleb()); break;
        case set_file: row.file = unit_.uleb(); break;
        case const_add_pc: row.address += (255 - opcode_base_) / line_range_ * instruction_size_; break;
        case fixed_advance_pc: row.address += unit_.number(2); break;
        default:
            for (unsigned count = opcode <= operand_counts_.size() ? operand_counts_[opcode - 1] : 0; count--;)
                unit_.uleb();
        }
        return Step::none;
    }

    void read_header() {
        uint64_t version = unit_.number(2);
        unit_.take(version >= 5 ? 2 : 0);
        ByteReader header(unit_.take(unit_.number(offset_size_)));
        instruction_size_ = header.number(1);
        header.take(version >= 4 ? 2 : 1);
        line_base_ = int8_t(header.number(1));
        line_range_ = header.number(1);
        opcode_base_ = header.number(1);
        operand_counts_ = header.take(opcode_base_ - 1);
        if (version >= 5) {
            folders_ = read_entries(header, false);
            files_ = read_entries(header, true);
            return;
        }
        folders_.resize(1);
        files_.resize(1);
        for (std::string_view folder; !(folder = header.string()).empty();)
            folders_.emplace_back(folder);
        for (std::string_view name; !(name = header.string()).empty(); header.uleb(), header.uleb())
            files_.push_back(in_folder(header.uleb(), name));
    }

    // Folder 0 is where the compiler ran, which the user knows.
    std::string in_folder(uint64_t folder, std::string_view name) const {
        return (folder && folder < folders_.size() && !name.starts_with('/') ? folders_[folder] + "/" : "") +
               std::string(name);
    }

    std::string_view string_in(std::string_view section_name, uint64_t offset) const {
        const InputSection* section = find_section(file_, section_name);
        ByteReader strings(section ? section->bytes() : std::span<const uint8_t>());
        strings.take(offset);
        return strings.string();
    }

    std::vector<std::string> read_entries(ByteReader& header, bool are_files) const {
        enum : uint8_t { path = 1, folder_index };
        enum : uint8_t { data2 = 5, data4, data8, string, data1 = 0xb, strp = 0xe, udata, data16 = 0x1e, line_strp };
        std::vector<std::pair<uint64_t, uint64_t>> columns(header.number(1));
        for (auto& column : columns)
            column = {header.uleb(), header.uleb()};
        std::vector<std::string> entries;
        for (uint64_t count = header.uleb(); count-- && !header.at_end() && !columns.empty();) {
            std::string_view name;
            uint64_t folder = 0;
            for (auto [content, form] : columns) {
                std::string_view text;
                uint64_t number = 0;
                switch (form) {
                case string: text = header.string(); break;
                case strp: text = string_in(".debug_str", header.number(offset_size_)); break;
                case line_strp: text = string_in(".debug_line_str", header.number(offset_size_)); break;
                case udata: number = header.uleb(); break;
                case data1: number = header.number(1); break;
                case data2:
                case data4:
                case data8: number = header.number(2 << (form - data2)); break;
                case data16: header.take(16); break;
                default: return {};
                }
                name = content == path ? text : name;
                folder = content == folder_index ? number : folder;
            }
            entries.push_back(are_files ? in_folder(folder, name) : std::string(name));
        }
        return entries;
    }

    const ObjectFile& file_;
    ByteReader unit_;
    unsigned offset_size_;
    uint64_t instruction_size_ = 1;
    int line_base_ = 0, line_range_ = 0, opcode_base_ = 0;
    std::span<const uint8_t> operand_counts_;
    std::vector<std::string> folders_, files_;
};

} // namespace

std::optional<SourceLine> source_line(Link& link, const InputSection& section, uint64_t offset) {
    const InputSection* table = section.is_code() ? find_section(*section.file, ".debug_line") : nullptr;
    if (!table)
        return std::nullopt;
    std::vector<uint8_t> bytes = relocated_table(link, *table, section);
    for (ByteReader units(bytes); !units.at_end();) {
        uint64_t length = units.number(4);
        bool is_64 = length == UINT32_MAX;
        LineProgram program(*section.file, ByteReader(units.take(is_64 ? units.number(8) : length)), is_64 ? 8 : 4);
        if (std::optional<SourceLine> line = program.find(wanted_address + offset))
            return line;
    }
    return std::nullopt;
}

} // namespace tenon::linker
