// SAVE in a block, and the console's BUILD.
#include "basic/assembly/executable.h"
#include "basic/language/interpreter.h"
#include "basic/runner/platform.h"
#include "object/flat_image.h"
#include "support/files.h"
#include "support/text.h"

#include <algorithm>

namespace tenon::basic {
namespace {

/// What is to be saved: the bytes from `start` to `used`, and in an executable zeros up to `end`.
struct Extent {
    int64_t start, used, end;
    int64_t entry;
};

std::vector<Segment> segments_of(Memory& memory, const Area& area, Extent extent) {
    auto bytes = [&](int64_t from, int64_t to) { return std::span<const uint8_t>(memory.at(from), to - from); };
    // Code that moves by part of a page no longer has its data in pages of their own.
    if (area.displacement % memory.page_size != 0)
        return {{extent.start + area.displacement, true, bytes(extent.start, extent.used)}};
    std::vector<Segment> segments;
    for (PageRun run : memory.page_runs(extent.start, extent.end)) {
        int64_t from = std::max(run.start, extent.start), to = std::min(run.end, extent.end);
        // A loader clears whole pages, so zeros that are not in the file start on one.
        int64_t filled =
            std::clamp(run.is_code ? extent.used : int64_t(align_up(extent.used, memory.page_size)), from, to);
        if (filled > from)
            segments.push_back({from + area.displacement, run.is_code, bytes(from, filled)});
        if (to > filled && !run.is_code)
            segments.push_back({filled + area.displacement, false, {}, to - filled});
    }
    return segments;
}

std::vector<uint8_t> executable_of(Memory& memory, MachineCode& machine_code, const Area& area, Extent extent) {
    Target target = *area.target;
    std::vector<Segment> segments = segments_of(memory, area, extent);
    int64_t entry = extent.entry + area.displacement + area.is_thumb(extent.entry);
    // Linux starts a program with nowhere to return to. One that has no way to return needs no caller either.
    std::vector<uint8_t> caller;
    if (area.may_return || !area.may_exit || area.has_imports) {
        // The C library's own exit writes out what it still holds.
        std::optional<int64_t> exit_slot =
            area.has_imports ? std::optional(machine_code.slot_for(target, "exit")) : std::nullopt;
        caller = assemble_text(target,
                               caller_source(target, entry, is_windowed(target, memory.at(extent.entry)), exit_slot));
        entry =
            area.has_imports ? runner_map::code : int64_t(align_up(extent.end + area.displacement, memory.page_size));
        segments.push_back({entry, true, caller});
    }
    if (!area.has_imports)
        return link_segments(target, segments, entry, memory.page_size);
    for (const Segment& stubs : machine_code.stub_segments(target))
        segments.push_back(stubs);
    return link_segments(target, segments, entry, memory.page_size, machine_code.imports(target));
}

} // namespace

void Assembly::save(const std::string& path, std::optional<int64_t> start, int64_t length, bool whole) {
    std::string extension = to_lower(std::string_view(path).substr(std::min(path.rfind('.'), path.size())));
    bool is_executable = extension == ".arm" || extension == ".ee" || extension == ".elf";
    if (!is_executable && extension != ".bin" && extension != ".hex")
        throw BasicError{Fault::file, fmt::format("The extension of `{}` names no format", path),
                         "use .arm, .ee or .elf for an executable, and .bin or .hex for the bytes alone"};
    if (start && length <= 0)
        fault(Fault::file, "The length to save must be more than 0, not {}", length);

    Area* area = start ? area_ : &current_area();
    if (start) {
        // Labels are addresses at which the code will run, which after OPT 4 is not where it is.
        if (area && area->holds(wrapping_subtract(*start, area->displacement), length))
            *start -= area->displacement;
        in_.memory.readable(*start, length);
        area = in_.memory.find(*start);
    }
    auto reference = references_.lower_bound(area->start);
    whole |= is_executable || (reference != references_.end() && reference->first < area->end);
    int64_t used = whole ? std::max(area->used, area->used_ahead) : area->used;
    Extent extent = start ? Extent{*start, *start + length, *start + length, *start}
                          : Extent{area->start, used, area->end, area->start};
    if (area->entry && *area->entry >= extent.start && *area->entry < extent.used)
        extent.entry = *area->entry;
    if (extent.used == extent.start || (is_executable && !area->has_code))
        fault(Fault::file, "The area at &{:X} has no {} to save", area->start,
              is_executable ? "instructions" : "bytes");
    Target wanted = extension == ".arm" ? Target::aarch64 : Target::riscv64;
    if (is_executable && extension != ".elf" && area->target != wanted)
        fault(Fault::file, "A {} file is for {}, and this area holds code for {}; .elf suits any target", extension,
              target_name(wanted), target_name(*area->target));
    if (area->has_imports && !is_executable)
        fault(Fault::file, "This code calls the C library by name, which only an executable can do");
    require_filled(*area);

    ImageChunk chunk{uint64_t(extent.start + area->displacement),
                     {in_.memory.at(extent.start), size_t(extent.used - extent.start)}};
    numbering_errors(Fault::file, [&] {
        check_output_is_no_input(path, {&in_.program().file.path, 1});
        if (is_executable)
            write_file(path, executable_of(in_.memory, in_.machine_code, *area, extent), true);
        else if (extension == ".hex")
            write_file(path, intel_hex({&chunk, 1}));
        else
            write_file(path, chunk.bytes);
    });
}

} // namespace tenon::basic
