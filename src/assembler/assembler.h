// The assembler takes statements as calls, from any dialect or from the emitter, and makes one Object.
//
// It works in one of two ways. Normally the source is read once: jumps and padding become items, which `finish` sizes
// by relaxation. With `AssemblerOptions::passes`, every item is sized on the spot from the previous pass's values, so
// addresses and bytes are known as the source goes by, and the source is read again until nothing changes.
#pragma once

#include "assembler/encoder.h"
#include "assembler/observer.h"
#include "assembler/options.h"
#include "assembler/symbol_index.h"
#include "support/diagnostics.h"
#include "support/growth.h"
#include "support/name_map.h"

#include <functional>

namespace tenon {

class LineCache;
class LineTable;
class LiteralPools;
class ShortcutCheck;
class UnwindTable;

class Assembler {
public:
    /// Starts in no section: call `switch_to` first. Throws if the target refuses a machine flag.
    Assembler(AssemblerOptions options, EncoderFactory factory, Diagnostics& diagnostics);
    Assembler(const Assembler&) = delete;
    ~Assembler();

    const AssemblerOptions options;
    Diagnostics& diagnostics;
    /// The dialect sets this before it hands over any text.
    ExpressionReader* reader = nullptr;

    const Encoder& encoder() const { return *encoder_; }
    /// For the calls that may change its settings.
    Encoder& edit_encoder() { return Recorder(*this).edit(*encoder_); }
    EncoderFactory encoder_factory() const { return factory_; }
    unsigned address_size() const { return is_64_bit(object_target_) ? 8 : 4; }
    /// For source that chooses the other word size of its processor: the object is then for that target.
    void set_object_target(Target target) { object_target_ = target; }
    void add_observer(Observer& observer);
    bool is_observed() const { return observed_; }

    // ---- Statements

    /// Comes before each statement. Errors that name no other place are put here.
    void begin_statement(Location location) {
        statement_ = location;
        if (observed_) [[unlikely]]
            notify_statement();
    }
    Location statement() const { return statement_; }
    void report(Error error);
    void warn(Span span, std::string message);

    /// Parses and lays down one instruction, which must fill `text`.
    void instruction(Scanner& text);
    void instruction(const Instruction& instruction) {
        if (observed_) [[unlikely]]
            return observed_instruction(instruction);
        begin_instruction();
        encoder_->encode(instruction);
    }
    /// The same, but text that was seen before may just repeat its bytes.
    void cached_instruction(std::string_view text);
    /// For a dialect that lets whole lines be repeated.
    LineCache& line_cache() { return *line_cache_; }
    /// False if the target has no such directive.
    bool target_directive(std::string_view name, Scanner& operands);
    /// The same, for a dialect that changes the target's mode, as with `.code16`.
    bool target_directive(std::string_view name, std::string_view operands = {});

    /// `size` is 1 to 8. A constant must fit, signed or unsigned.
    void data(Value value, unsigned size, Location location) {
        if (value.is_constant() && fits_either(value.constant, 8 * size) && plain_data_) [[likely]]
            return stream_->bytes.put(value.constant, size);
        general_data(value, size, location);
    }
    /// The exception: GNU source may put `~0x80` in a byte.
    bool fits_as_mask(int64_t value, unsigned size) const {
        return options.preferences.data_takes_masks && value < 0 && fits_unsigned(-uint64_t(value), 8 * size);
    }
    void bytes(std::span<const uint8_t> bytes);
    void bytes(std::string_view text) { bytes({reinterpret_cast<const uint8_t*>(text.data()), text.size()}); }
    void leb(Value value, bool is_signed, Location location);
    /// `count` times the low `size` bytes of `pattern`. This is also how space is reserved.
    void fill(Value count, unsigned size, uint64_t pattern, Location location);
    /// Also raises the section's alignment.
    void align(const Alignment& alignment, Location location);
    /// What is laid down between these two crosses no multiple of `size`, whichever forms its instructions take.
    Position begin_bundle(uint64_t size);
    void end_bundle(Position start);
    /// Observers do not see that padding, but can be told of the directive that causes it.
    void announce_directive(std::string_view name, std::string_view operands) {
        notify(&Observer::on_target_directive, name, operands);
    }
    /// Pads up to an offset, or to a place in this section.
    void org(Value offset, uint8_t fill, Location location);
    /// A relocation that the source spells out, at a label in any section.
    void explicit_relocation(Value place, uint16_t type, Value value, Location location);

