#include "basic/console/line_editor.h"

#include "support/text.h"

namespace tenon::basic {

LineEditor::LineEditor(EscapeKey& escape)
    : escape_(escape), editor_(el_init("tenon", stdin, stdout, stderr)), history_(history_init()) {
    constexpr int remembered_lines = 1000;
    HistEvent event;
    history(history_, &event, H_SETSIZE, remembered_lines);
    history(history_, &event, H_SETUNIQUE, 1);
    el_set(editor_, EL_CLIENTDATA, this);
    el_set(editor_, EL_PROMPT, current_prompt);
    el_set(editor_, EL_EDITOR, "emacs");
    el_set(editor_, EL_HIST, history, history_);
    el_set(editor_, EL_SIGNAL, 1);
    el_set(editor_, EL_BIND, "\033[3~", "ed-delete-next-char", nullptr);
    el_source(editor_, nullptr);
}

LineEditor::~LineEditor() {
    el_end(editor_);
    history_end(history_);
}

char* LineEditor::current_prompt(EditLine* editor) {
    LineEditor* self = nullptr;
    el_get(editor, EL_CLIENTDATA, &self);
    return self->prompt_.data();
}

std::optional<std::string> LineEditor::read(std::string prompt, const std::string& draft) {
    prompt_ = std::move(prompt);
    if (!draft.empty())
        el_push(editor_, draft.c_str());
    int size = 0;
    const char* typed = el_gets(editor_, &size);
    std::fflush(stdout);
    if (!typed) {
        std::puts("");
        std::fflush(stdout);
        escape_.check();
        return std::nullopt;
    }
    std::string line = typed;
    if (line.ends_with('\n'))
        line.pop_back();
    HistEvent event;
    if (!trim(line).empty())
        history(history_, &event, H_ENTER, line.c_str());
    return line;
}

} // namespace tenon::basic
