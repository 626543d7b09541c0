// ARM's own unwind tables, which `.fnstart` to `.fnend` describe. Each function gets two words in `.ARM.exidx`. Its
// opcodes go into the second if they fit, and otherwise into `.ARM.extab`.
#pragma once

#include "arch/arm/operands.h"

namespace tenon::arm {

class UnwindTables {
public:
    UnwindTables(AssemblerCore& assembler, const Aliases& aliases) : as_(assembler), aliases_(aliases) {}

    /// False if the directive is not one of these.
    bool directive(std::string_view name, Scanner& operands);
    void on_end_of_source();

private:
    /// The iWMMXt registers of one opcode, and where that is among the function's.
    struct WmmxRun {
        uint32_t registers = 0;
        size_t start = 0, end = 0;
    };
    struct Function {
        Location location = nullptr;
        SymbolId start = 0, personality = 0, table = 0;
        SectionId section = 0;
        int32_t subsection = 0;
        /// Which of the ABI's three compact personality routines it uses.
        std::optional<uint32_t> model;
        bool cannot_unwind = false;
        /// In the order of the prologue. The unwinder runs them from the back.
        std::vector<uint8_t> opcodes;
        /// How far sp has moved since entry, and how much of that has no opcode yet.
        int64_t frame_size = 0, pending = 0;
        Register frame_register = sp;
        int64_t frame_offset = 0;
        bool uses_frame_register = false, just_moved_sp = false;
        WmmxRun wmmx_run;
    };

    void start(Scanner& operands);
    void end(Scanner& operands);
    void cannot_unwind(Scanner& operands);
    void personality(Scanner& operands);
    void personality_index(Scanner& operands);
    void handler_data(Scanner& operands);
    void save(Scanner& operands);
    void vector_save(Scanner& operands);
    void pad(Scanner& operands);
    void move_sp(Scanner& operands);
    void set_fp(Scanner& operands);
    void raw(Scanner& operands);
    void signs_with_sp(Scanner& operands);

    void save_wmmx(const Operand& list);
    void save_core(uint32_t list);
    uint32_t read_doubles(Scanner& operands);
    int64_t read_offset(Scanner& operands);
    void check_no_personality() const;
    void add(std::initializer_list<uint32_t> opcode);
    void flush_pending();
    std::optional<uint32_t> finish_opcodes(bool has_data);
    SectionId enter_table(bool is_index);
    void put_relative(SymbolId symbol);

    AssemblerCore& as_;
    const Aliases& aliases_;
    Function function_;
    /// By index section: the compact models that it already refers to.
    std::vector<uint8_t> models_named_;
};

} // namespace tenon::arm