    void unwind(const UnwindRule& rule);
    void source_file(const SourceFile& file);
    void source_line(const SourceLine& line);
    /// Adds a symbol that names a source file.
    void file_name(std::string_view name);

    /// Lets a group of statements be taken back if one of them fails. They must stay in one section, and only their
    /// bytes, fixups and items are taken back.
    struct Checkpoint {
        Position position;
        uint32_t fixups, mode_changes, state;
    };
    Checkpoint checkpoint() const {
        return {position(), static_cast<uint32_t>(stream_->fixups.size()), static_cast<uint32_t>(mode_changes_.size()),
                encoder_->state};
    }
    void rewind(const Checkpoint& checkpoint);

    /// If set, gets every unwind rule.
    std::vector<UnwindRule>* unwind_log = nullptr;

    // ---- Sections

    /// Finds the section with this name, group and `unique`, or makes it from `spec`. The text is copied.
    SectionId section(const SectionSpec& spec);
    /// 0 if there is none yet.
    SectionId find_section(const SectionSpec& spec) const;
    /// Puts the current section in a group. Its name alone then no longer finds it.
    void join_group(std::string_view group);
    void switch_to(SectionId section, int32_t subsection = 0);
    SectionId current_section() const { return stream_->section; }
    int32_t current_subsection() const { return stream_->subsection; }
    Section& section_at(SectionId id) { return *sections_[id]; }
    const Section& section_at(SectionId id) const { return *sections_[id]; }
    /// One more than the last SectionId.
    SectionId section_count() const { return sections_.size(); }
    /// 0 unless the symbol is a label.
    SectionId section_of(const Symbol& symbol) const {
        return symbol.kind == SymbolKind::label ? streams_[symbol.position.stream]->section : 0;
    }
    Position position() const {
        return {stream_id_, static_cast<uint32_t>(offset()), static_cast<uint32_t>(stream_->items.size())};
    }

    // ---- Symbols

    /// Finds or makes a symbol. Its name must outlive the assembler, as source text does.
    SymbolId symbol(std::string_view name);
    /// The same, but quicker for a name in source text.
    SymbolId symbol_in_source(std::string_view name) {
        SymbolId id = begins_with(name, ".L") ? numbered_label(name) : 0;
        return id ? id : symbol(name);
    }
    /// The same for source text that starts with `.L`, if it is the name of a label like `.L12`. Otherwise it may be 0.
    SymbolId numbered_label(std::string_view name) {
        SymbolId* slot = symbol_index_.numbered_slot(name);
        return !slot ? 0 : *slot ? *slot : *slot = add_symbol(name, local_label_flags_);
    }
    /// The same, for a name in text that will go away.
    SymbolId symbol_copying_name(std::string_view name);
    /// 0 if the name has not been mentioned.
    SymbolId find_symbol(std::string_view name) const;
    /// A temporary symbol that no name finds. `name` is for messages, and for the object if it has to appear there.
    SymbolId new_symbol(std::string_view name = {});
    /// With passes, `new_symbol` gives each pass the same symbols in the same order. This one is for the caller to
    /// keep.
    SymbolId lasting_symbol(std::string_view name) { return add_symbol(name, Symbol::temporary); }
    /// The reference is good until the next symbol is made.
    Symbol& operator[](SymbolId id) { return symbols_[id]; }
    const Symbol& operator[](SymbolId id) const { return symbols_[id]; }
    /// One more than the last SymbolId.
    SymbolId symbol_count() const { return symbols_.size(); }

