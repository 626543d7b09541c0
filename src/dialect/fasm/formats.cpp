// `format`, `segment`, and the start and end of the output.
#include "dialect/fasm/interpreter.h"

#include "object/elf/format.h"
#include "support/name_table.h"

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

constexpr uint64_t flat_flags = SectionFlag::writable | SectionFlag::code;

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
    return extension.empty() ? "" : "." + extension;
}

void Interpreter::begin_output() {
    product_ = {default_format_, default_format_ == Format::object ? ".o" : ".bin"};
    executable_.reset();
    output_.emplace(as_, image_);
    pass_.mode = is_64_bit(as_.options.target) ? Mode::bits64 : Mode::bits32;
    open_section(".flat", flat_flags, as_.address_size());
    product_.image_section = pass_.section;
    if (names_.family == Family::arm)
        announce_classes();
    if (default_format_ == Format::binary && names_.family == Family::x86)
        set_mode(Mode::bits16);
}

void Interpreter::end_output() {
    while (output_->is_virtual())
        output_->close_virtual();
    product_.side_files = output_->side_files();
    if (product_.format == Format::object)
        return end_object();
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
        product_.extension = ".bin";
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
    product_.extension = is_executable ? "" : ".o";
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

} // namespace tenon::fasm
