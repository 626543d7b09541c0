#include "cli/source_unit.h"

#include "cli/listing.h"
#include "cli/paths.h"
#include "cli/preprocess.h"
#include "dialect/fasm/fasm.h"
#include "dialect/nasm/nasm.h"
#include "emit/printer.h"
#include "support/heap.h"
#include "target/targets.h"

#include <algorithm>

namespace tenon::cli {
namespace {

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
    std::string extension = to_lower(extension_of(path));
    if (extension == ".s" || extension == ".sx")
        return Dialect::gnu;
    if (extension == ".asm" || extension == ".nasm")
        return Dialect::nasm;
    return extension == ".fasm" ? std::optional(Dialect::fasm) : std::nullopt;
}

bool SourceUnit::is_preprocessed() const {
    return dialect == Dialect::gnu && (path.ends_with(".S") || path.ends_with(".sx"));
}

std::string_view SourceUnit::load(const BuildOptions& options) {
    Sources& sources = diagnostics->sources;
    if (text)
        return sources.add(path, *text);
    std::string_view loaded = sources.load(path);
    if (is_preprocessed())
        return sources.add(path, preprocessed(path, options.assembler.target, options.source));
    if (path == "-") // It can only be read once.
        text = loaded;
    return loaded;
}

void SourceUnit::assemble(const BuildOptions& options, bool standalone) {
    diagnostics = std::make_unique<Diagnostics>();
    diagnostics->attempt([&] { run_dialect(options, standalone); });
    files_read = diagnostics->sources.paths();
    for (const std::string& file : diagnostics->sources.marked_files())
        if (is_preprocessed() && file != path && file_exists(file))
            files_read.push_back(file);
}

void SourceUnit::run_dialect(const BuildOptions& options, bool standalone) {
    std::string_view source = load(options);
    if (options.source.reads_ahead && source.size() > smallest_source_for_huge_heap)
        use_huge_heap();
    AssemblerOptions chosen = options.assembler;
    configure_dialect(dialect, chosen);
    bool is_nasm_image = dialect == Dialect::nasm && standalone && options.format != LinkFormat::elf &&
                         is_x86(chosen.target) && has_origin_line(source);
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
        if (!product->side_files.empty())
            throw Error{
                {}, fmt::format("{} writes files of its own with `virtual as`", path), "assemble it with `tenon fasm`"};
    } else if (is_nasm_image) {
        nasm::Settings settings = nasm::settings_for(options.source);
        settings.flat = true;
        placement = nasm::assemble(assembler, source, settings);
    } else if (dialect == Dialect::nasm) {
        nasm::assemble(assembler, source, options.source);
    } else { // The preprocessor has had the definitions.
        gnu::assemble(assembler, source,
                      is_preprocessed() ? SourceOptions{options.source.include_folders, {}, options.source.reads_ahead}
                                        : options.source);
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
