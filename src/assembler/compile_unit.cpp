// The least debug information that lets a debugger step through hand-written source: one unit, which names the line
// table and the code, with an entry for each function.
#include "assembler/line_table.h"

#include <algorithm>
#include <elf.h>

namespace tenon {

using namespace dwarf;

namespace {

enum Tag : uint8_t { tag_compile_unit = 0x11, tag_subprogram = 0x2e };
enum Attribute : uint8_t {
    at_name = 0x03,
    at_stmt_list = 0x10,
    at_low_pc = 0x11,
    at_high_pc = 0x12,
    at_language = 0x13,
    at_comp_dir = 0x1b,
    at_producer = 0x25,
    at_external = 0x3f,
    at_ranges = 0x55,
};
constexpr uint16_t language_assembly = 0x8001;
constexpr uint8_t unit_compile = 1, range_start_end = 6;
constexpr uint8_t unit_abbreviation = 1, function_abbreviation = 2;

Value start_of(Assembler& as, SectionId section) {
    return Value::of(as.label_at({as.section_at(section).streams.front()}));
}

Value write_abbreviations(Assembler& as, const CompileUnit& unit) {
    SectionWriter out(as, {".debug_abbrev", SHT_PROGBITS});
    Value start = out.here();
    uint8_t offset = unit.version >= 4 ? form_sec_offset : form_data4;
    bool one = unit.sections.size() == 1;
    const uint8_t table[] = {unit_abbreviation,
                             tag_compile_unit,
                             1,
                             at_stmt_list,
                             offset,
                             at_low_pc,
                             form_addr,
                             one ? at_high_pc : at_ranges,
                             one ? uint8_t{form_addr} : offset,
                             at_name,
                             form_string,
                             at_comp_dir,
                             form_string,
                             at_producer,
                             form_string,
                             at_language,
                             form_data2,
                             0,
                             0,
                             function_abbreviation,
                             tag_subprogram,
                             0,
                             at_name,
                             form_string,
                             at_external,
                             form_flag,
                             at_low_pc,
                             form_addr,
                             at_high_pc,
                             form_addr,
                             0,
                             0,
                             0};
    out.bytes().put(table);
    return start;
}

Value write_ranges(Assembler& as, const CompileUnit& unit) {
    bool lists = unit.version >= 5;
    SectionWriter out(as, {lists ? ".debug_rnglists" : ".debug_ranges", SHT_PROGBITS});
    size_t length = lists ? out.begin_length() : 0;
    if (lists)
        out.bytes().put(unit.version | as.address_size() << 16, 8); // With no segments and no table of offsets.
    Value start = out.here();
    for (SectionId section : unit.sections) {
        out.bytes().put(range_start_end, lists);
        out.address(start_of(as, section));
        out.address(Value::of(as.label_at(end_of(as, section))));
    }
    out.bytes().fill(lists ? 1 : 2 * as.address_size(), 0);
    if (lists)
        out.end_length(length);
    return start;
}

void write_address_index(Assembler& as, const CompileUnit& unit, Value info) {
    SectionWriter out(as, {".debug_aranges", SHT_PROGBITS});
    unsigned word = as.address_size();
    as.align({2 * word, 0}, nullptr);
    size_t length = out.begin_length();
    out.bytes().put(2, 2); // The version.
    as.data(info, 4, nullptr);
    out.bytes().put(word, 2);
    out.pad(2 * word);
    for (SectionId section : unit.sections) {
        out.address(start_of(as, section));
        out.distance(end_of(as, section), {as.section_at(section).streams.front()}, word);
    }
    out.bytes().fill(2 * word, 0);
    out.end_length(length);
}

void write_functions(SectionWriter& out) {
    Assembler& as = out.as;
    for (SymbolId id = 1, end = as.symbol_count(); id < end; ++id) {
        Symbol symbol = as[id];
        Value size = as.reduce(as.size_of(id).value_or(0));
        if (symbol.type != STT_FUNC || symbol.kind != SymbolKind::label || !size.is_constant() || size.constant <= 0)
            continue;
        out.bytes().put(function_abbreviation, 1);
        out.bytes().put_string(symbol.name());
        out.bytes().put(symbol.binding != STB_LOCAL, 1);
        StreamId stream = as.section_at(as.section_of(symbol)).streams.front();
        for (uint64_t offset : {as.offset_of(symbol), as.offset_of(symbol) + size.constant})
            out.address(Value::of(as.label_at({stream, static_cast<uint32_t>(offset)})));
    }
}

} // namespace

void write_compile_unit(Assembler& as, const CompileUnit& unit) {
    bool one = unit.sections.size() == 1;
    Value abbreviations = write_abbreviations(as, unit), ranges = one ? Value() : write_ranges(as, unit);

    SectionWriter out(as, {".debug_info", SHT_PROGBITS});
    ByteBuffer& bytes = out.bytes();
    Value start = out.here();
    size_t length = out.begin_length();
    bytes.put(unit.version, 2);
    bytes.put(unit_compile | as.address_size() << 8, unit.version >= 5 ? 2 : 0);
    as.data(abbreviations, 4, nullptr);
    bytes.put(as.address_size(), unit.version < 5);

    bytes.put(unit_abbreviation, 1);
    as.data(unit.line_table, 4, nullptr);
    out.address(one ? start_of(as, unit.sections[0]) : Value());
    if (one)
        out.address(Value::of(as.label_at(end_of(as, unit.sections[0]))));
    else
        as.data(ranges, 4, nullptr);
    bytes.put_string(unit.name);
    bytes.put_string(unit.folder);
    bytes.put_string("tenon " TENON_VERSION);
    bytes.put(language_assembly, 2);
    write_functions(out);
    bytes.put(0, 1);
    out.end_length(length);
    write_address_index(as, unit, start);
}

} // namespace tenon
