// Owns all the text that is being assembled, and says where a Location is: in which file and line, and through
// which macros and includes it was reached. Lines are counted only when somebody asks.
#pragma once

#include "support/arena.h"
#include "support/error.h"
#include "support/files.h"
#include "support/name_map.h"
#include "tenon/instruction.h"

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tenon {

struct SourcePosition {
    std::string_view file;
    uint32_t line = 0;
    uint32_t column = 0;
    /// The line as it was assembled, so after any expansion.
    std::string_view text;
    /// The macro that the text came from, if it did.
    std::string_view macro;
    /// The macro's call or the file's include, if there is one.
    Location parent = nullptr;
};

/// Throws if the text is in UTF-16.
std::string_view without_byte_order_mark(std::string_view text, std::string_view path, Location included_at = nullptr);

class Sources {
public:
    /// Reads source text. A byte-order mark is skipped, and UTF-16 is refused. The text is followed by zeros.
    std::string_view load(const std::string& path, Location included_at = nullptr);
    /// Reads a file that is data, not source.
    std::span<const uint8_t> load_binary(const std::string& path, Location included_at);
    /// Copies text that has no file. Its first line gets the number `first_line`.
    std::string_view add(std::string_view name, std::string_view text, uint32_t first_line = 1);

    /// The same for text that stays where it is.
    void declare(std::string_view name, std::string_view text, uint32_t first_line) {
        buffers_.push_back({text, name, nullptr, nullptr, first_line});
    }

    /// Declares `text`, which lives in `arena`, as made from the lines that start at `origin`, line for line.
    /// For a macro, `call` is where it was used. A line that was only rewritten has neither `macro` nor `call`.
    void add_expansion(std::string_view text, Location origin, std::string_view macro = {}, Location call = nullptr);

    /// The line that starts at `line_start` is line `line` of `file`, as a preprocessor's marker says.
    /// `file` is not copied. Line 0 of no file goes back to the text's own lines.
    void set_line(Location line_start, std::string_view file, uint32_t line);

    /// Looks beside the current folder, and then in `folders`.
    std::optional<std::string> search(std::string_view name, std::span<const std::string> folders, Span named_at) const;
    /// The value of an environment variable that the source names, or null.
    const char* variable(const std::string& name, Span named_at) const;
    /// Comes before anything by which source reaches outside itself. Throws if it `is_untrusted`.
    void require_trust(Span span, std::string_view what = "use files") const;

    /// Empty for a place in no known text.
    std::optional<SourcePosition> position(Location location) const;
    /// Like `position`, but for text from a macro it gives the call in the file.
    std::optional<SourcePosition> outermost_position(Location location) const;

    /// Every file that was read, once each. `-` is standard input.
    const std::vector<std::string>& paths() const { return paths_; }

    /// The files that line markers named, once each.
    std::vector<std::string> marked_files() const;

    Arena arena;
    bool is_untrusted = false;

private:
    struct Buffer {
        std::string_view text;
        std::string_view name; ///< Of the file, or with `origin` of the macro.
        Location origin;
        Location parent;
        uint32_t first_line;
    };
    struct LineMarker {
        std::string_view file;
        uint32_t line;
    };

    const InputFile& open(const std::string& path, Location included_at);
    const Buffer* buffer_of(Location location) const;
    const std::vector<uint32_t>& line_starts(const Buffer& buffer) const;
    std::string_view line_text(const Buffer& buffer, uint32_t line) const;
    uint32_t lines_before(const Buffer& buffer, Location location) const;

    std::vector<std::unique_ptr<InputFile>> files_;
    NameMap<const InputFile*> files_by_path_;
    std::vector<std::string> paths_;
    std::map<Location, LineMarker> markers_;
    std::vector<Buffer> buffers_;
    // These are filled when a position is asked for.
    mutable std::map<Location, size_t> buffers_by_address_;
    mutable size_t indexed_ = 0;
    mutable std::map<Location, std::vector<uint32_t>> line_starts_;
};

} // namespace tenon
