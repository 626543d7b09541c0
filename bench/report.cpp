#include "bench.h"

#include "support/format.h"

#include <algorithm>
#include <cstdio>
#include <regex.h>

namespace tenon::bench {
namespace {

std::string duration(double seconds) {
    return seconds >= 1e-4   ? fmt::format("{:.{}f} ms", seconds * 1e3,
                                         seconds < 1e-3  ? 2
                                           : seconds < 0.1 ? 1
                                                           : 0)
           : seconds >= 1e-6 ? fmt::format("{:.1f} µs", seconds * 1e6)
                             : fmt::format("{:.1f} ns", seconds * 1e9);
}

} // namespace

bool matches(const std::string& pattern, const std::string& text) {
    regex_t compiled;
    if (regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0)
        throw std::runtime_error("this is no regular expression: " + pattern);
    bool is_found = regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
    regfree(&compiled);
    return is_found;
}

bool Bench::wants(const std::string& group, const std::string& name) const {
    return matches(pattern_, group + " " + name);
}

void Bench::add(Figure figure) {
    print(figure);
    figures.push_back(std::move(figure));
}

void print_heading() {
    std::puts("| job | input | peer | peer's time | tenon's | ratio | on one processor | ratio of CPU time | "
              "peak MiB, peer / tenon | also |\n|---|---|---|--:|--:|--:|--:|--:|--:|---|");
}

void print(const Figure& figure) {
    const Cost &ours = figure.ours, &theirs = figure.theirs;
    // A child's peak is at least its parent's, so a small one says nothing.
    constexpr double smallest_peak = 8;
    std::string processor =
        ours.processor_seconds > 0 ? fmt::format("{:.1f}", theirs.processor_seconds / ours.processor_seconds) : "";
    std::string alone = figure.on_one_processor > 0 ? fmt::format("{:.1f}", figure.on_one_processor) : "";
    std::string memory = theirs.peak_mebibytes > smallest_peak
                             ? fmt::format("{:.0f} / {:.0f}", theirs.peak_mebibytes, ours.peak_mebibytes)
                             : "";
    std::puts(fmt::format("| {} | {} | {} | {} | {} | **{:.{}f}** | {} | {} | {} | {} |", figure.group, figure.name,
                          figure.peer, duration(theirs.seconds), duration(ours.seconds), theirs.seconds / ours.seconds,
                          theirs.seconds < 3 * ours.seconds ? 2 : 1, alone, processor, memory, figure.remark)
                  .c_str());
    std::fflush(stdout);
}

std::string chart(const std::vector<Figure>& figures) {
    constexpr int row = 20, left = 400, width = 340;
    double largest = 1;
    for (const Figure& figure : figures)
        largest = std::max(largest, figure.theirs.seconds / figure.ours.seconds);
    size_t height = row * (figures.size() + 2);
    std::string svg = fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="800" height="{0}" font-family="sans-serif" font-size="12">
<rect width="800" height="{0}" fill="white"/>
<text x="{1}" y="18" font-weight="bold">Times as fast as the peer (the line is 1)</text>
)",
        height, left);
    int y = row;
    for (const Figure& figure : figures) {
        double ratio = figure.theirs.seconds / figure.ours.seconds, length = width * ratio / largest;
        y += row;
        append(
            svg,
            R"(<text x="{}" y="{}" text-anchor="end">{}: {}, beside {}</text><rect x="{}" y="{}" width="{:.0f}" height="14" fill="#2a6f97"/>)",
            left - 8, y, figure.group, figure.name, figure.peer, left, y - 11, length);
        append(svg, "<text x=\"{:.0f}\" y=\"{}\">{:.1f}</text>\n", left + std::max(length, width / largest) + 5, y,
               ratio);
    }
    append(svg, "<path d=\"M{:.0f} 26V{}\" stroke=\"#c44\"/>\n</svg>\n", left + width / largest, y + 6);
    return svg;
}

} // namespace tenon::bench
