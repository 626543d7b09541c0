#include "support/sources.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace tenon {

std::string_view without_byte_order_mark(std::string_view text, std::string_view path, Location included_at) {
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") ||
        (text.size() >= 4 && !text[1] && !text[3] && text[0] && text[2]))
        throw Error{included_at, fmt::format("{} is in UTF-16", path), "save it as UTF-8"};
    if (text.starts_with("\xef\xbb\xbf"))
        text.remove_prefix(3);
    return text;
}

const InputFile& Sources::open(const std::string& path, Location included_at) {
    require_trust(included_at);
    if (const InputFile* const* known = files_by_path_.find(path))
        return **known;
    try {
        files_.push_back(std::make_unique<InputFile>(path));
    } catch (Error& error) {
        error.span = included_at;
        throw;
    }
    files_by_path_[arena.copy(path)] = files_.back().get();
    paths_.push_back(path);
    return *files_.back();
}

std::string_view Sources::load(const std::string& path, Location included_at) {
    size_t known = files_.size();
    std::string_view text = without_byte_order_mark(open(path, included_at).text(), path, included_at);
    if (text.find('\n') == text.npos && text.find('\r') != text.npos) { // As the classic Mac OS saves it.
        text = arena.copy(text);
        std::replace(const_cast<char*>(text.begin()), const_cast<char*>(text.end()), '\r', '\n');
    } else if (files_.size() == known) { // Each inclusion needs addresses of its own, for messages to tell them apart.
        text = arena.copy(text);
    }
    buffers_.push_back({text, path == "-" ? "{standard input}" : arena.copy(path), nullptr, included_at, 1});
    return text;
}

std::span<const uint8_t> Sources::load_binary(const std::string& path, Location included_at) {
    return open(path, included_at).bytes();
}

std::string_view Sources::add(std::string_view name, std::string_view text, uint32_t first_line) {
    text = arena.copy(text);
    buffers_.push_back({text, arena.copy(name), nullptr, nullptr, first_line});
    return text;
}

void Sources::add_expansion(std::string_view text, Location origin, std::string_view macro, Location call) {
    if (origin)
        buffers_.push_back({text, macro, origin, call, 0});
}

void Sources::set_line(Location line_start, std::string_view file, uint32_t line) {
    markers_[line_start] = {file, line};
}

std::vector<std::string> Sources::marked_files() const {
    std::vector<std::string> files;
    for (const auto& [place, marker] : markers_)
        files.emplace_back(marker.file);
    std::sort(files.begin(), files.end());
    files.erase(std::unique(files.begin(), files.end()), files.end());
    return files;
}

void Sources::require_trust(Span span, std::string_view what) const {
    if (is_untrusted)
        throw FatalError{{span, fmt::format("untrusted text cannot {}", what),
                          "if the text is your own, turn on the setting `trusted`"}};
}

const char* Sources::variable(const std::string& name, Span named_at) const {
    require_trust(named_at, "read the environment");
    return std::getenv(name.c_str());
}

std::optional<std::string> Sources::search(std::string_view name, std::span<const std::string> folders,
                                           Span named_at) const {
    require_trust(named_at);
    if (std::string path(name); file_exists(path))
        return path;
    for (const std::string& folder : name.starts_with('/') ? folders.first(0) : folders)
        if (std::string path = folder + (folder.empty() || folder.ends_with('/') ? "" : "/") + std::string(name);
            file_exists(path))
            return path;
    return std::nullopt;
}

const Sources::Buffer* Sources::buffer_of(Location location) const {
    for (; indexed_ < buffers_.size(); ++indexed_)
        buffers_by_address_[buffers_[indexed_].text.data()] = indexed_;
    auto after = buffers_by_address_.upper_bound(location);
    if (after == buffers_by_address_.begin())
        return nullptr;
    const Buffer& buffer = buffers_[std::prev(after)->second];
    return location <= buffer.text.data() + buffer.text.size() ? &buffer : nullptr;
}

const std::vector<uint32_t>& Sources::line_starts(const Buffer& buffer) const {
    std::vector<uint32_t>& starts = line_starts_[buffer.text.data()];
    if (starts.empty())
        for (size_t at = 0; starts.push_back(at), (at = buffer.text.find('\n', at)) != buffer.text.npos;)
            ++at;
    return starts;
}

uint32_t Sources::lines_before(const Buffer& buffer, Location location) const {
    const std::vector<uint32_t>& starts = line_starts(buffer);
    return std::upper_bound(starts.begin(), starts.end(), location - buffer.text.data()) - starts.begin() - 1;
}

std::string_view Sources::line_text(const Buffer& buffer, uint32_t line) const {
    const std::vector<uint32_t>& starts = line_starts(buffer);
    return buffer.text.substr(starts[line], line + 1 < starts.size() ? starts[line + 1] - starts[line] - 1 : SIZE_MAX);
}

std::optional<SourcePosition> Sources::position(Location location) const {
    const Buffer* buffer = location ? buffer_of(location) : nullptr;
    if (!buffer)
        return std::nullopt;
    uint32_t line = lines_before(*buffer, location);
    SourcePosition position;
    position.text = line_text(*buffer, line);
    position.column = location - position.text.data() + 1;

    // The innermost macro call or include wins, and the line is that of the text which it was all made from.
    for (;;) {
        if (!position.parent && buffer->parent) {
            position.parent = buffer->parent;
            position.macro = buffer->origin ? buffer->name : "";
        }
        const Buffer* source = buffer->origin ? buffer_of(buffer->origin) : nullptr;
        if (!source || source == buffer)
            break;
        line += lines_before(*source, buffer->origin);
        buffer = source;
    }
    position.file = buffer->name;
    position.line = buffer->first_line + line;

    const std::vector<uint32_t>& starts = line_starts(*buffer);
    auto marker = markers_.upper_bound(buffer->text.data() + starts[std::min<size_t>(line, starts.size() - 1)]);
    if (marker != markers_.begin() && (--marker)->first >= buffer->text.data() &&
        (marker->second.line || !marker->second.file.empty())) {
        position.file = marker->second.file.empty() ? buffer->name : marker->second.file;
        position.line = marker->second.line + line - lines_before(*buffer, marker->first);
    }
    return position;
}

std::optional<SourcePosition> Sources::outermost_position(Location location) const {
    std::optional<SourcePosition> found = position(location);
    while (found && !found->macro.empty() && position(found->parent))
        found = position(found->parent);
    return found;
}

} // namespace tenon
