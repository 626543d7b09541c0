#include "basic/language/tokens.h"

#include "support/format.h"
#include "support/text.h"

#include <utility>

namespace tenon::basic {
namespace {

/// Keywords whose codes follow one another, each with a blank after it.
struct TokenRun {
    /// With any first byte above the second.
    unsigned first;
    std::string_view keywords;
    std::optional<TokenSet> only = {};
};

// clang-format off
constexpr TokenRun token_runs[] = {
    {0x80, "AND DIV EOR MOD OR ERROR LINE OFF STEP SPC TAB( ELSE THEN "},
    {0x8e, "OPENIN PTR PAGE TIME LOMEM HIMEM ABS ACS ADVAL ASC ASN ATN BGET COS COUNT DEG ERL ERR "},
    {0xa0, "EVAL EXP EXT FALSE FN GET INKEY INSTR( INT LEN LN LOG NOT OPENUP OPENOUT PI "},
    {0xb0, "POINT( POS RAD RND SGN SIN SQR TAN TO TRUE USR VAL VPOS CHR$ GET$ INKEY$ "},
    {0xc0, "LEFT$( MID$( RIGHT$( STR$ STRING$( EOF "},
    {0xc9, "WHEN OF ENDCASE "},
    {0xcd, "ENDIF ENDWHILE PTR "},
    {0xd0, "PAGE TIME LOMEM HIMEM SOUND BPUT CALL CHAIN CLEAR CLOSE CLG CLS DATA DEF DIM DRAW "},
    {0xe0, "END ENDPROC ENVELOPE FOR GOSUB GOTO GCOL IF INPUT LET LOCAL MODE MOVE NEXT ON VDU "},
    {0xf0, "PLOT PRINT PROC READ REM REPEAT REPORT RESTORE RETURN RUN STOP COLOUR TRACE UNTIL WIDTH OSCLI "},

    {0x7f, "OTHERWISE ", TokenSet::acorn},
    {0xcc, "ELSE ", TokenSet::acorn},
    {0xc68e, "SUM BEAT ", TokenSet::acorn},
    {0xc78e, "APPEND AUTO CRUNCH DELETE EDIT HELP LIST LOAD LVAR NEW OLD RENUMBER SAVE TEXTLOAD TEXTSAVE TWIN TWINO INSTALL ", TokenSet::acorn},
    {0xc88e, "CASE CIRCLE FILL ORIGIN POINT RECTANGLE SWAP WHILE WAIT MOUSE QUIT SYS INSTALL LIBRARY TINT ELLIPSE BEATS TEMPO VOICES VOICE STEREO OVERLAY ", TokenSet::acorn},

    {0x01, "CIRCLE ELLIPSE FILL MOUSE ORIGIN QUIT RECTANGLE SWAP SYS TINT WAIT INSTALL ", TokenSet::russell},
    {0x0e, "PRIVATE BY EXIT ", TokenSet::russell},
    {0xc6, "SUM WHILE CASE ", TokenSet::russell},
    {0xcc, "OTHERWISE ", TokenSet::russell},
};
// clang-format on

constexpr char line_number_token = '\x8d';

std::string_view keyword_of(unsigned code, TokenSet set) {
    for (const TokenRun& run : token_runs) {
        if (code < run.first || run.only.value_or(set) != set)
            continue;
        std::string_view rest = run.keywords;
        for (unsigned at = run.first; at < code && !rest.empty(); ++at)
            rest.remove_prefix(rest.find(' ') + 1);
        if (!rest.empty())
            return rest.substr(0, rest.find(' '));
    }
    return {};
}

// The top two bits of each half travel in the first of three bytes.
unsigned decode_line_number(std::string_view bytes) {
    unsigned tops = uint8_t(bytes[0]) ^ 0x54;
    return (bytes[1] & 0x3f) | (tops << 2 & 0xc0) | (bytes[2] & 0x3f) << 8 | (tops << 12 & 0xc000);
}

class Expander {
public:
    explicit Expander(TokenSet set) : set_(set) {}

