// The commands of linker scripts.
#include "link/input/inputs.h"
#include "link/script/lexer.h"
#include "support/text.h"

#include <algorithm>

namespace tenon::linker {
namespace {

template <typename T>
using Keyword = std::pair<std::string_view, T>;

constexpr Keyword<Expression::Op> compound_assignments[] = {
    {"+=", Expression::Op::add},          {"-=", Expression::Op::subtract},    {"*=", Expression::Op::multiply},
    {"/=", Expression::Op::divide},       {"<<=", Expression::Op::shift_left}, {"&=", Expression::Op::bit_and},
    {">>=", Expression::Op::shift_right}, {"|=", Expression::Op::bit_or},      {"^=", Expression::Op::bit_xor},
};
constexpr Keyword<uint8_t> data_words[] = {{"BYTE", 1}, {"SHORT", 2}, {"LONG", 4}, {"QUAD", 8}, {"SQUAD", 8}};
constexpr Keyword<SortKey> sort_keys[] = {
    {"SORT", SortKey::name},
    {"SORT_BY_NAME", SortKey::name},
    {"SORT_NONE", SortKey::none},
    {"SORT_BY_ALIGNMENT", SortKey::alignment},
    {"SORT_BY_INIT_PRIORITY", SortKey::init_priority},
};
constexpr Keyword<OutputSection::Kind> section_kinds[] = {
    {"NOLOAD", OutputSection::Kind::no_load},      {"READONLY", OutputSection::Kind::read_only},
    {"COPY", OutputSection::Kind::not_allocated},  {"INFO", OutputSection::Kind::not_allocated},
    {"DSECT", OutputSection::Kind::not_allocated}, {"OVERLAY", OutputSection::Kind::not_allocated},
};

#define NAMED(constant)                                                                                                \
    { #constant, constant }
constexpr Keyword<uint64_t> elf_constants[] = {
    NAMED(PT_NULL),        NAMED(PT_LOAD),        NAMED(PT_DYNAMIC),        NAMED(PT_INTERP),
    NAMED(PT_NOTE),        NAMED(PT_SHLIB),       NAMED(PT_PHDR),           NAMED(PT_TLS),
    NAMED(PT_GNU_STACK),   NAMED(PT_GNU_RELRO),   NAMED(PT_GNU_EH_FRAME),   NAMED(PT_GNU_PROPERTY),
    NAMED(PT_ARM_EXIDX),   NAMED(SHT_PROGBITS),   NAMED(SHT_NOTE),          NAMED(SHT_NOBITS),
    NAMED(SHT_INIT_ARRAY), NAMED(SHT_FINI_ARRAY), NAMED(SHT_PREINIT_ARRAY), NAMED(SHT_STRTAB),
    NAMED(SHF_WRITE),      NAMED(SHF_ALLOC),      NAMED(SHF_EXECINSTR),     NAMED(SHF_MERGE),
    NAMED(SHF_STRINGS),    NAMED(SHF_INFO_LINK),  NAMED(SHF_LINK_ORDER),    NAMED(SHF_GROUP),
    NAMED(SHF_TLS),        NAMED(SHF_EXCLUDE),    NAMED(SHF_GNU_RETAIN),    {"SHF_ARM_PURECODE", 0x20000000},
};
#undef NAMED

constexpr std::string_view top_level_commands[] = {
    "ASSERT", "ENTRY", "EXTERN",  "GROUP",        "INCLUDE",    "INPUT",    "INSERT",  "MEMORY",  "OUTPUT_ARCH",
    "OUTPUT", "PHDRS", "PROVIDE", "REGION_ALIAS", "SEARCH_DIR", "SECTIONS", "STARTUP", "VERSION", "OUTPUT_FORMAT"};

class ScriptParser {
public:
    ScriptParser(Link& link, std::string_view text) : link_(link), script_(link.script), lexer_(link, text) {}

    ScriptFile parse() {
        file_.first_rule = script_.rules.size();
        file_.first_insertion = script_.insertions.size();
        while (!lexer_.at_end())
            if (!statement(file_.commands) && !layout_command() && !file_command())
                refuse_command();
        file_.end_rule = script_.rules.size();
        file_.end_insertion = script_.insertions.size();
        return std::move(file_);
    }

private:
    using Op = Expression::Op;

    template <typename T, size_t count>
    std::optional<T> accept_one_of(const Keyword<T> (&keywords)[count]) {
        for (const auto& [keyword, value] : keywords)
            if (lexer_.accept_keyword(keyword))
                return value;
        return std::nullopt;
    }

    std::string_view last_argument(std::string_view what) {
        std::string_view word = lexer_.require(lexer_.path(), what);
        lexer_.expect(")");
        return word;
    }

    std::vector<std::string_view> word_list() {
        std::vector<std::string_view> words;
        while (!lexer_.closes(")"))
            if (!lexer_.accept(","))
                words.push_back(lexer_.require(lexer_.path(), "a name or `)`"));
        return words;
    }

    const Expression* constant_or_expression() {
        Span span = lexer_.here();
        std::optional<uint64_t> constant = accept_one_of(elf_constants);
        return constant ? script_.make({Op::number, span, *constant}) : lexer_.expression();
    }

    [[noreturn]] void refuse_command() {
        std::string_view word = lexer_.require(lexer_.symbol(), "a command");
        NearestName nearest(word);
        for (std::string_view command : top_level_commands)
            nearest.consider(command);
        std::string note = nearest.note();
        if (note.empty() && link_.options.no_ceremony)
            note = "if this is assembly source, name it .s, .asm or .fasm, or give `--dialect`";
        throw Error{word, fmt::format("`{}` is not a command of linker scripts", word), note};
    }

    std::optional<Command> assignment() {
        std::string_view start = lexer_.rest(), name = lexer_.symbol();
        // Only here can a name have hyphens, since it cannot be a subtraction.
        while (!name.empty() && start[0] != '"' && start.size() > name.size() + 1 && start[name.size()] == '-' &&
               is_name_char(start[name.size() + 1])) {
            lexer_.skip(1);
            name = start.substr(0, name.size() + 1 + lexer_.symbol().size());
        }
        bool is_dot = name == "." && start[0] != '"';
        Command command{is_dot ? Command::Kind::move_dot : Command::Kind::assign, nullptr, name, name};
        if (!name.empty() && lexer_.accept("=")) {
            command.value = lexer_.expression();
            return command;
        }
        for (auto [text, op] : compound_assignments) {
            if (!name.empty() && lexer_.accept(text)) {
                const Expression* old = script_.make({is_dot ? Op::dot : Op::symbol, name, 0, name});
                command.value = lexer_.combine(op, old, lexer_.expression(), name);
                return command;
            }
        }
        lexer_.go_back(start);
        return std::nullopt;
    }

    // What may stand anywhere.
    bool statement(std::vector<Command>& commands) {
        if (lexer_.accept(";"))
            return true;
        if (std::optional<Command> command = assignment()) {
            commands.push_back(*command);
            if (!lexer_.accept(","))
                lexer_.expect(";");
        } else if (lexer_.accept_keyword("INCLUDE")) {
            std::string_view name = lexer_.require(lexer_.path(), "a file");
            lexer_.include(link_.inputs->load_text(name, name), name);
        } else if (lexer_.accept_call("ENTRY")) {
            script_.entry = last_argument("a symbol");
            if (link_.options.entry.empty())
                link_.inputs->resolver.refer_to(script_.entry);
        } else if (Span span = lexer_.rest().substr(0, 6); lexer_.accept_call("ASSERT")) {
            const Expression* condition = lexer_.expression();
            lexer_.expect(",");
            commands.push_back(
                {Command::Kind::check, script_.make({Op::assertion, span, 0, lexer_.path(), {condition}})});
            lexer_.expect(")");
        } else {
            return wrapped_assignment(commands);
        }
        return true;
    }

    bool wrapped_assignment(std::vector<Command>& commands) {
        for (std::string_view wrapper : {"PROVIDE", "PROVIDE_HIDDEN", "HIDDEN"}) {
            if (!lexer_.accept_call(wrapper))
                continue;
            std::optional<Command> command = assignment();
            if (!command || command->kind != Command::Kind::assign)
                lexer_.fail_expecting("an assignment to a symbol");
            command->provide = wrapper.starts_with("PROVIDE");
            command->hidden = wrapper.ends_with("HIDDEN");
            commands.push_back(*command);
            lexer_.accept(";");
            lexer_.expect(")");
            return true;
        }
        return false;
    }

    bool layout_command() {
        if (lexer_.accept_keyword("SECTIONS")) {
            for (lexer_.expect("{"); !lexer_.closes("}");)
                if (!statement(file_.commands))
                    lexer_.accept_keyword("OVERLAY") ? overlay() : output_section();
        } else if (lexer_.accept_keyword("MEMORY")) {
            for (lexer_.expect("{"); !lexer_.closes("}");)
                if (!statement(file_.commands))
                    memory_region();
        } else if (lexer_.accept_keyword("PHDRS")) {
            for (lexer_.expect("{"); !lexer_.closes("}");)
                segment();
        } else if (lexer_.accept_keyword("VERSION")) {
            lexer_.expect("{");
            parse_version_nodes(link_, lexer_);
            lexer_.expect("}");
        } else if (lexer_.accept_call("REGION_ALIAS")) {
            std::string_view alias = lexer_.require(lexer_.path(), "a name");
            lexer_.expect(",");
            script_.region_aliases.emplace_back(alias, last_argument("a region"));
        } else if (lexer_.accept_keyword("INSERT")) {
            bool after = lexer_.accept_keyword("AFTER");
            if (!after && !lexer_.accept_keyword("BEFORE"))
                lexer_.fail_expecting("`AFTER` or `BEFORE`");
            script_.insertions.push_back(
                {std::exchange(file_.commands, {}), lexer_.require(lexer_.name(), "a section"), after});
        } else if (bool to = lexer_.accept_call("NOCROSSREFS_TO"); to || lexer_.accept_call("NOCROSSREFS")) {
            script_.isolations.push_back({word_list(), to});
        } else if (lexer_.accept_call("LD_FEATURE")) {
            std::string_view feature = last_argument("a feature");
            if (feature != "SANE_EXPR")
                fail(feature, "the only feature is \"SANE_EXPR\"");
            script_.sane_expressions = true;
        } else if (lexer_.accept_keyword("FORCE_COMMON_ALLOCATION")) {
            link_.options.define_common = true;
        } else if (lexer_.accept_keyword("INHIBIT_COMMON_ALLOCATION")) {
            link_.options.inhibit_common = true;
        } else if (lexer_.accept_keyword("FORCE_GROUP_ALLOCATION")) {
            link_.options.dissolve_groups = true;
        } else {
            return false;
        }
        return true;
    }

    bool file_command() {
        if (lexer_.accept_call("INPUT")) {
            input_list();
        } else if (lexer_.accept_call("GROUP")) {
            file_.inputs.push_back({LinkInput::Kind::start_group});
            input_list();
            file_.inputs.push_back({LinkInput::Kind::end_group});
        } else if (lexer_.accept_call("STARTUP")) {
            file_.startup = last_argument("a file");
        } else if (lexer_.accept_call("SEARCH_DIR")) {
            link_.inputs->add_folder(last_argument("a folder"));
        } else if (lexer_.accept_call("EXTERN")) {
            for (std::string_view name : word_list())
                link_.inputs->resolver.refer_to(name);
        } else if (lexer_.accept_call("OUTPUT")) {
            std::string_view path = last_argument("a file");
            if (link_.options.output_is_default)
                link_.options.output = path;
        } else if (lexer_.accept_call("OUTPUT_FORMAT")) {
            output_format(word_list());
        } else if (lexer_.accept_call("TARGET")) {
            reads_data_ = last_argument("a format") == "binary";
        } else if (lexer_.accept_call("OUTPUT_ARCH")) {
            word_list(); // The inputs say what they are.
        } else {
            return false;
        }
        return true;
    }

    void output_format(const std::vector<std::string_view>& names) {
        std::string_view name = names.empty() ? "elf" : names.back();
        if (name == "binary" || name == "ihex" || name == "srec")
            script_.format = name == "binary" ? FileFormat::binary
                             : name == "ihex" ? FileFormat::ihex
                                              : FileFormat::srec;
        else if (!name.starts_with("elf") || name.find("big") != name.npos)
            fail(name, "tenon writes little-endian ELF, `binary`, `ihex` and `srec`, not `{}`", name);
        else if (!names.empty() && script_.elf_format.empty())
            script_.elf_format = name;
    }

    void input_list() {
        for (size_t depth = 1; depth;) {
            if (lexer_.closes(")")) {
                --depth;
            } else if (lexer_.accept_call("AS_NEEDED")) {
                ++depth;
            } else if (!lexer_.accept(",")) {
                std::string name(lexer_.require(lexer_.path(), "a file or `)`"));
                file_.inputs.push_back(name.starts_with("-l") ? LinkInput::library(name.substr(2))
                                                              : LinkInput::file(name));
                file_.inputs.back().as_needed = depth > 1;
                if (reads_data_ && !name.starts_with("-l"))
                    file_.inputs.back().kind = LinkInput::Kind::binary;
            }
        }
    }

    void memory_region() {
        MemoryRegion& region = script_.regions.emplace_back();
        region.span = region.name = lexer_.require(lexer_.name(), "the name of a region");
        if (std::exchange(script_.regions_by_name[region.name], &region))
            fail(region.name, "the region `{}` is defined twice", region.name);
        bool negated = false;
        for (bool open = lexer_.accept("("); open && !lexer_.closes(")"); lexer_.skip(1)) {
            char letter = to_lower(lexer_.rest()[0]);
            if (letter == '!')
                negated = !negated;
            else if (std::string_view("rwxail").find(letter) == std::string_view::npos)
                lexer_.fail_expecting("one of the attributes `rwxail!`");
            else
                (negated ? region.not_attributes : region.attributes) += letter;
        }
        lexer_.expect(":");
        region.origin_given = region_bound({"ORIGIN", "org", "o"});
        region.length_given = region_bound({"LENGTH", "len", "l"});
    }

    const Expression* region_bound(std::initializer_list<std::string_view> spellings) {
        if (std::none_of(spellings.begin(), spellings.end(), [&](auto word) { return lexer_.accept_keyword(word); }))
            lexer_.fail_expecting(fmt::format("`{}`", *spellings.begin()));
        lexer_.expect("=");
        const Expression* bound = lexer_.expression();
        lexer_.accept(",");
        return bound;
    }

    void segment() {
        SegmentRule& rule = script_.segments.emplace_back();
        rule.name = lexer_.require(lexer_.name(), "the name of a segment");
        rule.type = constant_or_expression();
        while (!lexer_.accept(";")) {
            if (lexer_.accept_keyword("FILEHDR") || lexer_.accept_keyword("PHDRS"))
                rule.has_headers = true;
            else if (lexer_.accept_keyword("AT"))
                rule.load_address = lexer_.bracketed_expression();
            else if (lexer_.accept_keyword("FLAGS"))
                rule.flags = lexer_.bracketed_expression();
            else
                lexer_.expect(";");
        }
    }

    // `(NOLOAD)` and the like, which must be told from an address in brackets.
    bool section_kind(OutputSection& section) {
        std::string_view start = lexer_.rest();
        if (!lexer_.accept("("))
            return false;
        std::optional<OutputSection::Kind> kind = accept_one_of(section_kinds);
        bool nested = kind && lexer_.accept("(");
        if (lexer_.accept_keyword("TYPE")) {
            lexer_.expect("=");
            section.type_given = constant_or_expression();
        } else if (!kind && !lexer_.peek(")")) {
            lexer_.go_back(start);
            return false;
        }
        section.kind = kind.value_or(section.kind);
        for (int count = 0; count <= nested; ++count)
            lexer_.expect(")");
        return true;
    }

    OutputSection& start_section() {
        OutputSection& section = script_.add_section(lexer_.require(lexer_.name(), "an output section or `}`"));
        file_.commands.push_back({.kind = Command::Kind::section, .section = &section});
        return section;
    }

    void output_section() {
        OutputSection& section = start_section();
        if (!section_kind(section) && !lexer_.peek(":")) {
            if (lexer_.peek("{"))
                lexer_.expect(":");
            section.address_given = lexer_.expression();
            section_kind(section);
        }
        for (lexer_.expect(":"); !lexer_.peek("{");) {
            if (lexer_.accept_keyword("AT"))
                section.load_address_given = lexer_.bracketed_expression();
            else if (lexer_.accept_keyword("ALIGN"))
                section.alignment_given = lexer_.bracketed_expression();
            else if (lexer_.accept_keyword("SUBALIGN"))
                section.input_alignment_given = lexer_.bracketed_expression();
            else if (lexer_.accept_keyword("ALIGN_WITH_INPUT"))
                section.align_with_input = true;
            else if (lexer_.accept_keyword("ONLY_IF_RO"))
                section.constraint = OutputSection::Constraint::only_if_read_only;
            else if (lexer_.accept_keyword("ONLY_IF_RW"))
                section.constraint = OutputSection::Constraint::only_if_writable;
            else
                lexer_.expect("{");
        }
        if (section.align_with_input && section.alignment_given)
            fail(section.span, "`{}` cannot have both ALIGN and ALIGN_WITH_INPUT", section.name);
        section_body(section);
        section_trailer(section);
        if (section.load_address_given && !section.load_region_name.empty())
            fail(section.span, "`{}` has both a load address and a region to be loaded in", section.name);
        if (section.region_name.empty() && !section.address_given)
            section.region_name = section.load_region_name;
    }

    void section_trailer(OutputSection& section) {
        for (;;) {
            if (lexer_.accept(">")) {
                section.region_name = lexer_.require(lexer_.name(), "a region");
            } else if (lexer_.accept_keyword("AT")) {
                lexer_.expect(">");
                section.load_region_name = lexer_.require(lexer_.name(), "a region");
            } else if (lexer_.accept(":")) {
                section.segment_names.push_back(lexer_.require(lexer_.name(), "a segment"));
            } else if (lexer_.accept("=")) {
                section.commands.insert(section.commands.begin(), fill());
            } else if (!lexer_.accept(",")) {
                return;
            }
        }
    }

    // Sections that share their addresses and are loaded one after another.
    void overlay() {
        OutputSection shared;
        shared.address_given = lexer_.peek(":") ? nullptr : lexer_.expression();
        lexer_.expect(":");
        bool isolated = lexer_.accept_keyword("NOCROSSREFS");
        shared.load_address_given = lexer_.accept_keyword("AT") ? lexer_.bracketed_expression() : nullptr;
        std::vector<OutputSection*> members;
        for (lexer_.expect("{"); !lexer_.closes("}");) {
            members.push_back(&start_section());
            section_body(*members.back());
            section_trailer(*members.back());
        }
        section_trailer(shared);

        auto of = [&](Op op, const OutputSection* section) {
            return script_.make({op, section->span, 0, section->name});
        };
        const Expression* end = script_.make({Op::dot});
        Script::Isolation isolation{{}, false};
        for (OutputSection* section : members) {
            bool is_first = section == members[0];
            section->overlay = members[0];
            section->address_given = is_first ? shared.address_given : of(Op::address_of, members[0]);
            section->load_address_given =
                is_first && shared.load_region_name.empty() ? shared.load_address_given : nullptr;
            section->region_name =
                shared.region_name.empty() && !shared.address_given ? shared.load_region_name : shared.region_name;
            section->load_region_name = shared.load_region_name;
            section->commands.insert(section->commands.begin(), shared.commands.begin(), shared.commands.end());
            if (section->segment_names.empty())
                section->segment_names = shared.segment_names;
            isolation.sections.push_back(section->name);

            const Expression* load_end =
                lexer_.combine(Op::add, of(Op::load_address_of, section), of(Op::size_of, section));
            end = lexer_.combine(Op::max, end,
                                 lexer_.combine(Op::add, of(Op::address_of, section), of(Op::size_of, section)));
            std::string stem(section->name);
            std::erase_if(stem, std::not_fn(is_word_char));
            file_.commands.push_back({Command::Kind::assign, of(Op::load_address_of, section),
                                      link_.text.copy("__load_start_" + stem), section->span, true});
            file_.commands.push_back(
                {Command::Kind::assign, load_end, link_.text.copy("__load_stop_" + stem), section->span, true});
        }
        file_.commands.push_back({Command::Kind::move_dot, end});
        if (isolated)
            script_.isolations.push_back(isolation);
    }

    // A plain hexadecimal number is a pattern of as many bytes as it is written with. Anything else gives four.
    Command fill() {
        std::string_view start = lexer_.rest(), word = lexer_.symbol();
        bool is_plain = word.size() > 2 && word[0] == '0' && to_lower(word[1]) == 'x' &&
                        std::all_of(word.begin() + 2, word.end(), [](char c) { return digit_value(c) < 16; }) &&
                        (lexer_.peek("/DISCARD/") || lexer_.rest().substr(0, 1).find_first_of("+-*/%&|^<>?") != 0);
        if (!is_plain) {
            lexer_.go_back(start);
            return {Command::Kind::fill, lexer_.expression()};
        }
        std::string bytes((word.size() - 1) / 2, 0);
        for (size_t i = 0; i + 2 < word.size(); ++i)
            bytes[bytes.size() - 1 - i / 2] |= digit_value(word[word.size() - 1 - i]) << 4 * (i % 2);
        return {Command::Kind::fill, nullptr, link_.text.copy(bytes)};
    }

    void section_body(OutputSection& section) {
        for (lexer_.expect("{"); !lexer_.closes("}");) {
            if (statement(section.commands) || lexer_.accept_keyword("CONSTRUCTORS") ||
                lexer_.accept_keyword("CREATE_OBJECT_SYMBOLS") || lexer_.accept_keyword("LINKER_VERSION") ||
                lexer_.accept("SORT(CONSTRUCTORS)"))
                continue;
            if (std::optional<uint8_t> size = accept_one_of(data_words)) {
                Span span = lexer_.here();
                section.commands.push_back(
                    {.kind = Command::Kind::data, .value = lexer_.bracketed_expression(), .span = span, .size = *size});
            } else if (lexer_.accept_keyword("ASCIZ")) {
                section.commands.push_back({Command::Kind::data, nullptr, lexer_.path()});
            } else if (Span span = lexer_.here(); lexer_.accept_call("FILL")) {
                section.commands.emplace_back(fill()).span = span;
                lexer_.expect(")");
            } else {
                input_rule(script_.add_rule(section));
            }
        }
    }

    std::vector<FilePattern> excluded_files() {
        std::vector<FilePattern> patterns;
        if (lexer_.accept_call("EXCLUDE_FILE"))
            for (std::string_view word : word_list())
                patterns.emplace_back(word);
        return patterns;
    }

    void input_rule(InputRule& rule) {
        rule.keep = lexer_.accept_call("KEEP");
        for (bool more = lexer_.accept_call("INPUT_SECTION_FLAGS"); more; more = !lexer_.closes(")")) {
            lexer_.accept("&");
            uint64_t& flags = lexer_.accept("!") ? rule.flags_clear : rule.flags_set;
            std::optional<uint64_t> flag = accept_one_of(elf_constants);
            if (!flag)
                lexer_.fail_expecting("a flag such as SHF_WRITE");
            flags |= *flag;
        }
        Span sort_span = lexer_.here();
        std::optional<SortKey> sort = accept_one_of(sort_keys);
        if (sort == SortKey::alignment || sort == SortKey::init_priority)
            fail(sort_span, "files can only be sorted by name");
        if (sort)
            lexer_.expect("(");
        rule.sort_files = sort == SortKey::name;
        rule.excluded_files = excluded_files();
        // `[ .stab ]` is an old way to write `*(.stab)`.
        bool is_bracketed = lexer_.peek("[ ") || lexer_.peek("[COMMON]");
        std::string_view files =
            is_bracketed ? "*" : lexer_.require(lexer_.path(), "input sections, an assignment or `}`");
        rule.files = FilePattern(files);
        if (sort)
            lexer_.expect(")");
        if (is_bracketed) {
            for (lexer_.skip(1); !lexer_.closes("]");)
                rule.patterns.push_back({.name = Pattern(lexer_.require(lexer_.symbol(), "a section")), .rule = &rule});
        } else if (lexer_.accept("(")) {
            while (!lexer_.closes(")"))
                if (!lexer_.accept(","))
                    rule.patterns.push_back(section_pattern(rule));
        } else if (lexer_.peek("=") || lexer_.peek("{")) {
            fail(files, "`{}` is neither a symbol nor a pattern of input sections", files);
        } else {
            rule.patterns.push_back({.name = Pattern("*"), .rule = &rule});
        }
        if (rule.keep)
            lexer_.expect(")");
    }

    SectionPattern section_pattern(InputRule& rule) {
        SectionPattern pattern{.name = Pattern(""), .excluded_files = excluded_files(), .rule = &rule};
        size_t brackets = 0;
        for (size_t keys = 0;; ++brackets) {
            if (lexer_.accept_keyword("REVERSE"))
                pattern.reversed = true;
            else if (std::optional<SortKey> key = keys < 2 ? accept_one_of(sort_keys) : std::nullopt)
                pattern.sort[keys++] = *key;
            else
                break;
            lexer_.expect("(");
        }
        if (pattern.excluded_files.empty())
            pattern.excluded_files = excluded_files();
        if (pattern.sort[0] == pattern.sort[1])
            pattern.sort[1] = SortKey::unset;
        if (pattern.reversed && pattern.sort[0] == SortKey::unset)
            pattern.sort[0] = SortKey::name;
        pattern.name = Pattern(lexer_.require(lexer_.path(), "the name of a section"));
        while (brackets--)
            lexer_.expect(")");
        return pattern;
    }

    Link& link_;
    Script& script_;
    ScriptLexer lexer_;
    ScriptFile file_;
    bool reads_data_ = false;
};

} // namespace

OutputSection& Script::add_section(std::string_view name) {
    OutputSection& section = sections.emplace_back();
    section.span = section.name = name;
    section.rank = sections.size();
    section.anchor.output = &section;
    section.anchor.live = section.anchor.marked = true;
    return section;
}

InputRule& Script::add_rule(OutputSection& section) {
    InputRule& rule = rules.emplace_back();
    rule.output = &section;
    section.commands.push_back({.kind = Command::Kind::inputs, .rule = &rule});
    return rule;
}

ScriptFile parse_script(Link& link, std::string_view text) { return ScriptParser(link, text).parse(); }

} // namespace tenon::linker
