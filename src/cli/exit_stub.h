// Makes a program exit when it runs off the end of its code. Only a whole reading of the source shows where that is,
// and only linking shows whether to call libc. So the source is watched as it is assembled, and then assembled again
// with the stub. That is spared where the stub was guessed rightly, at the end of the only input's last instructions.
#pragma once

#include "emit/statement_log.h"

namespace tenon::cli {

class ExitStub final : public Observer {
public:
    explicit ExitStub(bool may_guess) : may_guess_(may_guess) {}

    /// Call it before `log` is added as an observer, so that the stub counts as no statement's bytes.
    void watch(Assembler& assembler, StatementLog& log);
    /// Puts the stub into the section of this number. False if it is there already, and otherwise the source must be
    /// assembled again.
    bool plan(SectionId section, bool through_libc);

private:
    static constexpr uint64_t at_end = UINT64_MAX;

    /// In statements from the start of the source.
    struct CodeEnd {
        uint64_t after_instruction = 0;
        uint64_t stub_before = at_end;
    };

    void on_pass() override;
    void on_statement(Location) override;
    void on_instruction(const Instruction&) override;
    void on_target_directive(std::string_view name, std::string_view) override;
    void on_data(Value, unsigned) override { on_any_data(); }
    void on_bytes(std::span<const uint8_t>) override { on_any_data(); }
    void on_leb(Value, bool) override { on_any_data(); }
    void on_fill(Value, unsigned, uint64_t) override { on_any_data(); }
    void on_end_of_source() override;
    void on_any_data();
    void guess();
    void emit();

    Assembler* as_ = nullptr;
    StatementLog* log_ = nullptr;
    uint64_t statement_ = 0;
    std::map<SectionId, CodeEnd> ends_;
    bool may_guess_;
    SectionId last_code_ = 0, section_ = 0;
    /// 0 is nowhere.
    uint64_t stub_before_ = 0;
    bool through_libc_ = false;
};

} // namespace tenon::cli