    std::string expand(std::string_view line) {
        std::string text;
        bool in_string = false, after_word = false;
        while (!line.empty()) {
            if (line[0] == line_number_token && !in_string && line.size() >= 4) {
                text += std::to_string(decode_line_number(line.substr(1)));
                line.remove_prefix(4);
                continue;
            }
            std::string_view keyword = in_string ? "" : take_keyword(line);
            if (keyword.empty()) {
                char c = line[0];
                line.remove_prefix(1);
                text += c == '\0' || c == '\n' || c == '\r' ? ' ' : c;
                in_string ^= c == '"';
                block_depth_ += !in_string && c == '[';
                block_depth_ -= !in_string && c == ']' && block_depth_ > 0;
                after_word = is_word_char(c);
                continue;
            }
            // Blanks keep a keyword apart from a name. In a block, it may be a part of a mnemonic, as in ORR.
            bool in_block = block_depth_ > 0;
            text.append(after_word && !in_block, ' ').append(keyword);
            if ((keyword == "REM" || keyword == "DATA") && !in_block)
                return text.append(line.substr(0, line.find_first_of(std::string_view("\0\n\r", 3))));
            bool joins = keyword == "FN" || keyword == "PROC" || !is_letter(keyword.back()) ||
                         (keyword == "TO" && line.starts_with('P') && !has_for(text));
            after_word = !joins && !(keyword == "ELSE" && set_ == TokenSet::russell);
            if (!joins && !in_block && !line.empty() && is_word_char(line[0]) && !is_digit(line[0]))
                text += ' ';
        }
        return text;
    }

private:
    // TOP is stored as TO and P.
    static bool has_for(std::string_view text) { return text.find("FOR") != text.npos; }

    std::string_view take_keyword(std::string_view& line) const {
        for (size_t size = 1; size <= std::min<size_t>(line.size(), 2); ++size) {
            unsigned code = size == 1 ? uint8_t(line[0]) : uint8_t(line[0]) << 8 | uint8_t(line[1]);
            if (std::string_view keyword = keyword_of(code, set_); !keyword.empty()) {
                line.remove_prefix(size);
                return keyword;
            }
            if (uint8_t(line[0]) < 0x80)
                break;
        }
        return {};
    }

    TokenSet set_;
    size_t block_depth_ = 0;
};

// Acorn's line is CR, the number's high and low bytes, the length and the text, and CR &FF ends the program. Russell's
// is the length, the low and high bytes, the text and CR, and 0 &FF &FF ends it. Either length counts all of those.
std::optional<std::string> listing_in(std::string_view file, TokenSet set) {
    constexpr size_t framing = 4;
    bool is_acorn = set == TokenSet::acorn;
    std::string listing;
    Expander expander(set);
    while (!file.starts_with(is_acorn ? "\r\xff" : std::string_view("\0\xff\xff", 3))) {
        size_t size = file.size() < framing ? 0 : uint8_t(file[is_acorn ? 3 : 0]);
        if (size < framing || size > file.size() || file[is_acorn ? 0 : size - 1] != '\r')
            return std::nullopt;
        // Russell's lines need no numbers.
        if (unsigned number = uint8_t(file[is_acorn ? 1 : 2]) << 8 | uint8_t(file[is_acorn ? 2 : 1]);
            number || is_acorn)
            append(listing, "{} ", number);
        listing += expander.expand(file.substr(is_acorn ? 4 : 3, size - framing)) + '\n';
        file.remove_prefix(size);
    }
    return listing;
}

} // namespace

std::optional<std::string> listing_of_tokenised(std::string_view file) {
    std::optional<std::string> listing = listing_in(file, TokenSet::acorn);
    return listing ? listing : listing_in(file, TokenSet::russell);
}

std::string expand_tokens(std::string_view line, TokenSet set) { return Expander(set).expand(line); }

} // namespace tenon::basic
