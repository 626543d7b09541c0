// Turns preprocessed lines into a Program. A line that makes no sense becomes a statement that reports the error,
// because a condition may keep every pass away from it.
#pragma once

#include "dialect/fasm/compiler.h"

namespace tenon::fasm {

class Parser {
public:
    Parser(Assembler& assembler, Names& names, Compiler& compiler, Program& program)
        : as_(assembler), names_(names), compiler_(compiler), program_(program) {}

    /// Whether the line is in a block that is known to be skipped, and does not end that block.
    bool ignores(Tokens line) { return skipping_ && !ends_skipping(line); }
    /// The tokens must be in one piece of text that has a place in the Sources.
    void line(Tokens line);
    /// Reports blocks that were left open.
    void finish();

private:
    struct Block {
        Keyword kind;
        std::string_view opener;
        /// The statement that starts a loop, or that jumps past the current branch. It may be `nowhere`.
        uint32_t start;
        /// The last of the jumps to the end of an `if`, each of which points to the one before.
        uint32_t exits;
        /// A branch so far is certain to be taken if it is reached.
        bool decided = false;
        bool has_else = false;
    };
    static constexpr uint32_t nowhere = ~uint32_t{0};

    // parser.cpp
    bool ends_skipping(Tokens line);
    void labels(Cursor& tokens);
    void prefixes(Cursor& tokens);
    void statement(Cursor& tokens);
    void directive(Cursor& tokens);
    Statement& add(Statement::Kind kind, Code code = 0);
    void add_with_scope(Statement::Kind kind);
    void add_label(const Token& name, Statement::Kind kind, uint8_t size, Code address = 0);
    void label_directive(Cursor& tokens);
    void load_or_store(Cursor& tokens, Keyword word);

    void open_block(Keyword kind, uint32_t start);
    Block& innermost(Keyword kind);
    void branch(Cursor& tokens);
    void else_branch(Cursor& tokens);
    void end_block(Cursor& tokens);
    void loop(Cursor& tokens, Keyword kind);
    Statement& start_loop(Code turns);
    void end_loop(uint32_t start);
    void times(Cursor& tokens);
    void leave_loop();
    Code code_for(Compiler::Condition condition);
    void land(uint32_t jump);

    // instruction_text.cpp
    void instruction(Cursor& tokens);
    std::optional<std::string> respelling(const Token& token, bool in_brackets);
    void add_instruction(const Token& mnemonic, Tokens operands);

    // data.cpp
    void data(Cursor& tokens, const Name& directive);
    void data_item(Cursor& tokens, const Name& directive);
    void duplicate(Cursor& tokens, const Name& directive, Code count, Location start);
    void constant_bytes(const void* bytes, size_t size);
    void add_item(DataItem::Kind kind, Location start, uint32_t first = 0, uint32_t second = 0);

    Assembler& as_;
    Names& names_;
    Compiler& compiler_;
    Program& program_;
    /// The statement that is being read.
    std::string_view text_;
    std::vector<Block> blocks_;
    /// 0, or 1 and the number of blocks that were opened since skipping began.
    uint32_t skipping_ = 0;
    /// Whether more constant bytes can join the last item.
    bool bytes_open_ = false;
    /// Roughly how long all the statements so far take to run.
    uint32_t work_ = 0;
    uint32_t depth_ = 0;
    std::string string_;
};

} // namespace tenon::fasm