    /// Defines a label here. Throws if the symbol is defined already.
    void label(SymbolId id, Span location = {});
    /// The same, by GNU as's rules, where `name` is the symbol's own. A label may be repeated at its place, and may
    /// replace a redefinable value.
    void label_in_source(SymbolId id, std::string_view name);
    /// Gives a symbol a value. If `redefinable`, a later assignment may replace it, while earlier uses keep theirs;
    /// the name then finds a new symbol, which is returned.
    SymbolId assign(SymbolId id, Value value, bool redefinable, Span location = {});
    /// Comes before a definition that may replace a redefinable value. Gives the symbol that the name now finds, which
    /// is undefined if there was such a value. Earlier uses keep that value.
    SymbolId undefine(SymbolId id);
    void common(SymbolId id, uint64_t size, uint64_t alignment, Span location = {});
    void set_binding(SymbolId id, Binding binding);
    void set_size(SymbolId id, Value size, Location location);
    /// The size as it was given, if it was.
    std::optional<Value> size_of(SymbolId id) const;
    /// `.symver`: `versioned_name` is `name@version`, with one to three `@`.
    void symbol_version(SymbolId id, std::string_view versioned_name, Unversioned original, Location location);

    // ---- Expressions

    /// What a symbol stands for in an expression: its value if that is a constant by now, or else itself.
    Value use(SymbolId id) {
        Symbol& symbol = symbols_[id];
        if (options.passes) [[unlikely]]
            return use_in_pass(id);
        if (symbol.kind == SymbolKind::constant && symbol.type != SymbolType::indirect_function)
            return symbol.value;
        symbol.flags |= Symbol::used;
        return Value::of(id);
    }
    /// The current place: a new label, or a constant if the section has an origin.
    Value here();
    /// A new label at the current place, or at an earlier one.
    SymbolId label_here();
    SymbolId label_at(Position position);

    /// Works out what can be known now, and defers the rest. Throws on division by zero.
    Value combine(Operator op, Value left, Value right, Location location);
    /// The same for `to - from`.
    Value difference(SymbolId to, SymbolId from, Location location);
    /// Registers may be added, subtracted, and multiplied or shifted by constants.
    LinearValue combine(Operator op, const LinearValue& left, const LinearValue& right, Location location);
    /// Follows definitions as far as they go by now. After layout, what remains is a label or an undefined symbol,
    /// less a symbol of another section.
    Value reduce(Value value) {
        SymbolKind kind = symbols_[value.plus].kind;
        bool is_final = !value.minus && (kind == SymbolKind::label || kind == SymbolKind::undefined);
        return is_final ? value : reduce_further(value);
    }
    /// The value, which must be a constant by now.
    int64_t constant(Value value, Span location);
    /// Reads an expression that must be a constant by now.
    int64_t read_constant(Scanner& text) { return Recorder(*this).read_constant(text); }
    /// The operation behind a symbol of kind `expression`.
    const Node& node_of(const Symbol& symbol) const { return nodes_[symbol.value]; }

    // ---- For encoders

    /// The current section's fixed bytes.
    ByteBuffer& code() { return stream_->bytes; }
    /// Comes before adding to `code` as many bytes as the source asks for.
    void check_room(uint64_t count, Span location) const {
        if (!has_room(count)) [[unlikely]]
            fail_room(location);
    }
    /// Marks what comes next as an instruction. `instruction` does this; a directive such as `.inst` must.
    void begin_instruction() {
        if (!plain_code_ || section_->mode != encoder_->mode) [[unlikely]]
            prepare_for_instruction();
    }
    /// Marks what comes next as padding that can be executed. It takes no row of the line table.
    void begin_code_padding();
    /// Whether any section has had an instruction.
    bool has_instructions() const { return has_instructions_; }
    /// Marks what comes next as data.
    void begin_data() {
        if (!plain_data_) [[unlikely]]
            prepare_for_data();
    }
    /// Adds a fixup for the field that starts `back` bytes before the current place, so after the bytes are laid down.
    [[gnu::always_inline]] void fixup(uint16_t type, Value value, unsigned back, Location location,
                                      uint16_t flags = 0) {
        uint32_t offset = stream_->bytes.size() - back;
        Fixup& added = push_new(stream_->fixups);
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
        Item& added = push_new(stream_->items);
        added.value = item.value;
        added.location = item.location, added.offset = at, added.kind = item.kind, added.form = item.form;
        added.state = item.state, added.bits = item.bits;
    }
    /// Keeps a distance across this place from being folded to a constant before layout.
    void barrier();
    /// The last instruction in source text that changed `Encoder::state`.
    Location state_changed_at() const { return state_changed_at_; }

