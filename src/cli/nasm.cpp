// `tenon nasm`: stands in for NASM.
#include "cli/commands.h"
#include "cli/listing.h"
#include "cli/nasm_options.h"
#include "cli/paths.h"
#include "object/elf_writer.h"
#include "object/flat_image.h"
#include "target/targets.h"

#include <algorithm>
#include <elf.h>

namespace tenon::cli {
namespace {

constexpr std::string_view nasm_usage = R"(Usage: tenon nasm [options] FILE

  -f FORMAT           bin (the default), ith, elf32 (or elf), elf64
  -o FILE             the output
  --target T          a processor other than x86, for ELF output
  -I FOLDER           look there for included files
  -D NAME[=VALUE]     define a macro;  -U NAME removes one
  -P FILE             include the file first;  also --before LINE and --pragma TEXT
  -E                  only preprocess
  -M, -MG             only list dependencies;  with -MG, missing files count as generated
  -MD [FILE]          assemble and list dependencies;  also -MF FILE, -MT TARGET, -MQ TARGET, -MP
  -g, -F dwarf        describe the source for debuggers
  -l FILE             write a listing
  -O0, -O1, -Ox       how hard to look for short encodings
  -w+NAME, -w-NAME    turn a warning on or off;  also -WNAME, -Wno-NAME, -Werror[=NAME]
  --prefix TEXT       put text before global names;  also --postfix, --lprefix, --lpostfix
  -s, -Z FILE         send messages to standard output, or to a file
  -@ FILE             read options from a file, one a line
  --limit NAME=N      raise a limit
  -v                  show the version
)";

AssemblerOptions assembler_options_for(const Invocation& call, const NasmOptions& options) {
    Target x86 = options.format == NasmFormat::elf32 ? Target::i386 : Target::x86_64;
    bool other = call.target && !is_x86(*call.target);
    AssemblerOptions chosen{.target = other ? *call.target : x86, .limits = call.limits, .debug_source = options.debug};
    if (other && options.settings.flat)
        throw Error{{},
                    fmt::format("NASM's flat formats are for x86, not {}", target_name(chosen.target)),
                    "use `-f elf32` or `-f elf64`, or `tenon FILE --format bin --base ADDRESS`"};
    if (!options.settings.flat && is_64_bit(chosen.target) != (options.format == NasmFormat::elf64))
        fail({}, "{} needs `-f elf{}`", target_name(chosen.target), is_64_bit(chosen.target) ? 64 : 32);
    chosen.preferences.whole_instruction_set = true;
    nasm::configure(chosen);
    return chosen;
}

class NasmRun {
public:
    NasmRun(Invocation& call, const NasmOptions& options)
        : options_(options), diagnostics_(call.diagnostics), chosen_(assembler_options_for(call, options)),
          assembler_(chosen_, encoder_factory(chosen_.target), diagnostics_) {}

    void run() {
        std::string_view text = diagnostics_.sources.load(options_.input);
        switch (options_.action) {
        case NasmOptions::Action::preprocess: preprocess(text); break;
        case NasmOptions::Action::list_dependencies: find_dependencies(text); break;
        default: assemble(text);
        }
        if (options_.writes_dependencies && !diagnostics_.has_errors())
            write_dependencies();
    }

private:
    const std::string& safe(const std::string& output) const {
        check_output_is_no_input(output, diagnostics_.sources.paths());
        return output;
    }

    void preprocess(std::string_view text) {
        outcome_ = nasm::preprocess(assembler_, text, options_.settings);
        if (!diagnostics_.has_errors())
            write_file(safe(options_.output), outcome_.text);
    }

    // What is included can depend on the values of labels, so the source is assembled. Its errors are for the real run.
    void find_dependencies(std::string_view text) {
        Diagnostics::Mark before = diagnostics_.mark();
        outcome_ = nasm::assemble(assembler_, text, options_.settings);
        diagnostics_.rewind(before);
    }

    void assemble(std::string_view text) {
        Listing listing(assembler_);
        if (!options_.listing.empty())
            assembler_.add_observer(listing);
        outcome_ = nasm::assemble(assembler_, text, options_.settings);
        assembler_.file_name(options_.input);
        Object object = assembler_.finish();
        if (diagnostics_.has_errors())
            return;
        if (options_.settings.flat)
            write_flat(object);
        else
            write_object(object);
        if (!options_.listing.empty())
            write_file(safe(options_.listing), listing.text(object));
    }

    void write_object(const Object& object) {
        std::vector<uint8_t> bytes = ElfImage(object).bytes();
        if (outcome_.os_abi)
            bytes[EI_OSABI] = outcome_.os_abi;
        write_file(safe(options_.output), bytes);
    }

    void write_flat(const Object& object) {
        nasm::FlatImage image = nasm::flat_image(assembler_, object, outcome_);
        if (const std::string& map = outcome_.map_destination; !map.empty())
            write_file(safe(map == "stdout" || map == "stderr" ? "-" : map), image.map);
        if (options_.format == NasmFormat::intel_hex)
            write_file(safe(options_.output), intel_hex(std::array{ImageChunk{image.origin, image.bytes}}));
        else
            write_file(safe(options_.output), image.bytes);
    }

    void write_dependencies() {
        std::vector<std::string> inputs = distinct_paths(diagnostics_.sources.paths(), outcome_.dependencies);
        write_file(safe(options_.dependency_file),
                   dependency_rule(options_.dependency_target, inputs, options_.phony_targets));
    }

    const NasmOptions& options_;
    Diagnostics& diagnostics_;
    AssemblerOptions chosen_;
    Assembler assembler_;
    nasm::Outcome outcome_;
};

} // namespace

int nasm_command(Invocation& call) {
    NasmOptions options = read_nasm_options({call.argv + 1, call.argv + call.argc});
    if (options.action == NasmOptions::Action::show_help || options.action == NasmOptions::Action::show_version) {
        print(options.action == NasmOptions::Action::show_help
                  ? std::string(nasm_usage)
                  : fmt::format("NASM version {} compatible, tenon {}\n", nasm::compatible_version, TENON_VERSION));
        return 0;
    }
    NasmRun run(call, options);
    bool succeeded = call.diagnostics.attempt([&] { run.run(); });
    if (!options.message_file.empty()) {
        std::string messages;
        for (const Diagnostic& diagnostic : call.diagnostics.render())
            messages += diagnostic.text;
        check_output_is_no_input(options.message_file, call.diagnostics.sources.paths());
        write_file(options.message_file, messages);
        call.diagnostics.rewind({});
    }
    finish(call, succeeded ? 0 : 1);
}

} // namespace tenon::cli
