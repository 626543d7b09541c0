#include "cli/build_options.h"

#include "cli/arguments.h"

#include <cerrno>
#include <cstdlib>
#include <getopt.h>

namespace tenon::cli {
namespace {

constexpr std::string_view build_usage = R"(Usage: tenon [options] FILE...                assemble and link
       tenon run [options] FILE... [-- ARGS]  build and run
       tenon encode [options] 'TEXT'          print the bytes of some instructions
       tenon as | ld | nasm | fasm ...        stand in for that tool
       tenon prefix [--target T]              print a folder for gcc's -B
       tenon basic [FILE]                     run BASIC

Inputs are .s and .S (GNU), .asm and .nasm, .fasm, objects, archives and shared libraries.

  -o FILE                   the output
  --target T                x86_64, i386, aarch64, arm, riscv32, riscv64 or xtensa
  --dialect gnu|nasm|fasm   whatever the extension says
  -c                        make an object
  -S, --syntax att|intel    print GNU source
  --shared, --static, --pie the kind of program
  --format elf|bin|ihex     whatever the output's extension says
  --base ADDRESS            the load address
  -T SCRIPT                 a linker script
  -e SYMBOL                 the entry point
  -l NAME, -L FOLDER        a library, and where to look for them
  -I FOLDER                 where to look for includes
  -D NAME[=VALUE]           define a name
  -g                        describe the source for debuggers
  --debug-prefix-map OLD=NEW  rename a folder in that description
  -MD, -MF FILE             write a Makefile rule
  -s, --gc-sections         leave out symbols, or sections that nothing uses
  --listing FILE            write addresses and bytes beside the source
  --map FILE                write what went where
  -march=..., --cpu NAME    options for the target, as GNU as spells them
  --limit NAME=N            raise a limit: nesting, expansion, repeats, section-size or passes
  --help, --version
)";

enum BuildOption {
    dialect_option = 256,
    syntax_option,
    format_option,
    shared_option,
    static_option,
    pie_option,
    base_option,
    listing_option,
    map_option,
    prefix_map_option,
    md_option,
    mf_option,
    gc_option,
    machine_option,
    help_option,
    version_option,
};

constexpr option build_options[] = {
    {"dialect", required_argument, nullptr, dialect_option},
    {"syntax", required_argument, nullptr, syntax_option},
    {"format", required_argument, nullptr, format_option},
    {"shared", no_argument, nullptr, shared_option},
    {"static", no_argument, nullptr, static_option},
    {"pie", no_argument, nullptr, pie_option},
    {"base", required_argument, nullptr, base_option},
    {"listing", required_argument, nullptr, listing_option},
    {"map", required_argument, nullptr, map_option},
    {"debug-prefix-map", required_argument, nullptr, prefix_map_option},
    {"MD", no_argument, nullptr, md_option},
    {"MF", required_argument, nullptr, mf_option},
    {"gc-sections", no_argument, nullptr, gc_option},
    {"cpu", required_argument, nullptr, machine_option},
    {"longcalls", no_argument, nullptr, machine_option},
    {"text-section-literals", no_argument, nullptr, machine_option},
    {"no-transform", no_argument, nullptr, machine_option},
    {"help", no_argument, nullptr, help_option},
    {"version", no_argument, nullptr, version_option},
    {},
};

// The place of `optarg` among the choices.
template <size_t count>
size_t choice(std::string_view option, const std::string_view (&choices)[count]) {
    std::string all;
    for (size_t i = 0; i < count; ++i) {
        if (choices[i] == optarg)
            return i;
        append(all, "{}{}", i == 0 ? "" : i + 1 == count ? " or " : ", ", choices[i]);
    }
    fail({}, "`--{}` takes {}, not `{}`", option, all, optarg);
}

uint64_t address_argument() {
    char* end = nullptr;
    errno = 0;
    uint64_t address = std::strtoull(
        optarg, &end,
        std::string_view(optarg).starts_with("0x") || std::string_view(optarg).starts_with("0X") ? 16 : 10);
    if (!is_digit(*optarg) || *end || errno)
        fail({}, "`{}` is not an address", optarg);
    return address;
}

// These long options may have one dash, as a C compiler's do. For the rest that would make `-list` ambiguous.
bool has_one_dash(std::string_view word) {
    return word == "-MD" || word == "-MF" || word == "-shared" || word == "-static" || word == "-pie";
}

} // namespace

std::optional<BuildOptions> read_build_options(Invocation& call) {
    BuildOptions options;
    LinkOptions& link = options.link;
    std::vector<std::string>& machine_flags = options.assembler.machine_flags;
    opterr = 0;
    for (int index = 0; optind < call.argc;) {
        auto next = has_one_dash(call.argv[optind]) ? getopt_long_only : getopt_long;
        int result = next(call.argc, call.argv, "-:o:cST:e:l:L:I:D:gsm:f:h", build_options, &index);
        switch (result) {
        case -1:
            options.program_arguments.assign(call.argv + std::exchange(optind, call.argc), call.argv + call.argc);
            break;
        case 1: link.inputs.push_back(LinkInput::file(optarg)); break;
        case 'l': link.inputs.push_back(LinkInput::library(optarg)); break;
        case 'T': link.inputs.push_back(LinkInput::script(optarg)); break;
        case 'o': options.output = optarg; break;
        case 'c': options.product = std::max(options.product, BuildOptions::Product::object); break;
        case 'S': options.product = BuildOptions::Product::text; break;
        case 'e': link.entry = optarg; break;
        case 'L': link.library_folders.emplace_back(optarg); break;
        case 'I': options.source.include_folders.emplace_back(optarg); break;
        case 'D': options.source.definitions.emplace_back(optarg); break;
        case 'g': options.assembler.debug_source = true; break;
        case 's': link.strip = LinkOptions::Strip::all; break;
        case 'm':
        case 'f': machine_flags.push_back(fmt::format("-{}{}", char(result), optarg)); break;
        case machine_option:
            machine_flags.push_back(
                fmt::format("--{}{}{}", build_options[index].name, optarg ? "=" : "", optarg ? optarg : ""));
            break;
        case dialect_option: options.dialect = static_cast<Dialect>(choice("dialect", {"gnu", "nasm", "fasm"})); break;
        case syntax_option: options.intel_syntax = choice("syntax", {"att", "intel"}) == 1; break;
        case format_option: options.format = static_cast<LinkFormat>(choice("format", {"elf", "bin", "ihex"})); break;
        case shared_option: link.kind = LinkKind::shared; break;
        case pie_option: link.kind = link.kind == LinkKind::shared ? link.kind : LinkKind::pie; break;
        case static_option: link.is_static = true; break;
        case base_option: link.base = address_argument(); break;
        case listing_option: options.listing_file = optarg; break;
        case map_option: link.map_file = optarg; break;
        case prefix_map_option: options.assembler.debug_prefix_maps.emplace_back(optarg); break;
        case mf_option: options.dependency_file = optarg; [[fallthrough]];
        case md_option: options.writes_dependencies = true; break;
        case gc_option: link.gc_sections = true; break;
        case 'h':
        case help_option: print(build_usage); return std::nullopt;
        case version_option: print("tenon " TENON_VERSION "\n"); return std::nullopt;
        default: refuse_option(call, result);
        }
    }
    if (link.inputs.empty())
        throw Error{{}, "there is no input", "`tenon --help` lists the commands and options"};

    AssemblerOptions& assembler = options.assembler;
    link.limits = assembler.limits = call.limits;
    link.target = call.target;
    link.no_ceremony = link.eh_frame_header = true;
    return options;
}

} // namespace tenon::cli
