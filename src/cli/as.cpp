// `tenon as`: GNU as's command line.
#include "cli/arguments.h"
#include "cli/listing.h"
#include "dialect/dialect.h"
#include "object/elf_writer.h"
#include "object/machine.h"
#include "support/heap.h"
#include "target/targets.h"

#include <cstdio>
#include <getopt.h>

namespace tenon::cli {
namespace {

constexpr std::string_view as_usage = R"(Usage: tenon as [--target T] [options] [FILE...]
Assembles GNU source, or standard input, like GNU as.

  -o FILE                      the object to write (a.out)
  -I FOLDER                    search here for .include and .incbin
  --defsym NAME=VALUE          define a symbol
  -g, --gdwarf-N               describe the source in DWARF (N is 2 to 5)
  --debug-prefix-map OLD=NEW   rename folders in debug information
  --compress-debug-sections[=none|zlib|zstd], --nocompress-debug-sections
  --execstack, --noexecstack   mark the stack
  --MD FILE                    write a Makefile rule
  -al[=FILE]                   write a listing
  -L, --keep-locals            keep .L labels
  --alternate                  start with .altmacro
  -W, --no-warn, --warn, --fatal-warnings
  --limit NAME=N               raise a limit
  --no-threads                 do not read ahead in a second thread
  --version, -v, --help

Other options, such as --32, -march= and -mabi=, go to the target.
)";

enum AsOption {
    defsym = 256,
    dwarf2,
    dwarf3,
    dwarf4,
    dwarf5,
    prefix_map,
    compress,
    no_compress,
    executable_stack,
    plain_stack,
    dependencies,
    alternate,
    warn,
    fatal_warnings,
    show_version,
    show_help,
    cpu_name,
    no_threads,
    no_effect,
};

constexpr option as_options[] = {
    {"defsym", required_argument, nullptr, defsym},
    {"gen-debug", no_argument, nullptr, 'g'},
    {"gdwarf2", no_argument, nullptr, dwarf2},
    {"gdwarf-2", no_argument, nullptr, dwarf2},
    {"gdwarf-3", no_argument, nullptr, dwarf3},
    {"gdwarf-4", no_argument, nullptr, dwarf4},
    {"gdwarf-5", no_argument, nullptr, dwarf5},
    {"debug-prefix-map", required_argument, nullptr, prefix_map},
    {"compress-debug-sections", optional_argument, nullptr, compress},
    {"nocompress-debug-sections", no_argument, nullptr, no_compress},
    {"execstack", no_argument, nullptr, executable_stack},
    {"noexecstack", no_argument, nullptr, plain_stack},
    {"MD", required_argument, nullptr, dependencies},
    {"keep-locals", no_argument, nullptr, 'L'},
    {"alternate", no_argument, nullptr, alternate},
    {"no-warn", no_argument, nullptr, 'W'},
    {"warn", no_argument, nullptr, warn},
    {"fatal-warnings", no_argument, nullptr, fatal_warnings},
    {"cpu", required_argument, nullptr, cpu_name},
    {"no-threads", no_argument, nullptr, no_threads},
    {"version", no_argument, nullptr, show_version},
    {"help", no_argument, nullptr, show_help},
    {"traditional-format", no_argument, nullptr, no_effect},
    {"reduce-memory-overheads", no_argument, nullptr, no_effect},
    {"hash-size", required_argument, nullptr, no_effect},
    {"statistics", no_argument, nullptr, no_effect},
    {},
};

struct AsJob {
    AssemblerOptions assembler;
    SourceOptions source;
    std::vector<std::string> inputs;
    std::string output = "a.out", dependency_file, listing_file;
    DebugCompression compression = DebugCompression::none;
    bool alternate_macros = false;
};

DebugCompression compression_named(std::string_view name) {
    if (name == "zlib" || name == "zlib-gabi")
        return DebugCompression::zlib;
    if (name != "zstd" && name != "none")
        fail({}, "debug sections cannot be compressed as `{}`: the choices are zlib, zstd and none", name);
    return name == "zstd" ? DebugCompression::zstd : DebugCompression::none;
}

// One GNU as serves both word sizes of a family.
Target with_word_size(Target target, std::string_view flag) {
    if (target == Target::x86_64 || target == Target::i386)
        return flag == "--32" ? Target::i386 : flag == "--64" ? Target::x86_64 : target;
    if (target == Target::riscv32 || target == Target::riscv64)
        return flag.starts_with("-march=rv32")   ? Target::riscv32
               : flag.starts_with("-march=rv64") ? Target::riscv64
                                                 : target;
    return target;
}

// Build scripts look at the first two words and the last.
std::string version_line(Target target) {
    return fmt::format("GNU assembler compatible (tenon {} for {}) 2.40\n", TENON_VERSION, machine_of(target).triple);
}

// Only these short options are the driver's. Any other word with a dash that is no long option is the target's.
bool is_short_option(std::string_view word) {
    return word.starts_with("-o") || word.starts_with("-I") || word == "-g" || word == "-L" || word == "-W" ||
           word == "-v";
}

// False if there is nothing to assemble.
bool read_as_options(Invocation& call, AsJob& job) {
    AssemblerOptions& options = job.assembler;
    options.target = call.target.value_or(host_target);
    options.limits = call.limits;
    job.source.reads_ahead = true;
    bool verbose = false;
    opterr = 0;
    while (optind < call.argc) {
        std::string_view word = call.argv[optind];
        bool is_option = word.size() > 1 && word[0] == '-' && word != "--";
        if (!is_option || (word[1] != '-' && !is_short_option(word) && word != "-MD" && !word.starts_with("-gdwarf"))) {
            ++optind;
            if (!is_option)
                job.inputs.emplace_back(word == "--" ? "-" : word);
            else if (word.starts_with("-a"))
                job.listing_file = word.find('=') == word.npos ? "-" : word.substr(word.find('=') + 1);
            else if (word != "-w" && word != "-f" && word != "-D" && word != "-J")
                options.machine_flags.emplace_back(word);
            continue;
        }
        int result = (is_short_option(word) ? getopt_long : getopt_long_only)(call.argc, call.argv, "+:o:I:gLWv",
                                                                              as_options, nullptr);
        switch (result) {
        case 'o': job.output = optarg; break;
        case 'I': job.source.include_folders.emplace_back(optarg); break;
        case 'L': options.keep_temporary_symbols = true; break;
        case 'W': call.diagnostics.ignore_warnings = true; break;
        case 'v': verbose = true; break;
        case dwarf2:
        case dwarf3:
        case dwarf4:
        case dwarf5: options.dwarf_version = 2 + result - dwarf2; [[fallthrough]];
        case 'g': options.debug_source = true; break;
        case defsym: job.source.definitions.emplace_back(optarg); break;
        case prefix_map: options.debug_prefix_maps.emplace_back(optarg); break;
        case compress: job.compression = compression_named(optarg ? optarg : "zlib"); break;
        case no_compress: job.compression = DebugCompression::none; break;
        case executable_stack: options.stack = AssemblerOptions::Stack::executable; break;
        case plain_stack: options.stack = AssemblerOptions::Stack::not_executable; break;
        case dependencies: job.dependency_file = optarg; break;
        case alternate: job.alternate_macros = true; break;
        case warn: call.diagnostics.ignore_warnings = call.diagnostics.warnings_are_errors = false; break;
        case fatal_warnings: call.diagnostics.warnings_are_errors = true; break;
        case show_version: print(version_line(options.target)); return false;
        case show_help: print(as_usage); return false;
        case no_threads: job.source.reads_ahead = false; break;
        case no_effect: break;
        case cpu_name: options.machine_flags.push_back(std::string("--cpu=") + optarg); break;
        case '?': options.machine_flags.emplace_back(word); break;
        default: refuse_option(call, result);
        }
    }
    for (const std::string& flag : options.machine_flags)
        options.target = with_word_size(options.target, flag);
    if (verbose)
        std::fputs(version_line(options.target).c_str(), stderr);
    if (job.inputs.empty())
        job.inputs.emplace_back("-");
    return true;
}

} // namespace

