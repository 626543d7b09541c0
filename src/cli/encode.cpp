// `tenon encode`: the bytes of some instructions.
#include "cli/source_unit.h"

#include "arch/targets.h"

namespace tenon::cli {

int encode_command(Invocation& call) {
    std::optional<BuildOptions> options = read_build_options(call, BuildCommand::encode);
    if (!options)
        return 0;
    SourceUnit unit("<text>", options->dialect.value_or(Dialect::gnu));
    unit.text.emplace();
    unit.is_snippet = true;
    for (const LinkInput& input : options->link.inputs)
        *unit.text += input.name + "\n";
    AssemblerOptions& assembler = options->assembler;
    assembler.target = call.target.value_or(host_target);
    assembler.preferences.linker_relaxation = false;
    assembler.preferences.self_contained = true;
    unit.assemble(*options, false);
    call.diagnostics.absorb(std::move(unit.diagnostics));
    if (call.diagnostics.has_errors())
        return 1;

    std::string text;
    for (const Object::Section& section : unit.object.sections) {
        if (!(section.flags & SectionFlag::allocated))
            continue;
        for (const uint8_t& byte : section.bytes)
            append(text, "{:02x}{}", byte, &byte == &section.bytes.back() ? '\n' : ' ');
        for (const Object::Relocation& relocation : section.relocations)
            append(text, "  at {}: {} {}{:+}\n", relocation.offset,
                   relocation_table(assembler.target)[relocation.type].name,
                   unit.object.symbols[relocation.symbol].name, relocation.addend);
    }
    print(text);
    return 0;
}

} // namespace tenon::cli
