// `tenon FILE...`: from sources and objects to a program, in one step.
#include "cli/build.h"

#include "cli/paths.h"
#include "link/workers.h"
#include "object/archive.h"
#include "object/elf_reader.h"
#include "object/flat_image.h"
#include "target/link_targets.h"

#include <algorithm>
#include <elf.h>

namespace tenon::cli {
namespace {

using Product = BuildOptions::Product;

bool is_for_linker(const std::string& path) {
    InputFile file(path);
    return identify_elf(file.bytes()) || Archive::is_archive(file.bytes());
}

// The section that holds the symbol, if that is code. With no name, the first global symbol will do.
SectionId code_section_of(const Object& object, std::string_view name) {
    for (const Object::Symbol& symbol : std::span(object.symbols).subspan(name.empty() ? object.first_global : 1))
        if ((name.empty() || symbol.name == name) && symbol.section < object.sections.size() &&
            (object.sections[symbol.section].flags & SHF_EXECINSTR))
            return symbol.section;
    return 0;
}

} // namespace

Build::Build(BuildOptions& options, Diagnostics& diagnostics) : options_(options), diagnostics_(diagnostics) {
    LinkOptions& link = options.link;
    if (std::string extension = to_lower(extension_of(options.output)); !options.format)
        options.format = extension == ".bin"   ? LinkFormat::binary
                         : extension == ".hex" ? LinkFormat::ihex
                                               : LinkFormat::elf;
    link.format = *options.format;
    for (LinkInput& input : link.inputs) {
        input.only_static = link.is_static;
        std::optional<Dialect> dialect =
            input.kind == LinkInput::Kind::path ? dialect_of_name(input.name) : std::nullopt;
        if (input.kind == LinkInput::Kind::path && options.dialect &&
            (dialect || input.name == "-" || !is_for_linker(input.name)))
            dialect = options.dialect;
        if (!dialect)
            continue;
        input.kind = LinkInput::Kind::object;
        input.object = &units_.emplace_back(input.name, *dialect).object;
    }
    standalone_ = link.inputs.size() == 1 && !link.base && link.kind == LinkKind::executable &&
                  options.product == Product::linked;
    choose_target();
}

void Build::choose_target() {
    std::optional<Target>& target = options_.link.target;
    for (const LinkInput& input : options_.link.inputs)
        if (!target && input.kind == LinkInput::Kind::path)
            target = identify_elf(InputFile(input.name).bytes()).value_or(ElfIdentity()).target;
    for (const SourceUnit& unit : units_)
        if (!target && unit.dialect == Dialect::fasm && unit.path != "-")
            target = fasm::declared_target(Sources().load(unit.path));
    options_.assembler.target = target.value_or(host_target);
}

bool Build::assemble_all() {
    const LinkOptions& link = options_.link;
    bool has_script = std::any_of(link.inputs.begin(), link.inputs.end(),
                                  [](const LinkInput& input) { return input.kind == LinkInput::Kind::script; });
    bool is_program = options_.product == Product::linked && link.kind != LinkKind::shared &&
                      link.format == LinkFormat::elf && !has_script;
    linker::Workers workers;
    if (units_.size() > 1)
        workers.start(link.threads, false);
    options_.source.reads_ahead = units_.size() == 1 && link.threads != 1;
    workers.run(units_.size(), [&](size_t i) {
        if (is_program)
            units_[i].exit_stub.emplace(link.inputs.size() == 1 && link.entry.empty());
        units_[i].assemble(options_, standalone_);
    });
    bool failed = std::any_of(units_.begin(), units_.end(),
                              [](const SourceUnit& unit) { return unit.diagnostics->has_errors(); });
    if (is_program && !failed && !units_.empty() && !units_[0].image)
        add_exit_stub();
    for (SourceUnit& unit : units_)
        diagnostics_.absorb(std::move(unit.diagnostics));
    return !diagnostics_.has_errors();
}

// The stub ends the section in which the program starts.
void Build::add_exit_stub() {
    auto add = [&](SourceUnit& unit, SectionId section) {
        if (unit.exit_stub->plan(section, links_with_libc(options_.link)))
            unit.assemble(options_, false);
    };
    for (std::string_view entry :
         {std::string_view(options_.link.entry.empty() ? "_start" : options_.link.entry.c_str()),
          std::string_view("main"), std::string_view()})
        for (SourceUnit& unit : units_)
            if (SectionId section = code_section_of(unit.object, entry))
                return add(unit, section);
    for (SourceUnit& unit : units_)
        for (SectionId section = 1; section < unit.object.sections.size(); ++section)
            if ((unit.object.sections[section].flags & SHF_EXECINSTR) && unit.object.sections[section].size)
                return add(unit, section);
}

std::vector<std::string> Build::inputs_read() const {
    std::vector<std::string> paths;
    for (const SourceUnit& unit : units_)
        paths.insert(paths.end(), unit.files_read.begin(), unit.files_read.end());
    for (const LinkInput& input : options_.link.inputs)
        if (input.kind == LinkInput::Kind::path || input.kind == LinkInput::Kind::script)
            paths.push_back(input.name);
    return paths;
}

std::string Build::default_output(std::string_view input) const {
    constexpr std::string_view of_format[] = {"", ".bin", ".hex"};
    bool is_flat =
        !units_.empty() && units_[0].image && !units_[0].image_is_executable && options_.link.format == LinkFormat::elf;
    std::string_view extension = options_.product == Product::object      ? ".o"
                                 : options_.product == Product::text      ? ".s"
                                 : options_.link.kind == LinkKind::shared ? ".so"
                                 : is_flat                                ? ".bin"
                                           : of_format[static_cast<size_t>(options_.link.format)];
    return with_extension(input == "-" ? "a" : input.substr(input.rfind('/') + 1), extension);
}

LinkResult Build::link_to(const std::string& output) {
    if (units_.empty() || !units_[0].image) {
        options_.link.output = output;
        return link(options_.link, diagnostics_);
    }
    LinkResult result{options_.assembler.target, std::move(*units_[0].image)};
    if (options_.link.format == LinkFormat::ihex && !output.empty())
        write_file(output, intel_hex(std::array{ImageChunk{units_[0].image_address, result.bytes}}));
    else if (!output.empty())
        write_file(output, result.bytes, units_[0].image_is_executable);
    return result;
}

void Build::write_dependencies(const std::string& output, std::span<const std::string> files_read) const {
    if (!options_.writes_dependencies)
        return;
    std::string path = options_.dependency_file.empty() ? with_extension(output, ".d") : options_.dependency_file;
    check_output_is_no_input(path, files_read);
    write_file(path, dependency_rule(quote_for_make(output), files_read));
}

void Build::write_each(std::span<const std::string> files_read) {
    if (units_.size() != options_.link.inputs.size())
        fail({}, "with `-c` or `-S`, every input must be source: .s, .S, .asm, .nasm or .fasm");
    if (units_.size() > 1 && (!options_.output.empty() || !options_.dependency_file.empty()))
        fail({}, "one output was named for {} sources", units_.size());
    NameMap<const SourceUnit*> writers;
    std::deque<std::string> outputs;
    for (const SourceUnit& unit : units_) {
        const std::string& output =
            outputs.emplace_back(options_.output.empty() ? default_output(unit.path) : options_.output);
        check_output_is_no_input(output, files_read);
        if (const SourceUnit* other = std::exchange(writers[output], &unit))
            fail({}, "{} and {} would both be written to {}", other->path, unit.path, output);
    }
    for (auto [name, unit] : writers) {
        std::string output(name);
        write_dependencies(output, unit->files_read);
        if (options_.product == Product::text)
            write_file(output, unit->printed);
        else
            write_elf_file(output, unit->object);
    }
}

void Build::write() {
    if (!assemble_all())
        return;
    std::vector<std::string> files_read = inputs_read();
    for (const std::string& side : {options_.listing_file, options_.link.map_file})
        check_output_is_no_input(side, files_read);
    bool merges = options_.product == Product::object && options_.link.inputs.size() > 1 && !options_.output.empty();
    if (options_.product == Product::linked || merges) {
        std::string output = options_.output;
        for (const LinkInput& input : options_.link.inputs)
            if (output.empty() && input.kind != LinkInput::Kind::script)
                output = default_output(input.name);
        check_output_is_no_input(output, files_read);
        if (merges) {
            options_.link.kind = LinkKind::relocatable;
            options_.link.no_ceremony = options_.link.eh_frame_header = false;
        }
        LinkResult result = link_to(output);
        if (diagnostics_.has_errors())
            return;
        write_dependencies(output, distinct_paths(files_read, result.files_read));
    } else {
        write_each(files_read);
    }
    if (!options_.listing_file.empty()) {
        std::string listing;
        for (const SourceUnit& unit : units_)
            listing += unit.listing;
        write_file(options_.listing_file, listing);
    }
}

LinkResult Build::in_memory() { return assemble_all() ? link_to({}) : LinkResult(); }

int build_command(Invocation& call) {
    std::optional<BuildOptions> options = read_build_options(call);
    if (!options)
        return 0;
    for (const std::string& path : options->program_arguments)
        options->link.inputs.push_back(LinkInput::file(path));
    options->link.skip_teardown = skips_teardown;
    Build build(*options, call.diagnostics);
    build.write();
    finish(call, 0);
}

} // namespace tenon::cli
