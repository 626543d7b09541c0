#include "cli/source_unit.h"

#include "cli/listing.h"
#include "dialect/fasm/fasm.h"
#include "dialect/nasm/nasm.h"
#include "emit/printer.h"
#include "object/machine.h"
#include "support/process.h"
#include "target/targets.h"

#include <algorithm>

namespace tenon::cli {
namespace {

// In the order of Target: what a cross compiler would define to name it.
constexpr std::string_view target_macros[][2] = {
    {"__x86_64__", "__LP64__"},   {"__i386__", "__ILP32__"},      {"__aarch64__", "__LP64__"},
    {"__arm__", "__ARM_EABI__"},  {"__riscv", "__riscv_xlen=32"}, {"__riscv", "__riscv_xlen=64"},
    {"__xtensa__", "__XTENSA__"},
};

// The target's own preprocessor knows its macros and headers. Without one, the host's is told the basics.
std::vector<std::string> preprocessor_for(Target target) {
    if (target == host_target)
        return {"cpp"};
    std::string triple(machine_of(target).triple);
    if (file_exists("/usr/bin/" + triple + "-cpp"))
        return {triple + "-cpp"};
    std::vector<std::string> command = {"cpp", "-undef", "-D__ELF__", "-isystem", "/usr/" + triple + "/include"};
    for (std::string_view macro : target_macros[static_cast<size_t>(target)])
        command.push_back("-D" + std::string(macro));
    return command;
}

std::string preprocessed(const std::string& path, const BuildOptions& options) {
    std::vector<std::string> command = preprocessor_for(options.assembler.target);
    command.insert(command.end(), {"-x", "assembler-with-cpp"});
    for (const std::string& folder : options.source.include_folders)
        command.insert(command.end(), {"-I", folder});
    for (const std::string& definition : options.source.definitions)
        command.push_back("-D" + definition);
    command.push_back(path.starts_with('-') || path.starts_with('@') ? "./" + path : path);
    std::string text;
    if (run_program(command, "cpp", &text) != 0)
        fail({}, "the C preprocessor failed on {}", path);
    return text;
}

// Whether NASM source gives its own address.
bool has_origin_line(std::string_view text) {
    for (size_t start = 0; start < text.size();) {
        size_t end = std::min(text.find('\n', start), text.size());
        Scanner line(text.substr(start, end - start));
        line.accept('[');
        if (line.accept_name("org") && line.peek() != ':')
            return true;
        start = end + 1;
    }
    return false;
}

} // namespace

std::optional<Dialect> dialect_of_name(std::string_view path) {
    std::string extension = to_lower(path.substr(std::min(path.rfind('.'), path.size())));
    if (extension == ".s" || extension == ".sx")
        return Dialect::gnu;
    if (extension == ".asm" || extension == ".nasm")
        return Dialect::nasm;
    return extension == ".fasm" ? std::optional(Dialect::fasm) : std::nullopt;
}

std::string_view SourceUnit::load(const BuildOptions& options) {
    Sources& sources = diagnostics->sources;
    if (text)
        return sources.add(path, *text);
    std::string_view loaded = sources.load(path);
    if (dialect == Dialect::gnu && (path.ends_with(".S") || path.ends_with(".sx")))
        return sources.add(path, preprocessed(path, options));
    if (path == "-") // It can only be read once.
        text = loaded;
    return loaded;
}

void SourceUnit::assemble(const BuildOptions& options, bool standalone) {
    diagnostics = std::make_unique<Diagnostics>();
    diagnostics->attempt([&] { run_dialect(options, standalone); });
    files_read = diagnostics->sources.paths();
    for (const std::string& file : diagnostics->sources.marked_files())
        if (path.ends_with(".S") && file != path && file_exists(file))
            files_read.push_back(file);
}

void SourceUnit::run_dialect(const BuildOptions& options, bool standalone) {
    std::string_view source = load(options);
    AssemblerOptions chosen = options.assembler;
    configure_dialect(dialect, chosen);
    bool is_nasm_image = dialect == Dialect::nasm && standalone && options.format != LinkFormat::elf &&
                         chosen.target <= Target::i386 && has_origin_line(source);
    if (is_nasm_image) { // As in `nasm -f bin`, where any `bits` will do.
        chosen.target = Target::x86_64;
        chosen.stack = AssemblerOptions::Stack::unmarked;
        chosen.canonical_order = false;
    }
    Assembler assembler(chosen, encoder_factory(chosen.target), *diagnostics);
    Printer printer(assembler, options.intel_syntax.value_or(false));
    Listing lister(assembler);
    if (options.product == BuildOptions::Product::text)
        assembler.add_observer(printer);
    if (!options.listing_file.empty())
        assembler.add_observer(lister);
    if (exit_stub)
        exit_stub->watch(assembler);

    std::optional<fasm::Product> product;
    nasm::Outcome placement;
    if (dialect == Dialect::fasm) {
        bool flat = standalone && options.format == LinkFormat::binary;
        product =
            fasm::assemble_file(assembler, source, options.source, flat ? fasm::Format::binary : fasm::Format::object);
        if (diagnostics->has_errors())
            return;
    } else if (is_nasm_image) {
        nasm::Settings settings{.format = "bin", .flat = true, .include_folders = options.source.include_folders};
        for (const std::string& definition : options.source.definitions)
            settings.preamble.push_back(nasm::definition_line(definition));
        placement = nasm::assemble(assembler, source, settings);
    } else if (dialect == Dialect::nasm) {
        nasm::assemble(assembler, source, options.source);
    } else { // The preprocessor has had the definitions.
        gnu::assemble(assembler, source,
                      path.ends_with(".S") ? SourceOptions{options.source.include_folders} : options.source);
    }
    object = assembler.finish();
    object.name = path;
    if (diagnostics->has_errors())
        return;
    if (is_nasm_image) {
        nasm::FlatImage flat = nasm::flat_image(assembler, object, placement);
        image = std::move(flat.bytes);
        image_address = flat.origin;
    }
    if (product && product->format != fasm::Format::object) {
        if (!standalone)
            throw Error{{},
                        fmt::format("{} describes a whole file, so it cannot be an object or be linked", path),
                        "use `format ELF` or `format ELF64`, or no `format` line"};
        image.emplace(product->image(object).begin(), product->image(object).end());
        image_is_executable = product->format == fasm::Format::executable;
    }
    if (options.product == BuildOptions::Product::text)
        printed = printer.text(object);
    if (!options.listing_file.empty())
        listing = lister.text(object);
}

} // namespace tenon::cli