    /// The place of `value` in the current subsection's next literal pool. Equal literals share a place.
    /// One of 16 bytes has `high_half` after `value`.
    Value literal(Value value, unsigned size, Location location, uint64_t high_half = 0);
    /// Lays the pool down here. Pools that are left go to the end of their subsections.
    void flush_literals();

    // ---- For `Encoder::resolve`, and after layout

    /// A label's offset in its section.
    uint64_t offset_of(const Symbol& label) const { return offset_of(label.position) + label.value; }
    uint64_t offset_of(Position position) const {
        const Stream& stream = *streams_[position.stream];
        return stream.growth[position.items] + stream.first_offset + position.offset;
    }
    /// Whether the linker may yet shorten the section. Ask before its fixups are resolved.
    bool may_shrink(SectionId id) const {
        return encoder_->leaves_distances_to_linker() && !streams_[sections_[id]->streams.front()]->fixups.empty();
    }
    /// The bytes that a fixup is about, in the current section.
    uint8_t* place_of(const Fixup& fixup) { return stream_->bytes.data() + fixup.offset; }
    /// Whether the symbol is a label that no other definition can replace at link time.
    bool binds_locally(const Symbol& symbol) const {
        bool local = symbol.binding == Binding::local || !options.preferences.globals_can_be_replaced;
        return local && symbol.kind == SymbolKind::label && symbol.type != SymbolType::indirect_function;
    }
    /// The same, and in the current section.
    bool is_local_here(const Symbol& symbol) const {
        return binds_locally(symbol) && section_of(symbol) == current_section();
    }
    /// The usual way: patches the bytes if the result is known, and otherwise calls `relocate`.
    void resolve(const Fixup& fixup);
    /// Puts a final result into the fixup's field, or throws because it does not fit.
    void apply(const Fixup& fixup, int64_t result);
    /// Adds a relocation for `value.plus + value.constant`. A local label becomes its section plus an offset, unless
    /// `keep_symbol` or the table forbids that. On REL targets the addend goes into the field.
    void relocate(const Fixup& fixup, bool keep_symbol = false);
    /// Adds exactly this relocation to the current section, and touches no bytes.
    void add_relocation(uint64_t offset, uint32_t type, SymbolId symbol, int64_t addend);

    // ---- With passes

    /// Calls `pass` until no value that was used ahead of its definition has changed. Each pass starts with empty
    /// sections, a fresh encoder and no current section; only the last one's messages are kept. `pass` catches the
    /// errors of single statements itself. Source that never settles is an error that names a symbol.
    void run_passes(const std::function<void()>& pass);
    /// From 1.
    uint32_t pass_number() const { return pass_number_; }
    /// Asks for another pass, because something that the dialect predicted was wrong. `what` names it.
    void unsettle(std::string_view what, Span location = {});
    /// Whether the symbol is defined, in this pass so far or else in the previous one.
    bool predict_defined(SymbolId id);
    /// The size of the current section so far.
    uint64_t offset() const { return stream_->bytes.size() + stream_->reserved; }
    /// The address of the current section's start, if the source has fixed it.
    const std::optional<uint64_t>& origin() const { return section_->origin; }
    /// Gives the current place this address. From here on, labels in the section are constants.
    void set_origin(uint64_t address);
    /// A section's bytes so far.
    std::span<const uint8_t> contents(SectionId section) const;
    /// Its fields that are still to be filled.
    std::vector<Fixup>& fixups(SectionId section);
    /// Changes bytes that were laid down before.
    void patch(SectionId section, uint64_t offset, std::span<const uint8_t> bytes);
    /// Drops the current section's bytes from `size` on.
    void truncate(uint64_t size);

    // ---- The end

