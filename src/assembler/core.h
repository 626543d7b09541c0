// The assembler as an encoder sees it: the parts, and the statements that lay down bytes and labels. What drives them
// from source to Object is in assembler.h, which no target includes.
#pragma once

#include "assembler/fixups.h"

namespace tenon {

class LineCache;
class LineTable;
class LiteralPools;
class UnwindTable;

class AssemblerCore : public AssemblerContext,
                      public Passes,
                      public SectionTable,
                      public SymbolTable,
                      public FixupResolver {
public:
    // ---- Instructions

    void instruction(const Instruction& instruction) {
        if (observed_) [[unlikely]]
            return observed_instruction(instruction);
        begin_instruction();
        encoder_->encode(instruction);
    }
    /// Marks what comes next as an instruction. `instruction` does this; a directive such as `.inst` must.
    void begin_instruction() {
        if (!plain_code_ || open_section().mode != encoder_->mode) [[unlikely]]
            prepare_for_instruction();
    }
    /// Marks what comes next as padding that can be executed. It takes no row of the line table.
    void begin_code_padding();
    /// Whether any section has had an instruction.
    bool has_instructions() const { return has_instructions_; }
    /// The last instruction in source text that changed `Encoder::state`.
    Location state_changed_at() const { return state_changed_at_; }
    /// Adds a fixup for the field that starts `back` bytes before the current place, so after the bytes are laid down.
    [[gnu::always_inline]] void fixup(uint16_t type, Value value, unsigned back, Location location,
                                      uint16_t flags = 0) {
        uint32_t offset = stream().bytes.size() - back;
        Fixup& added = push_new(stream().fixups);
        added.value = value;
        added.location = location, added.offset = offset, added.type = type, added.flags = flags;
        if (options.passes) [[unlikely]]
            resolve_in_pass();
    }
    /// Adds an instruction whose size depends on layout. Set `value`, `location`, and the target's own fields.
    [[gnu::always_inline]] void item(const Item& item) {
        if (places_at_once()) [[unlikely]]
            return place_item_now(item.value, item.location, item.kind, item.form, item.state, item.bits);
        uint32_t at = offset();
        Item& added = push_new(stream().items);
        added.value = item.value;
        added.location = item.location, added.offset = at, added.kind = item.kind, added.form = item.form;
        added.state = item.state, added.bits = item.bits;
    }
    void unwind(const UnwindRule& rule);

    // ---- Data

    /// Marks what comes next as data.
    void begin_data() {
        if (!plain_data_) [[unlikely]]
            prepare_for_data();
    }
    /// Comes before adding to `code` as many bytes as the source asks for.
    void check_room(uint64_t count, Span location) {
        if (!has_room(count)) [[unlikely]]
            fail_room(location);
        if (options.limits.sections_share_size) [[unlikely]]
            take_shared_room(count, location);
    }
    /// `size` is 1 to 8. A constant must fit, signed or unsigned.
    void data(Value value, unsigned size, Location location) {
        if (value.is_constant() && fits_either(value.constant, 8 * size) && plain_data_) [[likely]]
            return stream().bytes.put(value.constant, size);
        general_data(value, size, location);
    }
    void bytes(std::span<const uint8_t> bytes);
    void bytes(std::string_view text) { bytes({reinterpret_cast<const uint8_t*>(text.data()), text.size()}); }
    void leb(Value value, bool is_signed, Location location);
    /// `count` times the low `size` bytes of `pattern`. This is also how space is reserved.
    void fill(Value count, unsigned size, uint64_t pattern, Location location);
    /// Also raises the section's alignment.
    void align(const Alignment& alignment, Location location);
    /// Changes bytes that were laid down before.
    void patch(SectionId section, uint64_t offset, std::span<const uint8_t> bytes);

    /// The place of `value` in the current subsection's next literal pool. Equal literals share a place.
    /// One of 16 bytes has `high_half` after `value`.
    Value literal(Value value, unsigned size, Location location, uint64_t high_half = 0);
    /// Lays the pool down here. Pools that are left go to the end of their subsections.
    void flush_literals();

    // ---- Places

    /// Finds the section with this name, group and `unique`, or makes it from `spec`. The text is copied.
    SectionId section(const SectionSpec& spec);
    void switch_to(SectionId section, int32_t subsection = 0);
    /// Whether the linker may yet shorten the section. Ask before its fixups are resolved.
    bool may_shrink(SectionId id) const {
        return encoder_->leaves_distances_to_linker() && !first_stream(id).fixups.empty();
    }
    /// Defines a label here. Throws if the symbol is defined already.
    void label(SymbolId id, Span location = {});
    /// The current place: a new label, or a constant if the section has an origin.
    Value here();
    SymbolId label_here();

    /// Reads an expression that must be a constant by now.
    int64_t read_constant(Scanner& text) { return Recorder(*this).read_constant(text); }

protected:
    friend class Layout;
    friend class LineCache;
    friend class Recorder;

    /// Where a section goes from data to code or back, or from one mode to another.
    struct ModeChange {
        Position position;
        const CodeMode* mode;
        /// Of the instruction that must be aligned here, if there is one.
        Location instruction;
    };
    /// Hides from the observers the calls that are made while it lives.
    class Mute {
    public:
        explicit Mute(AssemblerCore& assembler)
            : as_(assembler), observed_(std::exchange(assembler.observed_, false)) {}
        Mute(const Mute&) = delete;
        ~Mute() {
            if (observed_) [[unlikely]] {
                as_.observed_ = true;
                as_.update_fast_paths();
            }
        }

    private:
        AssemblerCore& as_;
        bool observed_;
    };

    AssemblerCore(AssemblerOptions chosen, Diagnostics& messages);
    ~AssemblerCore();

    void update_fast_paths();
    void select_stream(StreamId id);
    bool places_at_once() const { return options.passes || is_laid_out() || open_section().origin; }
    bool needs_padding_for_instruction() const;
    void lay_padding(const Alignment& alignment, Location location);
    uint64_t item_size(Item& item, const Reach& reach);
    void flush_all_literals();

    Recording recording_;
    Keyed<bool> has_origins_{Recorder(*this)};
    Location state_changed_at_ = nullptr;
    uint64_t shared_room_taken_ = 0;
    bool line_pending_ = false;
    bool has_instructions_ = false;
    std::unique_ptr<LineCache> line_cache_;
    std::unique_ptr<LineTable> lines_;
    std::unique_ptr<UnwindTable> unwind_;
    std::unique_ptr<LiteralPools> literals_;
    std::vector<ModeChange> mode_changes_;
    /// If set, gets every unwind rule.
    std::vector<UnwindRule>* unwind_log = nullptr;

private:
    void observed_instruction(const Instruction& instruction);
    void prepare_for_instruction();
    void prepare_for_data();
    void change_mode(const CodeMode* mode, Location instruction);
    const CodeMode* padding_mode() const;
    void general_data(Value value, unsigned size, Location location);
    bool has_room(uint64_t count) const {
        uint64_t limit = has_bytes() ? options.limits.section_size : INT64_MAX;
        return count <= limit && offset() <= limit - count;
    }
    [[noreturn]] void fail_room(Span location) const;
    void take_shared_room(uint64_t count, Span location);
    void lay_fill(uint64_t count, unsigned size, uint64_t pattern, Location location);
    /// It takes the parts, so that `item` need not build an Item in memory.
    void place_item_now(Value value, Location location, ItemKind kind, uint8_t form, uint16_t state, uint64_t bits);
    void write_item(const Item& item, const Reach& reach);

    /// Whether data, or an instruction in the section's mode, can be laid down with nothing else to do.
    bool plain_data_ = false;
    bool plain_code_ = false;
};

} // namespace tenon

#include "assembler/recorder.h"
