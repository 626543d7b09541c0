#include "basic/assembly/executable.h"

#include "arch/targets.h"
#include "basic/runner/platform.h"
#include "dialect/dialect.h"
#include "link/link.h"

#include <algorithm>
#include <deque>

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
    options.preferences.use_own_defaults();
    options.preferences.self_contained = true;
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

std::vector<uint8_t> link_segments(Target target, std::vector<Segment> segments, int64_t entry, int64_t page_size,
                                   const Imports& imports) {
    std::stable_sort(segments.begin(), segments.end(),
                     [](const Segment& a, const Segment& b) { return a.address < b.address; });
    LinkOptions options;
    std::string source = imports.empty() ? "" : ".section imports, \"aw\"\n";
    for (const auto& [slot, name] : imports)
        append(source, ".org {}; .dc.a {}\n", slot - imports.begin()->first, name);
    // Even if it is empty, an object brings the target's flags and attributes.
    Object object = assemble_object(target, source);
    std::deque<std::string> names;
    for (const Segment& segment : segments) {
        Object::Section& section = object.sections.emplace_back();
        section.name = names.emplace_back(fmt::format("{}_{:x}", segment.is_code ? "code" : "data", segment.address));
        section.type = segment.zeros ? SectionKind::zeros : SectionKind::bytes;
        section.flags = SectionFlag::allocated | (segment.is_code ? SectionFlag::code : SectionFlag::writable);
        section.bytes = segment.bytes;
        section.size = segment.bytes.size() + segment.zeros;
        options.section_starts.push_back({names.back(), uint64_t(segment.address)});
    }
    options.inputs = {LinkInput::in_memory(object)};
    options.target = target;
    options.is_static = imports.empty();
    if (!imports.empty()) {
        options.inputs.insert(options.inputs.end(),
                              {LinkInput::library(":libc.so.6"), LinkInput::library(":libm.so.6")});
        options.section_starts.push_back({"imports", uint64_t(imports.begin()->first)});
        // The loader finds its tables only if they come first.
        constexpr int64_t pages_for_tables = 8;
        options.base = std::max<int64_t>((segments[0].address & -page_size) - pages_for_tables * page_size, 0);
        options.unresolved_in_libraries = LinkOptions::Report::ignore;
    }
    options.entry = fmt::format("{:#x}", entry);
    options.max_page_size = options.common_page_size = page_size;
    options.threads = 1;
    Diagnostics diagnostics;
    LinkResult result = link(options, diagnostics);
    raise_first_error(diagnostics);
    return std::move(result.bytes);
}

} // namespace tenon::basic
