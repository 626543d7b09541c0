// Linker scripts as data. The default layout is a script too, so there is one way to lay a program out.
#pragma once

#include "link/link.h"
#include "link/model.h"
#include "link/script/pattern.h"

#include <deque>

namespace tenon::linker {

struct Expression {
    // clang-format off
    enum class Op : uint8_t {
        number, dot, symbol, negate, complement, logical_not, choose,
        add, subtract, multiply, divide, remainder, shift_left, shift_right, bit_and, bit_or, bit_xor, max, min,
        less, less_equal, greater, greater_equal, equal, not_equal, logical_and, logical_or,
        absolute, align, align_dot, log2_ceil, defined, assertion, origin, length, size_of_headers, max_page_size, page_size,
        address_of, load_address_of, size_of, align_of, segment_start,
        data_segment_align, data_segment_relro_end, data_segment_end,
    };
    // clang-format on

    Op op = Op::number;
    Span span;
    uint64_t number = 0;
    /// A symbol, section or region, or the message of an assertion.
    std::string_view name;
    const Expression* operands[3] = {};
    /// Of the tree below, which bounds the recursion that evaluates it.
    uint32_t depth = 0;
};

enum class SortKey : uint8_t { unset, none, name, alignment, init_priority };

/// `archive:member`, where either may be left out, or a plain pattern.
struct FilePattern {
    explicit FilePattern(std::string_view text);
    bool matches(const ObjectFile& file) const;
    /// In EXCLUDE_FILE, a plain pattern also stands for all of an archive.
    bool excludes(const ObjectFile& file) const;

    Pattern archive, member;
    bool has_colon;
};

struct InputRule;

struct SectionPattern {
    Pattern name;
    std::vector<FilePattern> excluded_files = {};
    SortKey sort[2] = {};
    bool reversed = false;
    InputRule* rule = nullptr;
};

/// Such as `KEEP(*(.text .text.*))`.
struct InputRule {
    FilePattern files{"*"};
    std::vector<FilePattern> excluded_files;
    std::vector<SectionPattern> patterns;
    uint64_t flags_set = 0, flags_clear = 0;
    bool keep = false, sort_files = false;
    /// Takes from the first object only.
    bool first_file_only = false;
    OutputSection* output = nullptr;
    std::vector<InputSection*> sections;
    bool has_mergeable = false, has_unwind_frames = false, has_stack_frames = false;

    void add(InputSection& section) {
        section.output = output;
        sections.push_back(&section);
        has_mergeable |= section.role == InputSection::Role::mergeable;
        has_unwind_frames |= section.role == InputSection::Role::unwind_frames;
        has_stack_frames |= section.role == InputSection::Role::stack_frames;
    }
};

struct Command {
    enum class Kind : uint8_t { assign, move_dot, check, section, inputs, data, fill };

    Kind kind = Kind::check;
    const Expression* value = nullptr;
    /// The symbol that is assigned, or the bytes of a string or a fill.
    std::string_view name = {};
    Span span = {};
    bool provide = false, hidden = false;
    /// Of a data word.
    uint8_t size = 0;
    OutputSection* section = nullptr;
    InputRule* rule = nullptr;
    /// Null if the assignment has no effect.
    Symbol* symbol = nullptr;
    /// What a data word is laid out as, and its latest value.
    InputSection* data = nullptr;
    uint64_t result = 0;

    /// It stays the same when commands are moved.
    const void* identity() const { return section ? static_cast<const void*>(section) : value; }
};

struct MemoryRegion {
    std::string_view name;
    Span span;
    const Expression *origin_given = nullptr, *length_given = nullptr;
    /// The letters before and after `!`.
    std::string attributes, not_attributes;

    uint64_t origin = 0, length = 0;
    /// The next free address, and the highest that was reached.
    uint64_t next = 0, end = 0;
    /// The latest section that was given no region to be loaded in. Those after it are loaded at the same distance.
    const OutputSection* last = nullptr;
    /// The first section that did not fit.
    const OutputSection* overflowed_by = nullptr;
};

struct OutputSection {
    enum class Kind : uint8_t { normal, no_load, not_allocated, read_only };
    enum class Constraint : uint8_t { none, only_if_read_only, only_if_writable };
    struct Fill {
        uint64_t offset;
        std::string pattern;
    };

    std::string_view name;
    Span span;
    std::vector<Command> commands;
    Kind kind = Kind::normal;
    Constraint constraint = Constraint::none;
    const Expression *address_given = nullptr, *load_address_given = nullptr;
    const Expression *alignment_given = nullptr, *input_alignment_given = nullptr, *type_given = nullptr;
    bool align_with_input = false, is_orphan = false;
    /// The first section of the OVERLAY that it is in, or null.
    const OutputSection* overlay = nullptr;
    /// Of two sections whose patterns match an input, the one with the lower rank takes it.
    uint32_t rank = 0;
    std::string_view region_name, load_region_name;
    std::vector<std::string_view> segment_names;

