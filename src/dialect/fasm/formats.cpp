// `format`, and the directives that belong to one format.
#include "dialect/fasm/classes.h"
#include "dialect/fasm/interpreter.h"

#include "support/name_table.h"

#include <elf.h>

namespace tenon::fasm {
namespace {

struct SegmentWord {
    std::string_view name;
    uint32_t type, flag;
};

constexpr SegmentWord segment_words[] = {
    {"readable", 0, PF_R},         {"writeable", 0, PF_W},
    {"writable", 0, PF_W},         {"executable", 0, PF_X},
    {"interpreter", PT_INTERP, 0}, {"dynamic", PT_DYNAMIC, 0},
    {"note", PT_NOTE, 0},          {"gnuehframe", PT_GNU_EH_FRAME, 0},
    {"gnustack", PT_GNU_STACK, 0}, {"gnurelro", PT_GNU_RELRO, 0},
};
constexpr NameTable segment_table(segment_words);

constexpr uint64_t flat_flags = SHF_WRITE | SHF_EXECINSTR;

uint64_t default_base(Target target) {
    return target == Target::i386 ? 0x8048000 : target == Target::arm ? 0x8000 : 0x400000;
}

} // namespace

// The extension goes into a file's name, which must stay beside the output.
std::string Interpreter::read_extension(Cursor& tokens) {
    const Token& string = tokens.expect(Token::string, "an extension in quotes");
    std::string extension = unquoted(string);
    if (extension.find_first_of(std::string_view("/\\\0", 3)) != extension.npos)
        fail(string.text(), "an extension cannot have a slash or a zero byte in it");
    return extension;
}

void Interpreter::begin_output() {
    product_ = {default_format_, default_format_ == Format::object ? "o" : "bin"};
    executable_.reset();
    output_.emplace(as_, image_);
    pass_.mode = is_64_bit(as_.options.target) ? Mode::bits64 : Mode::bits32;
    pass_.classes[0] = all_32_bit_classes;
    pass_.classes[1] = all_coprocessor_classes;
    public_names_.clear();
    open_section(".flat", flat_flags, as_.address_size());
    product_.image_section = pass_.section;
    if (default_format_ == Format::binary && names_.family == Family::x86)
        set_mode(Mode::bits16);
}

void Interpreter::end_output() {
    while (output_->is_virtual())
        output_->close_virtual();
    product_.side_files = output_->side_files();
    if (product_.format == Format::object) {
        close_section();
        for (const Linkage& linkage : pass_.publics)
            define_public(linkage);
        return;
    }
    flush_literals();
    if (!executable_)
        return output_->drop_reserved();
    if (size_t segments = executable_->finish(); segments != std::exchange(expected_segments_, segments))
        variables_.unsettle("segment", nullptr);
}

// fasmarm has no `ldr r0,=value`, but the target does. The pool must not land in space that is reserved.
void Interpreter::flush_literals() {
    if (std::exchange(pass_.has_literals, false)) {
        output_->prepare();
        as_.flush_literals();
    }
}

void Interpreter::format(Cursor& tokens) {
    if (pass_.has_format || pass_.sections > 1 || output_->size() || output_->is_virtual())
        fail(pass_.statement->text(), "`format` must come once, before any code or data");
    pass_.has_format = true;
    if (tokens.accept_word("binary")) {
        // An `org` or a mode may have come first.
        if (product_.format != Format::binary) {
            output_->org(output_->base().plus ? Number() : output_->base());
            if (names_.family == Family::x86)
                set_mode(Mode::bits16);
        }
        product_.format = Format::binary;
        product_.extension = "bin";
    } else if (bool is_64 = tokens.accept_word("elf64"); is_64 || tokens.accept_word("elf")) {
        elf_format(tokens, is_64);
    } else {
        const Token& name = tokens.expect(Token::word, "the name of a format");
        bool is_coff = tokens.accept_word("coff");
        throw FatalError{{name.text(),
                          fmt::format("the format `{}{}` is not supported", name.text(), is_coff ? " COFF" : ""),
                          "the formats are `binary`, `ELF` and `ELF64`"}};
    }
    if (tokens.accept(Keyword::as))
        product_.extension = read_extension(tokens);
}

void Interpreter::elf_format(Cursor& tokens, bool is_64) {
    if (tokens.accept_word("dwarf"))
        throw FatalError{{tokens.at[-1].text(), "the format `ELF DWARF` is not supported",
                          "use `format ELF`, and build with `tenon -g` for debugging information"}};
    Target target = is_64 ? Target::aarch64 : as_.options.target;
    if (names_.family == Family::x86)
        target = is_64 ? Target::x86_64 : Target::i386;
    bool is_dynamic = tokens.accept_word("dynamic"), is_executable = is_dynamic || tokens.accept_word("executable");
    if (target != as_.options.target && (!is_executable || names_.family == Family::arm))
        need_target(target, "this format");
    if (names_.family == Family::x86)
        set_mode(is_64 ? Mode::bits64 : Mode::bits32);

    product_.format = is_executable ? Format::executable : Format::object;
    product_.extension = is_executable ? "" : "o";
    if (!is_executable) {
        Number start;
        start.plus = as_.section_at(pass_.section).symbol;
        return output_->org(start);
    }
    Executable::Header header{target, is_dynamic};
    if (!tokens.done() && tokens.keyword() != Keyword::at && tokens.keyword() != Keyword::as)
        header.abi = static_cast<uint8_t>(read_plain(tokens, 1));
    header.base = tokens.accept(Keyword::at) ? read_plain(tokens, is_64_bit(target) ? 8 : 4) : default_base(target);
    header.base.plus = is_dynamic ? image_ : 0;
    output_->org(header.base);
    executable_.emplace(as_, *output_, header, expected_segments_);
}

void Interpreter::require_format(Format format, std::string_view directive) {
    constexpr std::string_view names[] = {"`format binary`", "`format ELF` or `format ELF64`, without `executable`",
                                          "`format ELF executable` or `format ELF64 executable`"};
    // A `format` line with an error in it leaves no executable to add to.
    if (product_.format != format || (format == Format::executable && !executable_))
        fail(pass_.statement->text(), "{} needs {}", directive, names[static_cast<int>(format)]);
}

void Interpreter::segment(Cursor& tokens) {
    require_format(Format::executable, "`segment`");
    if (output_->is_virtual())
        fail(pass_.statement->text(), "a segment cannot start in a virtual block");
    uint32_t type = PT_LOAD, flags = 0;
    while (!tokens.done()) {
        std::string_view name = tokens.take().text();
        const SegmentWord* word = segment_table.find(name);
        if (!word)
            throw Error{name, fmt::format("`{}` is not an attribute of a segment", name), segment_table.suggest(name)};
        if (word->type && type != PT_LOAD)
            fail(name, "a segment can have only one special type");
        type = word->type ? word->type : type;
        flags |= word->flag;
    }
    flush_literals();
    executable_->open_segment(type, flags);
}

// ---- Objects

void Interpreter::section(Cursor& tokens) {
    std::string name = unquoted(tokens.expect(Token::string, "the section's name in quotes"));
    require_format(Format::object, "`section`");
    if (output_->is_virtual())
        fail(pass_.statement->text(), "a section cannot start in a virtual block");
    uint64_t flags = 0, alignment = as_.address_size();
    while (!tokens.done()) {
        if (tokens.accept_word("executable")) {
            flags |= SHF_EXECINSTR;
        } else if (tokens.accept_word("writeable") || tokens.accept_word("writable")) {
            flags |= SHF_WRITE;
        } else if (tokens.accept(Keyword::align)) {
            Wide boundary = read_plain(tokens, 4);
            if (boundary > 0 && std::has_single_bit(static_cast<uint64_t>(boundary)))
                alignment = static_cast<uint64_t>(boundary);
            else
                complain(tokens.at[-1].text(), "the alignment {} is not a power of two", to_text(boundary));
        } else if (!tokens.accept_word("readable")) {
            tokens.fail_expected("`executable`, `writeable` or `align`");
        }
    }
    close_section();
    open_section(name, flags, alignment);
}

// Each `section` starts a new one, even if the name has come before.
void Interpreter::open_section(std::string_view name, uint64_t flags, uint64_t alignment) {
    SectionSpec spec{name, SHT_PROGBITS, SHF_ALLOC | flags};
    ++pass_.sections;
    if (as_.find_section(spec))
        spec.unique = pass_.sections;
    pass_.section = as_.section(spec);
    pass_.section_is_used = pass_.sections > 1;
    Section& section = as_.section_at(pass_.section);
    section.alignment = alignment;
    Number start;
    start.plus = product_.format == Format::object ? section.symbol : 0;
    output_->open_section(pass_.section, start);
}

void Interpreter::close_section() {
    flush_literals();
    as_.section_at(pass_.section).discarded = !pass_.section_is_used && !output_->size();
    output_->close_section();
}

void Interpreter::make_public(Cursor& tokens) {
    require_format(Format::object, "`public`");
    const Token& name = tokens.expect(Token::word, "a name");
    VariableId id = compiler_.variable(name);
    variables_.read(id, name.at);
    SymbolId symbol = tokens.accept(Keyword::as)
                          ? as_.symbol_copying_name(unquoted(tokens.expect(Token::string, "a name in quotes")))
                          : as_.symbol(variables_.name_of(id));
    public_names_.resize(std::max<size_t>(public_names_.size(), id + 1));
    public_names_[id] = symbol;
    pass_.publics.push_back({id, symbol, name.at});
}

// A label that came after its `public` has defined the symbol by now.
void Interpreter::define_public(const Linkage& linkage) {
    const Variable& variable = variables_[linkage.variable];
    if (!variables_.is_definite(linkage.variable))
        return;
    const Number& value = variable.value;
    if (value.term_count || value.minus || value.modifier || (value.plus && !as_[value.plus].is_defined()))
        return complain(linkage.at, "only a number or a place in this file can be public");
    named_label_ = variable.has_label ? linkage.variable : 0;
    Value wanted = to_value(value, linkage.at);
    const Symbol& symbol = as_[linkage.symbol];
    if (!symbol.is_defined() || (symbol.flags & Symbol::stale)) {
        as_.assign(linkage.symbol, wanted, false, linkage.at);
        return;
    }
    Value difference = as_.reduce(as_.combine(Operator::subtract, Value::of(linkage.symbol), wanted, linkage.at));
    if (difference != Value())
        complain(linkage.at, "something else is public as `{}` already", as_[linkage.symbol].name());
}

void Interpreter::make_external(Cursor& tokens) {
    require_format(Format::object, "`extrn`");
    SymbolId symbol = 0;
    if (tokens.kind() == Token::string) {
        symbol = as_.symbol_copying_name(unquoted(tokens.take()));
        tokens.expect(Keyword::as, "`as`");
    }
    const Token& name = tokens.expect(Token::word, "a name");
    VariableId id = compiler_.variable(name);
    bool needs_size = tokens.accept(':');
    uint8_t size = tokens.accept_size();
    if (needs_size && !size)
        tokens.fail_expected("a size such as `dword`");
    Number value;
    value.plus = symbol ? symbol : as_.symbol(variables_.name_of(id));
    variables_.define(id, value, Variable::fixed_label, size, name.at);
    pass_.externals.push_back({id, value.plus, name.at});
    as_[value.plus].flags |= Symbol::binding_given; // It is not a label that is yet to come.
}

void Interpreter::declare_symbols() {
    for (const std::vector<Linkage>* linkages : {&pass_.externals, &pass_.publics}) {
        for (const Linkage& linkage : *linkages) {
            as_.set_binding(linkage.symbol, STB_GLOBAL);
            if (uint8_t size = variables_[linkage.variable].size)
                as_.set_size(linkage.symbol, size, linkage.at);
        }
    }
    // ARM's linker acts on the type, so there only code is a function. The target sees to that.
    for (const Linkage& linkage : pass_.publics) {
        bool is_data = variables_[linkage.variable].size;
        as_[linkage.symbol].type = is_data ? STT_OBJECT : names_.family == Family::x86 ? STT_FUNC : STT_NOTYPE;
    }
}

} // namespace tenon::fasm
