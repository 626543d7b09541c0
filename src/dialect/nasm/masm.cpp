#include "dialect/nasm/masm.h"

#include "dialect/nasm/lexer.h"

#include <utility>

namespace tenon::nasm {

std::string_view from_masm(std::string_view instruction, Sources& sources) {
    std::string rewritten;
    bool open = false;
    for (Scanner text(instruction); !text.done();) {
        rewritten.append(!rewritten.empty() && is_space(text.at[-1]), ' ');
        if (accept_keyword(text, "ptr")) {
            std::string_view rest = Scanner(text).rest();
            open = rest.substr(0, rest.find(',')).find('[') == rest.npos;
            rewritten.append(open, '[');
        } else if (accept_keyword(text, "flat")) {
            text.accept(':');
        } else if (std::string_view word = text.name(); !word.empty()) {
            rewritten += word;
        } else {
            rewritten.append(*text.at == ',' && std::exchange(open, false), ']') += *text.at;
            ++text.at;
        }
    }
    std::string_view copy = sources.arena.copy(rewritten.append(open, ']'));
    sources.add_expansion(copy, instruction.data());
    return copy;
}

} // namespace tenon::nasm
