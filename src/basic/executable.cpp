#include "basic/executable.h"

#include "basic/error.h"
#include "dialect/dialect.h"
#include "target/link_targets.h"
#include "target/targets.h"

#include <deque>
#include <elf.h>

namespace tenon::basic {
namespace {

void raise_first_error(const Diagnostics& diagnostics) {
    for (const Diagnostic& report : diagnostics.render())
        if (report.severity == Severity::error)
            fault(Fault::assembly, "Cannot make an executable: {}", report.message);
}

Object assemble_object(Target target, const std::string& source) {
    AssemblerOptions options;
    options.target = target;
    gnu::configure(options);
    options.preferences.whole_instruction_set = options.preferences.self_contained = true;
    options.preferences.linker_relaxation = false;
    options.stack = AssemblerOptions::Stack::not_executable;
    Diagnostics diagnostics;
    Object object;
    diagnostics.attempt([&] {
        Assembler assembler(options, encoder_factory(target), diagnostics);
        gnu::assemble(assembler, diagnostics.sources.add("runner", source), {});
        object = assembler.finish();
    });
    raise_first_error(diagnostics);
    return object;
}

} // namespace

std::vector<uint8_t> assemble_text(Target target, const std::string& source) {
    Object object = assemble_object(target, source);
    for (const Object::Section& section : object.sections)
        if (section.name == ".text")
            return {section.bytes.begin(), section.bytes.end()};
    return {};
}

std::vector<uint8_t> link_segments(Target target, std::span<const Segment> segments, int64_t entry, int64_t page_size) {
    // An empty object brings the target's flags and attributes.
    Object object = assemble_object(target, "");
    LinkOptions options;
    std::deque<std::string> names;
    for (const Segment& segment : segments) {
        Object::Section& section = object.sections.emplace_back();
        section.name = names.emplace_back(fmt::format("{}_{:x}", segment.is_code ? "code" : "data", segment.address));
        section.type = segment.zeros ? SHT_NOBITS : SHT_PROGBITS;
        section.flags = SHF_ALLOC | (segment.is_code ? SHF_EXECINSTR : SHF_WRITE);
        section.bytes = segment.bytes;
        section.size = segment.bytes.size() + segment.zeros;
        options.section_starts.push_back({names.back(), uint64_t(segment.address)});
    }
    options.inputs = {LinkInput::in_memory(object)};
    options.target = target;
    options.is_static = true;
    options.entry = fmt::format("{:#x}", entry);
    options.max_page_size = options.common_page_size = page_size;
    options.threads = 1;
    Diagnostics diagnostics;
    LinkResult result = link(options, diagnostics);
    raise_first_error(diagnostics);
    return std::move(result.bytes);
}

} // namespace tenon::basic
