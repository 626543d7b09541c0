#include "cli/exit_stub.h"

namespace tenon::cli {

void ExitStub::watch(Assembler& assembler, StatementLog& log) {
    log_ = &log;
    as_ = &assembler;
    on_pass();
    assembler.add_observer(*this);
}

bool ExitStub::plan(SectionId section, bool through_libc) {
    if (stub_before_ && section == section_ && through_libc == through_libc_)
        return false;
    may_guess_ = false;
    section_ = section;
    stub_before_ = ends_[section].stub_before;
    through_libc_ = through_libc;
    return true;
}

void ExitStub::on_pass() {
    statement_ = last_code_ = 0;
    ends_.clear();
}

void ExitStub::on_statement(Location) {
    if (++statement_ == stub_before_)
        emit();
}

void ExitStub::on_instruction(const Instruction&) { ends_[last_code_ = as_->current_section()] = {statement_ + 1}; }

// Labels before data belong to the data, so the stub goes before them. Code that is spelt as data has no instruction.
void ExitStub::on_any_data() {
    CodeEnd& end = ends_[as_->current_section()];
    if (end.after_instruction && end.stub_before == at_end)
        end.stub_before = end.after_instruction;
}

// Labels before a literal pool belong to the code.
void ExitStub::on_target_directive(std::string_view name, std::string_view) {
    CodeEnd& end = ends_[as_->current_section()];
    if (name.starts_with(".ins"))
        end = {statement_ + 1};
    else if (name == ".ltorg" || name == ".pool")
        end.stub_before = std::min(end.stub_before, statement_);
}

void ExitStub::on_end_of_source() {
    if (may_guess_)
        guess();
    if (statement_ < stub_before_)
        emit();
}

// A call to `exit` would itself bring libc in, so it is guessed only where the C start-up files do that anyway.
void ExitStub::guess() {
    stub_before_ = 0;
    const Section& section = as_->section_at(last_code_);
    if (!(section.flags & SectionFlag::code) || section.origin || ends_[last_code_].stub_before != at_end)
        return;
    const Symbol& main = (*as_)[as_->find_symbol("main")];
    through_libc_ = main.kind == SymbolKind::label && main.binding != Binding::local && !as_->find_symbol("_start");
    section_ = last_code_;
    stub_before_ = at_end;
}

void ExitStub::emit() {
    if (section_ >= as_->section_count())
        return;
    log_->close();
    if (as_->current_section() != section_)
        as_->switch_to(section_);
    SymbolId exit = through_libc_ ? as_->symbol("exit") : 0;
    if (exit && !(*as_)[exit].is_defined())
        as_->set_binding(exit, Binding::global);
    as_->edit_encoder().emit_exit(exit);
}

} // namespace tenon::cli
