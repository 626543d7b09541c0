// All that the linker needs to know about a processor. Each target folder implements it in link.cpp.
#pragma once

#include "link/model.h"
#include "object/relocation.h"

#include <optional>

namespace tenon::linker {

struct Site;

struct TargetTraits {
    const RelocationTable* relocations = nullptr;
    /// The types for which `adapt` is called.
    std::span<const uint32_t> adapted_types;

    uint64_t image_base = 0x10000, max_page_size = 0x1000;
    bool separate_code = false;
    /// Writes no-ops into a gap between sections of code. Without it, the gap holds zeros.
    void (*fill_code)(uint8_t* out, uint64_t size) = nullptr;

    /// The default script's fill for code, where zeros would not be executed as no-ops.
    std::string_view default_code_fill;

    /// The types of the relocations that the loader applies. 0 where the target has none.
    struct {
        uint32_t word, relative, got_entry, jump_slot, copy, ifunc, tls_module, dtp_offset, tp_offset, tls_descriptor;
        uint32_t distance = 0, negated_tp_offset = 0, half_word = 0;
    } dynamic = {};
    /// Whether a program leaves a weak name that nothing defines to the loader only if its code asks the GOT or PLT for
    /// it, and nowhere takes it to be zero.
    bool weak_names_prefer_zero = false;
    /// Whether there is a GOT as soon as an object names it. x86 assemblers do that for any `@GOT` or `@PLT`.
    bool name_makes_got = true;
    /// Whether the addend of a reference to the GOT belongs to what the entry holds, and not to the entry's address.
    bool addend_is_in_entry = false;

    /// Without a header there is no lazy binding, and every call to a library goes through a stub.
    uint8_t plt_header_size = 0, plt_entry_size = 0, stub_size = 0;
    /// If not 0, a stub holds its slot's whole address at this offset, which the loader must relocate.
    uint8_t slot_address_in_stub = 0;
    /// Set if the PLT is marked for the loader: where in an entry its jump is.
    std::optional<uint8_t> marked_plt_jump = {};
    /// If not 0, calls go to entries of this size in `.plt.sec`, and `.plt` only starts the binding.
    uint8_t second_plt_entry_size = 0;
    /// Whether an indirect branch may land on a PLT entry, so that one can stand for a function's address. A stub
    /// always can.
    bool plt_has_landing_pads = true;
    /// The dynamic tags that announce a PLT of a special form.
    std::array<uint32_t, 2> plt_form_tags = {};
    /// Is set in the address of a function that a PLT entry stands for.
    uint8_t table_mode_bit = 0;
    /// The words that are kept for the loader. The first of `.got`, or else of `.got.plt`, holds `_DYNAMIC`.
    uint8_t got_header = 0, got_plt_header = 3;
    /// Whether GNU ld keeps the loader's words in `.got.plt` whenever there is a GOT.
    bool got_brings_got_plt = false;
    /// The first word of `.got.plt`, where that does not hold `_DYNAMIC`.
    int8_t got_plt_mark = 0;
    /// Whether offsets into the GOT count from the start of the output section that has it.
    bool got_starts_with_output = false;
    /// Whether the loader takes ifunc relocations among those of the PLT, where a resolver can already make calls.
    bool ifuncs_with_plt = true;
    /// Whether the loader adds both the addend and the word at the place to a relative relocation.
    bool relative_adds_in_place = false;
    /// Whether a program at a fixed address settles its pointers to undefined weak names, whose addends the loader
    /// drops.
    bool settles_weak_pointers = false;
    /// Whether it is only a warning that a program and a library see two addresses for a protected function.
    bool tolerates_two_addresses = false;
    /// The mapping symbol for code that the linker makes, if the target has them.
    std::string_view code_marker;
    /// Bit 0 of a function's value names its instruction set, and is ORed into an address after the addend is added.
    bool functions_have_mode_bit = false;
    /// A bit of a symbol's `marks` that marks a function which lazy binding would harm, and the dynamic tag that
    /// announces one.
    uint8_t variant_call_bit = 0;
    uint32_t variant_call_tag = 0;

