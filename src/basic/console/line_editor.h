// Typing at a terminal, with libedit's editing and history.
#pragma once

#include "basic/language/terminal.h"

#include <histedit.h>

namespace tenon::basic {

class LineEditor {
public:
    explicit LineEditor(EscapeKey& escape);
    LineEditor(const LineEditor&) = delete;
    ~LineEditor();

    /// Starts with `draft` already typed. Empty at Ctrl-D; Ctrl-C raises "Escape".
    std::optional<std::string> read(std::string prompt, const std::string& draft = {});

private:
    static char* current_prompt(EditLine* editor);

    EscapeKey& escape_;
    EditLine* editor_;
    History* history_;
    std::string prompt_;
};

} // namespace tenon::basic
