// Programs as Acorn's and Russell's interpreters save them, with a byte or two for each keyword.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tenon::basic {

enum class TokenSet : uint8_t { acorn, russell };

/// The listing of a tokenised program. Empty if the file is none, or is damaged.
std::optional<std::string> listing_of_tokenised(std::string_view file);

/// The text of one line's tokens.
std::string expand_tokens(std::string_view line, TokenSet set);

} // namespace tenon::basic