    /// Thread-local data lies below the thread pointer, or else after a control block of this size.
    bool tls_below_pointer = false;
    uint8_t tls_control_block = 0;
    /// Whether a library with initial-exec TLS gets DF_STATIC_TLS.
    bool announces_static_tls = true;
    uint16_t dtp_bias = 0;
    /// Which word of a TLS descriptor holds its argument.
    uint8_t descriptor_argument = 1;

    /// Parts of the default script: patterns and rules that join `.text`, and commands that go before the code, after
    /// the read-only data and at the end.
    std::string_view text_patterns = ".text .text.* .gnu.linkonce.t.*", last_text_rules;
    std::string_view script_before_code, script_after_constants, script_at_end;
    /// The names that the default script defines in every program, used or not, with spaces between.
    std::string_view end_symbols = "__bss_start _edata _end";
    /// GNU ld starts with empty sections of its own code, which decide where a script's orphans go.
    bool has_glue_orphans = false;
    /// Whether code reaches only backwards for addresses, so that a dynamic output has its GOT before the code.
    bool got_before_code = false;

    /// A type of section that gets a segment of its own.
    SectionKind special_section_type = SectionKind::none;
    uint32_t special_segment_type = 0;
    /// The same for the attributes, which are not loaded. Their segment has the number of their section's type.
    SectionKind attributes_with_segment = SectionKind::none;

    /// A `main` that puts the stack back as the process got it, and jumps on through one relocation.
    struct {
        std::span<const uint8_t> code;
        Object::Relocation jump;
    } entry_adapter = {};
};

/// The addresses that a PLT entry is made from.
struct PltEntry {
    uint64_t address, slot;
    uint32_t index;
};

class LinkTarget {
public:
    explicit LinkTarget(Link& link) : link(link) {}
    virtual ~LinkTarget() = default;

    /// Runs once the inputs are known. It refuses those that do not go together, and sets `link.elf_flags`.
    virtual void prepare() {}
    /// Runs once every section has its output section, and may reorder them.
    virtual void arrange_sections() {}
    /// Runs after each layout, and says whether it changed a size. Veneers and relaxation happen here.
    virtual bool adjust_layout(unsigned /*pass*/) { return false; }
    /// Runs once nothing moves any more.
    virtual void finish_layout() {}
    /// While `watches_placing` is set, this runs just before the layout gives a section its address.
    virtual void before_placing(InputSection& /*section*/) {}

    /// Rewrites a relocation that is more than its table's row. It is called to learn what the site needs, and again
    /// to write it, and must decide the same both times.
    virtual void adapt(Site& site) const = 0;

    virtual void write_plt_header(uint8_t* /*out*/, uint64_t /*plt*/, uint64_t /*got_plt*/) const {}
    virtual void write_plt_entry(uint8_t* out, const PltEntry& entry) const { write_stub(out, entry); }
    virtual void write_second_plt_entry(uint8_t* /*out*/, const PltEntry& /*entry*/) const {}
    virtual void write_stub(uint8_t* out, const PltEntry& entry) const = 0;
    /// Runs once the PLT and the stubs have their sizes.
    virtual void add_plt_frames() const {}
    /// What a slot of `.got.plt` holds until the first call.
    virtual uint64_t lazy_address(const PltEntry& /*entry*/, uint64_t plt) const { return plt; }

    /// The value that starts execution at a label.
    virtual uint64_t entry_address(const Symbol& symbol) const { return symbol.address(); }
    virtual bool is_in_import_library(const Symbol& /*symbol*/) const { return true; }
    /// Whether a section that is marked as code holds only constants.
    virtual bool is_literal_pool(const InputSection& /*section*/) const { return false; }

    TargetTraits traits;
    bool watches_placing = false;

protected:
    Link& link;
};

} // namespace tenon::linker
