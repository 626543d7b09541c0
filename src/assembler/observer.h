#pragma once

#include "assembler/debug_info.h"
#include "assembler/section.h"

namespace tenon {

struct Alignment {
    /// A power of two.
    uint64_t boundary = 1;
    /// Without it, code gets the target's padding, and data gets zeros.
    std::optional<uint32_t> fill = {};
    uint8_t fill_size = 1;
    /// If more padding than this is needed, there is none. 0 is no limit.
    uint32_t max_skip = 0;
};

/// What `.symver` does to the symbol without the version.
enum class Unversioned : uint8_t { kept, local, hidden, removed };

/// Sees each statement just before the assembler carries it out. It does not see the calls that an instruction or a
/// target's directive makes in turn. What is true of a symbol or section as a whole can be read from the assembler.
class Observer {
public:
    /// With passes: what came before does not count.
    virtual void on_pass() {}
    virtual void on_statement(Location /*location*/) {}
    virtual void on_section(SectionId /*section*/, int32_t /*subsection*/) {}
    /// Nameless labels count too.
    virtual void on_label(SymbolId /*symbol*/) {}
    virtual void on_assign(SymbolId /*symbol*/, Value /*value*/) {}
    virtual void on_instruction(const Instruction& /*instruction*/) {}
    virtual void on_target_directive(std::string_view /*name*/, std::string_view /*operands*/) {}
    virtual void on_data(Value /*value*/, unsigned /*size*/) {}
    virtual void on_bytes(std::span<const uint8_t> /*bytes*/) {}
    virtual void on_leb(Value /*value*/, bool /*is_signed*/) {}
    virtual void on_fill(Value /*count*/, unsigned /*size*/, uint64_t /*pattern*/) {}
    virtual void on_align(const Alignment& /*alignment*/) {}
    virtual void on_org(Value /*offset*/, uint8_t /*fill*/) {}
    /// Bytes that were laid down before have changed.
    virtual void on_patch(SectionId /*section*/, uint64_t /*offset*/, std::span<const uint8_t> /*bytes*/) {}
    virtual void on_relocation(Value /*place*/, uint16_t /*type*/, Value /*value*/) {}
    virtual void on_unwind(const UnwindRule& /*rule*/) {}
    virtual void on_source_file(const SourceFile& /*file*/) {}
    virtual void on_source_line(const SourceLine& /*line*/) {}
    virtual void on_file_name(std::string_view /*name*/) {}
    virtual void on_symbol_version(SymbolId /*symbol*/, std::string_view /*versioned_name*/, Unversioned /*original*/) {
    }
    /// The source has ended. Literal pools and layout are next.
    virtual void on_end_of_source() {}

protected:
    ~Observer() = default;
};

} // namespace tenon