int as_command(Invocation& call) {
    AsJob job;
    if (!read_as_options(call, job))
        return 0;
    Sources& sources = call.diagnostics.sources;
    std::vector<std::string_view> texts;
    if (job.alternate_macros)
        texts.push_back(sources.add("<command line>", ".altmacro"));
    for (const std::string& input : job.inputs)
        texts.push_back(sources.load(input));

    if (texts.back().size() > smallest_source_for_huge_heap)
        use_huge_heap();
    gnu::configure(job.assembler);
    Assembler assembler(job.assembler, encoder_factory(job.assembler.target), call.diagnostics);
    Listing listing(assembler);
    if (!job.listing_file.empty())
        assembler.add_observer(listing);
    gnu::assemble(assembler, texts, job.source);
    Object object = assembler.finish();
    if (call.diagnostics.has_errors())
        return 1;

    for (const std::string& output : {job.output, job.dependency_file, job.listing_file})
        if (!output.empty())
            check_output_is_no_input(output, sources.paths());
    if (!job.listing_file.empty())
        write_file(job.listing_file, listing.text(object));
    if (!job.dependency_file.empty())
        write_file(job.dependency_file, dependency_rule(quote_for_make(job.output), sources.paths()));
    write_elf_file(job.output, object, job.compression);
    finish(call, 0);
}

} // namespace tenon::cli
