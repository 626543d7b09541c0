#include "link/output/output.h"

#include "link/messages.h"
#include "link/passes.h"
#include "link/site.h"
#include "object/flat_image.h"

#include <algorithm>

namespace tenon::linker {
namespace {

constexpr uint64_t bytes_per_run = 256 << 10;

// A relocation needs its symbol and then that symbol's section, which may be anywhere in memory. Asking for those of
// some hundred relocations at once lets the processor wait for them together. Gives how many sections that was.
size_t fetch_referents(std::span<InputSection* const> sections) {
    constexpr size_t most = 512;
    const Symbol* symbols[most];
    size_t count = 0, taken = 0;
    for (; taken < sections.size() && count < most; ++taken) {
        const InputSection& section = *sections[taken];
        if (taken + 4 < sections.size()) {
            __builtin_prefetch(sections[taken + 4]->relocations().data());
            __builtin_prefetch(sections[taken + 4]->bytes().data());
        }
        std::span<const Object::Relocation> relocations = section.relocations();
        std::span<Symbol* const> of_file = section.file->symbols;
        if (taken && relocations.size() > most - count)
            break;
        for (const Object::Relocation& relocation : relocations.first(std::min(relocations.size(), most)))
            if (relocation.symbol < of_file.size())
                __builtin_prefetch(symbols[count++] = of_file[relocation.symbol]);
    }
    for (const Symbol* symbol : std::span(symbols, count))
        if (symbol->section)
            __builtin_prefetch(&symbol->section->contents);
    return taken;
}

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
    size_t fetched = 0;
    for (InputSection* const& member : run.members) {
        if (size_t index = &member - run.members.data(); index == fetched)
            fetched += fetch_referents(run.members.subspan(index));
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
    link.lap("lay out");
    check_padding(link);
    link.result.entry = entry_address(link);
    link.is_flat() ? write_flat(link) : write_elf(link);
}

} // namespace tenon::linker