    SectionKind type = SectionKind::bytes;
    uint64_t flags = 0, alignment = 1, entry_size = 0;
    /// It holds nothing and moves nothing, so layout passes over it.
    bool inert = false;
    /// An input, even an empty one, or a data word gives it its flags. Otherwise it only counts if it has a size.
    bool has_contents = false;
    /// It would be loaded but for `(COPY)` or the like, and still takes its room in a region.
    bool is_copy_of_loaded = false;
    bool relro = false;
    /// Some of its sections must be in the order of those that they are linked to.
    bool has_followers = false;
    MemoryRegion *named_region = nullptr, *region = nullptr, *load_region = nullptr;
    uint64_t address = 0, load_address = 0, size = 0, file_offset = 0;
    /// All that it holds, in order of address.
    std::vector<InputSection*> members;
    /// What fills the gaps from each offset on.
    std::vector<Fill> fills;
    /// The offsets that assignments move `.` to. Each ends a gap.
    std::vector<uint64_t> moves;
    /// Its number in the section headers. An empty section has no header, and takes the number before.
    uint32_t nearest_index = 0;
    const InputSection* linked_to = nullptr;
    /// For its header's `sh_info`: a number, or the section that its relocations are about.
    uint32_t info = 0;
    const OutputSection* applies_to = nullptr;
    /// A symbol that the script defines here belongs to this, with its whole address as the value.
    InputSection anchor;

    bool is_allocated() const { return flags & SectionFlag::allocated; }
    bool has_bytes() const { return type != SectionKind::zeros; }
    bool is_discard() const { return name == "/DISCARD/"; }
    /// `.tbss` takes no room in the image: each thread gets its own.
    uint64_t memory_size() const { return flags & SectionFlag::per_thread && !has_bytes() ? 0 : size; }
};

/// An entry of PHDRS.
struct SegmentRule {
    std::string_view name;
    const Expression *type = nullptr, *load_address = nullptr, *flags = nullptr;
    bool has_headers = false;
};

struct VersionNode {
    struct Name {
        Pattern pattern;
        bool is_local, is_demangled;
    };

    /// Empty if the script only hides and shows names.
    std::string_view name;
    std::vector<std::string_view> parents;
    std::vector<Name> names;
};

/// What one script says, apart from what it adds to the `Script` as it is read.
struct ScriptFile {
    std::vector<Command> commands;
    std::vector<LinkInput> inputs;
    std::string startup;
    /// Its rules and INSERT commands, as indexes into the `Script`'s.
    size_t first_rule = 0, end_rule = 0, first_insertion = 0, end_insertion = 0;
};

struct Script {
    struct Insertion {
        std::vector<Command> commands;
        std::string_view section;
        bool after;
    };

    std::vector<Command> commands;
    std::vector<Insertion> insertions;
    /// The scripts of `-T` are read first, and wait here for their turn among the inputs.
    std::deque<ScriptFile> waiting;
    /// The files that rules name with no wildcard, and how many objects had been read before their script.
    std::vector<std::pair<std::string_view, size_t>> named_files;
    std::deque<MemoryRegion> regions;
    NameMap<MemoryRegion*> regions_by_name;
    std::vector<std::pair<std::string_view, std::string_view>> region_aliases;
    std::vector<SegmentRule> segments;
    std::vector<VersionNode> versions;
    /// Both export their names. In a library, the first also binds all other names to their own definitions.
    std::vector<VersionNode::Name> dynamic_list, export_list;
    /// Each list of NOCROSSREFS. With `only_to_first`, it is NOCROSSREFS_TO.
    struct Isolation {
        std::vector<std::string_view> sections;
        bool only_to_first;
    };
    std::vector<Isolation> isolations;
    /// The symbols that its expressions use.
    NameMap<bool> mentioned;
    std::string_view entry;
    /// From OUTPUT_FORMAT.
    std::optional<FileFormat> format;
    std::string_view elf_format;
    bool replaces_default = false;
    /// How many of `commands` come before the default script's.
    size_t commands_before_default = 0;
    bool sane_expressions = false;

    std::deque<Expression> expressions;
    std::deque<InputRule> rules;
    std::deque<OutputSection> sections;

    const Expression* make(Expression expression);
    OutputSection& add_section(std::string_view name);
    /// Gives the section a rule for the linker to fill, at its end.
    InputRule& add_rule(OutputSection& section);
};

/// The text must be in the link's Sources.
ScriptFile parse_script(Link& link, std::string_view text);
/// Adds a script's commands to the link at its place among the inputs, and gives the inputs that it names.
ScriptFile enter_script(Link& link, const std::string& path, bool is_layout);
void parse_version_script(Link& link, std::string_view text);
void parse_name_list(Link& link, std::string_view text, std::vector<VersionNode::Name>& names);

/// The script for a link that names none.
std::string default_script(const Link& link);

/// Calls `visit` for each command, with the output section that it is in, or null.
template <typename Visit>
void for_each_command(std::vector<Command>& commands, const Visit& visit) {
    for (Command& command : commands) {
        visit(command, static_cast<OutputSection*>(nullptr));
        if (command.section)
            for (Command& inner : command.section->commands)
                visit(inner, command.section);
    }
}

template <typename Visit>
void for_each_rule(const OutputSection& section, const Visit& visit) {
    for (const Command& command : section.commands)
        if (command.rule)
            visit(*command.rule);
}

} // namespace tenon::linker
