#include "link/output/output.h"

#include "link/messages.h"
#include "link/passes.h"
#include "link/site.h"
#include "object/flat_image.h"

#include <algorithm>

namespace tenon::linker {
namespace {

constexpr uint64_t bytes_per_run = 128 << 10;

void write_flat(Link& link) {
    std::vector<OutputSection*> loaded;
    for (OutputSection* output : link.outputs)
        if (output->is_allocated() && output->has_bytes() && output->size)
            loaded.push_back(output);
    std::vector<std::vector<uint8_t>> contents = render(link, loaded);
    std::vector<ImageChunk> chunks;
    for (size_t i = 0; i < loaded.size(); ++i)
        chunks.push_back({loaded[i]->load_address, contents[i], loaded[i]->name});
    std::vector<uint8_t> image =
        image_file(chunks, {.format = link.options.format,
                            .entry = link.result.entry ? std::optional(link.result.entry) : std::nullopt,
                            .family = link.options.uf2_family,
                            .limits = link.options.limits});
    if (is_still_sound(link))
        deliver(link, std::move(image));
}

} // namespace

// A pattern starts afresh in each gap.
void fill_gap(const Link& link, const OutputSection& output, uint64_t begin, uint64_t end, uint8_t* out) {
    for (uint64_t stop; begin < end; out += stop - begin, begin = stop) {
        auto next = std::ranges::upper_bound(output.fills, begin, {}, &OutputSection::Fill::offset);
        auto move = std::ranges::upper_bound(output.moves, begin);
        stop =
            std::min({end, next == output.fills.end() ? end : next->offset, move == output.moves.end() ? end : *move});
        if (next == output.fills.begin() && output.flags & SectionFlag::code && link.traits().fill_code)
            link.traits().fill_code(out, stop - begin);
        else if (next == output.fills.begin())
            std::memset(out, 0, stop - begin);
        else
            for (uint64_t i = 0; i < stop - begin; ++i)
                out[i] = next[-1].pattern[i % next[-1].pattern.size()];
    }
}

void add_runs(std::vector<Run>& runs, const OutputSection& output) {
    std::span<InputSection* const> members = output.members;
    uint64_t begin = 0;
    size_t first = 0;
    for (size_t i = 0; i < members.size(); ++i) {
        uint64_t offset = members[i]->address - output.address;
        if (offset > begin && offset + members[i]->size - begin > bytes_per_run) {
            runs.push_back({&output, members.subspan(first, i - first), begin, offset});
            first = i;
            begin = offset;
        }
    }
    runs.push_back({&output, members.subspan(first), begin, output.size});
}

void write_run(Link& link, const Run& run, uint8_t* out) {
    uint64_t done = run.begin;
    for (const InputSection* member : run.members) {
        uint64_t offset = member->address - run.output->address;
        if (offset != done)
            fill_gap(link, *run.output, done, offset, out + (done - run.begin));
        write_section(link, *member, out + (offset - run.begin));
        done = offset + member->size;
    }
    fill_gap(link, *run.output, done, run.end, out + (done - run.begin));
}

std::vector<std::vector<uint8_t>> render(Link& link, const std::vector<OutputSection*>& outputs) {
    std::vector<std::vector<uint8_t>> contents;
    std::vector<Run> runs;
    std::vector<uint8_t*> starts;
    for (const OutputSection* output : outputs) {
        add_runs(runs, *output);
        starts.resize(runs.size(), contents.emplace_back(output->size).data());
    }
    link.workers.run(runs.size(), [&](size_t i) { write_run(link, runs[i], starts[i] + runs[i].begin); });
    return contents;
}

void check_padding(const Link& link, const std::vector<OutputSection*>& outputs, uint64_t size, std::string_view what) {
    uint64_t limit = link.options.limits.section_size;
    if (size <= limit)
        return;
    for (const OutputSection* output : outputs)
        for (const InputSection* member : output->members)
            size -= output->has_bytes() && (member->contents || !member->bytes().empty()) ? std::min(size, member->size)
                                                                                          : 0;
    if (size > limit)
        exceed_limit({}, fmt::format("the padding in {}", what), "section-size", limit);
}

bool is_still_sound(Link& link) {
    flush_placed_errors(link);
    if (!link.diagnostics.has_errors())
        write_reports(link);
    return !link.diagnostics.has_errors();
}

void deliver(Link& link, std::vector<uint8_t> bytes) {
    if (link.options.output.empty())
        link.result.bytes = std::move(bytes);
    else
        write_file(link.options.output, bytes);
}

void check_padding(const Link& link) {
    for (OutputSection* output : link.outputs)
        if (output->has_bytes())
            check_padding(link, {output}, output->size, fmt::format("`{}`", output->name));
}

void write_output(Link& link) {
    check_padding(link);
    link.result.entry = entry_address(link);
    link.is_flat() ? write_flat(link) : write_elf(link);
}

} // namespace tenon::linker
