// The layouts for a link that names no script.
#include "link/context.h"

namespace tenon::linker {
namespace {

constexpr std::string_view loader_tables = R"(
  .interp : { *(.interp) }
  .note.gnu.property : { *(.note.gnu.property) }
  .note.gnu.build-id : { *(.note.gnu.build-id) }
  .hash : { *(.hash) }
  .gnu.hash : { *(.gnu.hash) }
  .dynsym : { *(.dynsym) }
  .dynstr : { *(.dynstr) }
  .gnu.version : { *(.gnu.version) }
  .gnu.version_d : { *(.gnu.version_d) }
  .gnu.version_r : { *(.gnu.version_r) }
  .{0}.dyn : { *(.{0}.dyn) }
  .{0}.plt : { *(.{0}.plt) }
  .{0}.iplt : { *(.{0}.iplt) }
  .relr.dyn : { *(.relr.dyn) })";

// Code that seldom runs is kept away from the rest.
constexpr std::string_view code_by_use = R"(
    *(.text.unlikely .text.unlikely.*) *(.text.exit .text.exit.*) *(.text.startup .text.startup.*)
    *(.text.hot .text.hot.*) *(SORT(.text.sorted.*))
    )";

constexpr std::string_view constants = R"(
  PROVIDE(etext = .); PROVIDE(_etext = .); PROVIDE(__etext = .);{0}
  . = SEGMENT_START("rodata-segment", .);
  .rodata : { *(.rodata .rodata.* .gnu.linkonce.r.*) }
  .eh_frame_hdr : { *(.eh_frame_hdr) }
  .eh_frame : { KEEP(*(.eh_frame)) }
  .gcc_except_table : { *(.gcc_except_table .gcc_except_table.*) })";

// The start-up files of old compilers mark the ends of `.ctors` with words that are no functions.
constexpr std::string_view set_once_data = R"(
  .tdata : { PROVIDE_HIDDEN(__tdata_start = .); *(.tdata .tdata.* .gnu.linkonce.td.*) }
  .tbss : { *(.tbss .tbss.* .gnu.linkonce.tb.* .tcommon) }
  .preinit_array : { KEEP(*(.preinit_array)) }
  .init_array : {
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) SORT_BY_INIT_PRIORITY(.ctors.*)))
    KEEP(*(.init_array EXCLUDE_FILE(*crtbegin*.o *crtend*.o) .ctors))
  }
  .fini_array : {
    KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*) SORT_BY_INIT_PRIORITY(.dtors.*)))
    KEEP(*(.fini_array EXCLUDE_FILE(*crtbegin*.o *crtend*.o) .dtors))
  }
  .data.rel.ro : { *(.data.rel.ro .data.rel.ro.* .gnu.linkonce.d.rel.ro.*) }
  .dynamic : { *(.dynamic) })";

constexpr std::string_view got_line = "\n  .got : { *(.got) }", got_plt_line = "\n  .got.plt : { *(.got.plt) }";

// Small data lies around the border of `.data` and `.bss`, where one register can reach all of it.
constexpr std::string_view variables = R"(
  .data : { PROVIDE(__data_start = .); PROVIDE(__DATA_BEGIN__ = .); *(.data .data.* .gnu.linkonce.d.*) }
  .sdata : { *(.srodata .srodata.*) *(.sdata .sdata.* .gnu.linkonce.s.*) }
  PROVIDE(edata = .); PROVIDE(_edata = .);
  .persistent : { PROVIDE(__persistent_start = .); *(.persistent .persistent.*) PROVIDE(__persistent_end = .); }
  PROVIDE(__bss_start = .); PROVIDE(__bss_start__ = .);
  .bss : {
    *(.sbss .sbss.* .gnu.linkonce.sb.* .scommon)
    *(.dynbss .bss .bss.* .gnu.linkonce.b.*)
    *(COMMON)
    . = ALIGN(. == ADDR(.bss) ? 1 : {0});
  }
  PROVIDE(__bss_end__ = .); PROVIDE(_bss_end__ = .);
  .noinit : { PROVIDE(__noinit_start = .); *(.noinit .noinit.* .gnu.linkonce.n.*) PROVIDE(__noinit_end = .); })";

