// `tenon fasm`: the command line of fasm and fasmarm. The source says what kind of file it makes.
#include "dialect/fasm/fasm.h"

#include "cli/arguments.h"
#include "cli/paths.h"
#include "object/elf_writer.h"
#include "target/targets.h"

#include <algorithm>
#include <getopt.h>

namespace tenon::cli {
namespace {

constexpr std::string_view fasm_usage = R"(usage: tenon fasm [--target T] [options] SOURCE [OUTPUT]

Assembles fasm source for x86, or fasmarm source with --target arm or aarch64.
The source's `format` line says what OUTPUT is; without one it is a flat binary.

  -d NAME=VALUE   define a symbolic constant
  -I FOLDER       look here for `include` and `file`
  -p N            allow at most N passes
  -m N            accepted and ignored: there is no fixed amount of memory
)";

struct FasmRequest {
    std::string source, output;
    SourceOptions options;
};

// Empty if the command line only asked for help.
std::optional<FasmRequest> read_fasm_arguments(Invocation& call) {
    constexpr option long_options[] = {{"help", no_argument, nullptr, 'h'}, {}};
    FasmRequest request;
    for (int letter;
         (letter = getopt_long(call.argc, call.argv, ":d:D:I:p:P:m:M:s:S:h", long_options, nullptr)) != -1;) {
        switch (letter == 'I' ? letter : to_lower(static_cast<char>(letter))) {
        case 'd': request.options.definitions.emplace_back(optarg); break;
        case 'I': request.options.include_folders.emplace_back(optarg); break;
        case 'p': call.limits.set(std::string("passes=") + optarg); break;
        case 'm': break;
        case 'h': return std::nullopt;
        case 's': throw Error{{}, "`-s` is not supported", "`tenon --listing FILE` shows addresses beside the source"};
        default: refuse_option(call, letter);
        }
    }
    int files = call.argc - optind;
    if (files < 1 || files > 2)
        throw Error{{}, "expected a source file, and perhaps an output file", "see `tenon fasm --help`"};
    request.source = call.argv[optind];
    request.output = files == 2 ? call.argv[optind + 1] : "";
    return request;
}

Target fasm_target(const Invocation& call, std::string_view text) {
    if (call.target)
        return *call.target;
    return call.called_as_fasmarm ? Target::arm : fasm::declared_target(text).value_or(Target::x86_64);
}

void write_fasm_product(const FasmRequest& request, const fasm::Product& product, const Object& object,
                        const Sources& sources) {
    std::string path = request.output.empty() ? with_extension(request.source, product.extension) : request.output;
    std::vector<std::string> paths = {path};
    for (const fasm::Output::SideFile& side : product.side_files) {
        std::string side_path = with_extension(path, side.extension);
        if (std::find(paths.begin(), paths.end(), side_path) != paths.end())
            fail({}, "`virtual as` would write {} a second time", side_path);
        paths.push_back(side_path);
    }
    for (const std::string& output : paths)
        check_output_is_no_input(output, sources.paths());

    OutputFile output(path, product.format == fasm::Format::executable);
    if (product.format == fasm::Format::object)
        output.write(ElfImage(object).pieces());
    else
        output.write(std::array{product.image(object)});
    for (size_t i = 0; i < product.side_files.size(); ++i)
        write_file(paths[i + 1], product.side_files[i].bytes);
    output.commit();
}

} // namespace

int fasm_command(Invocation& call) {
    std::optional<FasmRequest> request = read_fasm_arguments(call);
    if (!request) {
        print(fasm_usage);
        return 0;
    }
    Diagnostics& diagnostics = call.diagnostics;
    std::string_view text = diagnostics.sources.load(request->source);
    AssemblerOptions options{fasm_target(call, text)};
    options.limits = call.limits;
    fasm::configure(options);

    // One program serves a whole family, so the source may turn out to be for the other word size.
    for (bool may_retry = true;; may_retry = false) {
        Assembler assembler(options, encoder_factory(options.target), diagnostics);
        fasm::Product product = fasm::assemble_file(assembler, text, request->options, fasm::Format::binary);
        if (product.other_target && may_retry) {
            options.target = *product.other_target;
            diagnostics.rewind({});
            diagnostics.output.clear();
            continue;
        }
        if (diagnostics.has_errors())
            return 1;
        Object object = assembler.finish();
        if (diagnostics.has_errors())
            return 1;
        write_fasm_product(*request, product, object, diagnostics.sources);
        finish(call, 0);
    }
}

} // namespace tenon::cli