    /// Makes room for what this much source is likely to need.
    void expect_source(size_t size);
    /// Of the arrays that are growing fastest.
    std::array<std::span<const std::byte>, 4> spare_room() const;

    /// Lays out the sections and resolves the fixups. The Object owns its bytes and names, and means nothing if there
    /// were errors. Afterwards symbols and offsets can still be read.
    Object finish();

private:
    friend class Layout;
    friend class LineCache;
    friend class ObjectBuilder;
    friend class Recorder;
    friend class ShortcutCheck;

    /// As many as a Value can name.
    static constexpr size_t most_symbols = (1 << 28) - 1;

    struct SymbolSize {
        Value value;
        Location location;
    };
    struct SymbolVersion {
        SymbolId symbol;
        std::string_view name;
        Unversioned original;
        Location location;
    };
    struct ExplicitRelocation {
        Value place;
        Fixup fixup;
    };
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
        explicit Mute(Assembler& assembler) : as_(assembler), observed_(std::exchange(assembler.observed_, false)) {}
        Mute(const Mute&) = delete;
        ~Mute() {
            if (observed_) [[unlikely]] {
                as_.observed_ = true;
                as_.update_fast_paths();
            }
        }

    private:
        Assembler& as_;
        bool observed_;
    };

    template <typename... Parameters, typename... Arguments>
    void notify(void (Observer::*event)(Parameters...), const Arguments&... arguments) {
        if (observed_) [[unlikely]]
            for (Observer* observer : observers_)
                (observer->*event)(arguments...);
    }
    void notify_statement();
    void observed_instruction(const Instruction& instruction);
    void update_fast_paths();
    void select_stream(StreamId id);
    bool needs_padding_for_instruction() const;
    void prepare_for_instruction();
    void prepare_for_data();
    void change_mode(const CodeMode* mode, Location instruction);
    void general_data(Value value, unsigned size, Location location);
    bool has_room(uint64_t count) const {
        uint64_t limit = has_bytes() ? options.limits.section_size : INT64_MAX;
        return count <= limit && offset() <= limit - count;
    }
    [[noreturn]] void fail_room(Span location) const;
    /// For a loop over items or fixups that is at `at`: fetches the symbols that it will soon need.
    template <typename T>
    void prefetch(const std::vector<T>& all, const T* at) const {
        const T& later = at[std::min<ptrdiff_t>(12, &all.back() - at)];
        __builtin_prefetch(&symbols_[later.value.plus].position);
        __builtin_prefetch(&symbols_[later.value.plus].kind);
    }
    void place_item_now(Value value, Location location, ItemKind kind, uint8_t form, uint16_t state, uint64_t bits);
    uint64_t item_size(Item& item, const Reach& reach);
    void write_item(const Item& item, const Reach& reach);
    void define(SymbolId id, const Symbol& definition, Span location);
    void label_again(SymbolId id, std::string_view name);
    Value defer(Operator op, Value left, Value right, Location location);
    std::optional<int64_t> distance(Symbol& to, Symbol& from);
    std::optional<Value> fold(Operator op, Value left, Value right, Location location);
    std::optional<Value> fold_other(Operator op, Value left, Value right, Location location);
    std::optional<Value> fold_sum(Value left, Value right, bool subtract, Location location, bool reducing = false);
    bool keeps_difference(SymbolId plus) const {
        const Symbol& symbol = symbols_[plus];
        return (symbol.target_flags || symbol.type == SymbolType::indirect_function) &&
               encoder_->keeps_difference(symbol);
    }
    /// Whether a constant's name may yet come to mean something else.
    static bool is_left_to_linker(const Symbol& constant) {
        return constant.binding == Binding::weak || constant.type == SymbolType::indirect_function;
    }
    Value reduce_further(Value value);
    Value reduce_afresh(Value value, uint32_t levels);
    Value reduce_within(Value value, uint32_t levels);
    Value reduce_symbol(SymbolId id, uint32_t levels);
    void reduce_operands_first(SymbolId id);
    Value reduce_fixup(const Fixup& fixup);
    bool becomes_label(const Symbol& symbol, Value value) const {
        return !value.minus && symbols_[value.plus].kind == SymbolKind::label && !(symbol.flags & Symbol::transparent);
    }
    void make_alias(SymbolId id, Value label);
    void settle_symbols();
    SymbolId add_symbol(std::string_view name, uint16_t flags) {
        if (symbols_.size() == symbols_.capacity()) [[unlikely]]
            make_room_for_symbols();
        Symbol& added = push_new(symbols_);
        added.name_text = name.data(), added.name_size = name.size(), added.flags = flags;
        return symbols_.size() - 1;
    }
    void make_room_for_symbols();
    bool places_at_once() const { return options.passes || laid_out_ || section_->origin; }
    bool has_bytes() const { return section_->type != SectionKind::zeros; }
    void lay_fill(uint64_t count, unsigned size, uint64_t pattern, Location location);
    const CodeMode* padding_mode() const;
    void lay_padding(const Alignment& alignment, Location location);
    void flush_all_literals();
    void order_subsections();
    void pad_section_ends();
    void place_explicit_relocations();
    void mark_stack();
    Value use_in_pass(SymbolId id);
    void resolve_in_pass();
    void begin_pass();
    void end_pass();
    void end_source();
    Object lay_out_and_build();
    void resolve_fixups(SectionId section);

