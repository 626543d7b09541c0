// Writing a file that may be the only copy of someone's work.
#pragma once

#include <string>
#include <string_view>

namespace tenon::basic {

/// As an editor saves: through symbolic links, with the old file's owner and permissions, and with the new text on the
/// disk before the old goes. If anything fails, the old file stays.
void replace_file(const std::string& path, std::string_view text);

/// False, with `errno` set, if not all could be written.
bool write_fully(int descriptor, std::string_view text);

} // namespace tenon::basic