// The medium and large code models keep their data beyond all that 32-bit offsets must reach.
constexpr std::string_view large_data = R"(
  .lbss : { *(.lbss .lbss.* .gnu.linkonce.lb.*) *(LARGE_COMMON) }
  . = SEGMENT_START("ldata-segment", .);
  .lrodata {0} : { *(.lrodata .lrodata.* .gnu.linkonce.lr.*) }
  .ldata {0} : { *(.ldata .ldata.* .gnu.linkonce.l.*) })";

// With `--gdwarf-sections`, the assembler gives each function's lines a section of their own.
constexpr std::string_view ending = R"(
  PROVIDE(end = .); PROVIDE(_end = .); PROVIDE(__end__ = .); PROVIDE(__BSS_END__ = .);
  .debug_line 0 : { *(.debug_line .debug_line.* .debug_line_end) }
  .gnu.build.attributes 0 : { *(.gnu.build.attributes .gnu.build.attributes.*) }
  /DISCARD/ : { *(.gnu_debuglink) })";

std::string with_value(std::string_view part, std::string_view value) {
    std::string text(part);
    for (size_t at = 0; (at = text.find("{0}", at)) != text.npos; at += value.size())
        text.replace(at, 3, value);
    return text;
}

// Nothing but the bytes, end to end. The first rule is narrowed to the first object, so that the image starts there.
std::string flat_script(const Link& link) {
    const TargetTraits& traits = link.traits();
    std::string text = fmt::format("SECTIONS {{\n  . = {:#x};\n", link.options.base.value_or(0));
    append(text, "  .text . : {{ KEEP(INPUT_SECTION_FLAGS(SHF_EXECINSTR) *(*)) *({}){} }}", traits.text_patterns,
           traits.last_text_rules);
    text += with_value(constants, "") += traits.script_after_constants;
    text.append(set_once_data).append(got_line).append(got_plt_line);
    return text;
}

std::string paged_script(const Link& link) {
    const TargetTraits& traits = link.traits();
    const LinkOptions& options = link.options;
    bool is_one_segment = options.paging == LinkOptions::Paging::packed_writable;
    bool separate_code =
        options.paging == LinkOptions::Paging::paged && options.separate_code.value_or(traits.separate_code);
    std::string_view new_page = is_one_segment ? "" : "\n  . = ALIGN(CONSTANT(MAXPAGESIZE));",
                     around_code = separate_code ? new_page : "";
    uint64_t base = options.base.value_or(link.is_position_independent() ? 0 : traits.image_base);

    std::string text = fmt::format("SECTIONS {{\n  . = {:#x} + SIZEOF_HEADERS;", base);
    text += with_value(loader_tables, link.explicit_addends ? "rela" : "rel");
    if (traits.got_before_code)
        text.append(new_page).append(got_line).append(traits.script_before_code).append(new_page);
    text += around_code;
    text += "\n  .init : { KEEP(*(SORT_NONE(.init.literal))) KEEP(*(SORT_NONE(.init))) }";
    text += traits.default_code_fill;
    text += "\n  .plt : { *(.plt) *(.iplt) }\n  .plt.sec : { *(.plt.sec) }";
    append(text, "\n  .text : {{ {}*({}){} }}", traits.got_before_code ? "" : std::string(code_by_use),
           traits.text_patterns, traits.last_text_rules);
    text += traits.default_code_fill;
    text += "\n  .fini : { KEEP(*(SORT_NONE(.fini.literal))) KEEP(*(SORT_NONE(.fini))) }";
    text += traits.default_code_fill;
    text += with_value(constants, around_code) += traits.script_after_constants;
    if (!is_one_segment)
        text += "\n  . = DATA_SEGMENT_ALIGN(CONSTANT(MAXPAGESIZE), CONSTANT(COMMONPAGESIZE));";
    text.append(set_once_data)
        .append(traits.got_before_code ? "" : got_line)
        .append(options.bind_now ? got_plt_line : "");
    if (!is_one_segment)
        text += "\n  . = DATA_SEGMENT_RELRO_END(0, .);";
    return text.append(options.bind_now ? "" : got_plt_line);
}

} // namespace

std::string default_script(const Link& link) {
    std::string text = link.is_flat() ? flat_script(link) : paged_script(link);
    text += with_value(variables, std::to_string(link.word_size));
    if (link.word_size == 8)
        text += with_value(large_data, link.is_flat() ? "" : "ALIGN(CONSTANT(MAXPAGESIZE))");
    return text.append(ending).append(link.traits().script_at_end).append("\n}\n");
}

} // namespace tenon::linker