    // What every statement touches comes first.
    Stream* stream_ = nullptr;
    Section* section_ = nullptr;
    Location statement_ = nullptr;
    StreamId stream_id_ = 0;
    Recording recording_;
    Keyed<bool> has_origins_{Recorder(*this)};
    Location state_changed_at_ = nullptr;
    /// For symbols whose names start with `.L` or `..`.
    const uint16_t local_label_flags_ =
        options.preferences.has_temporary_names && !options.keep_temporary_symbols ? Symbol::temporary : 0;
    /// Whether data, or an instruction in the section's mode, can be laid down with nothing else to do.
    bool plain_data_ = false;
    bool plain_code_ = false;
    bool observed_ = false;
    bool line_pending_ = false;
    bool has_instructions_ = false;
    Target object_target_ = options.target;
    std::unique_ptr<const Encoder> encoder_;
    std::unique_ptr<LineCache> line_cache_;

    std::vector<Symbol> symbols_;
    SymbolIndex symbol_index_;
    std::vector<Node> nodes_;
    /// The symbols that have been of the kind `expression`.
    std::vector<SymbolId> deferred_;
    /// What each node came to, in the evaluation numbered `stamp`.
    struct Evaluation {
        Value result;
        uint64_t stamp = 0;
    };
    std::vector<Evaluation> evaluations_;
    uint64_t stamp_ = 1;
    std::vector<SymbolSize> sizes_;
    std::vector<SymbolVersion> versions_;
    std::vector<std::string_view> file_names_;

    std::vector<std::unique_ptr<Section>> sections_;
    std::vector<std::unique_ptr<Stream>> streams_;
    HashIndex section_index_;
    /// The streams of the sections that have several.
    std::map<std::pair<SectionId, int32_t>, StreamId> subsections_;
    std::vector<ModeChange> mode_changes_;
    std::vector<ExplicitRelocation> explicit_relocations_;

    std::unique_ptr<LiteralPools> literals_;
    std::unique_ptr<UnwindTable> unwind_;
    std::unique_ptr<LineTable> lines_;

    std::unique_ptr<ShortcutCheck> check_;
    EncoderFactory factory_;
    std::vector<Observer*> observers_;
    Arena names_;
    uint32_t depth_ = 0;
    /// Set while distances across items can be worked out.
    const class Layout* layout_ = nullptr;
    bool source_ended_ = false;
    bool laid_out_ = false;
    /// Set while a value is worked out that cannot wait for later definitions.
    bool must_decide_ = false;

    uint32_t pass_number_ = 0;
    std::optional<Error> unsettled_;
    /// Nameless symbols in the order that a pass made them, so that the next pass finds their old values.
    std::vector<SymbolId> nameless_;
    size_t nameless_used_ = 0;
};

} // namespace tenon

#include "assembler/recorder.h"
