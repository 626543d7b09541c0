// Remembers what lines did, by their text, and does it again. A compiler repeats most of its lines, and comparing one
// is many times cheaper than parsing and encoding it.
//
// Nothing here knows any syntax. A new line takes the general path, and is remembered only if all that it read and did
// went through the Recorder (see recording.h) and comes to one of these: it added bytes; it added bytes and one fixup
// or item, for at most one symbol; it gave one unwind rule; or it aligned. A line is known without its comment, and
// one that ends in a numbered label by the text before the label, so that `jne .L7` is repeated from `jne .L5`.
#pragma once

#include "assembler/core.h"
#include "support/vectors.h"

#include <variant>

namespace tenon {

class LineCache {
public:
    static constexpr size_t longest_key = 47;

    /// Text, padded with zeros.
    struct Key {
        WordVector parts[3];

        Key() = default;
        /// `mark` goes in the last byte, and keeps apart the keys of different kinds of text.
        Key(const char* text, size_t size, uint8_t mark = 0) {
            const uint8_t* mask = mask_of_first(size);
            parts[0] = load<WordVector>(text) & load<WordVector>(mask);
            parts[1] = load<WordVector>(text + 16) & load<WordVector>(mask + 16);
            parts[2] =
                (load<WordVector>(text + 32) & load<WordVector>(mask + 32)) | WordVector{0, uint64_t{mark} << 56};
        }
        bool operator==(const Key& other) const {
            WordVector difference =
                (parts[0] ^ other.parts[0]) | (parts[1] ^ other.parts[1]) | (parts[2] ^ other.parts[2]);
            return bits_of(ByteVector(difference) == 0) == 0xffff;
        }
        /// Few lines differ only in their last part.
        uint16_t hash() const {
            WordVector folded = parts[0] + parts[1] + (parts[1] << 5);
            return (folded[0] * 0x9e3779b97f4a7c15 + folded[1] * 0xd1b54a32d192ed03) >> 48;
        }
    };

    /// What has been measured of a line, or of other text. Whoever has it knows where the text starts.
    struct Line {
        /// What the key is.
        enum Mark : uint8_t {
            whole = 0,
            /// It stops after a `.L`.
            before_label = 64,
            /// All of a statement that is less than a line.
            statement = 128,
            /// Nothing that could be remembered.
            unknown = 192,
            /// Lines that another assembler's cache has joined. `key_size` is the number of their bytes.
            code_run = 254,
            data_run = 255,
        };

        /// Up to the next line that has more than a comment.
        uint32_t size : 24;
        /// Without the comment and the blanks before that. 0 if it is too long to count.
        uint32_t text_size : 8;
        uint16_t hash;
        uint8_t key_size;
        uint8_t mark;

        /// Puts it together in a register, where a compiler would store the fields one by one.
        static Line of(uint64_t size, uint64_t text_size, uint64_t hash, uint64_t key_size, uint64_t mark) {
            return std::bit_cast<Line>(size | text_size << 24 | hash << 32 | key_size << 48 | mark << 56);
        }

        bool is_whole() const { return !(mark & before_label); }
        bool is_run() const { return mark >= code_run; }
        Key key(const char* text) const { return {text, key_size, uint8_t(mark | key_size)}; }
    };

    /// What bears on a line's bytes besides its text. Two assemblers that began with the same lines have the same
    /// settings for as long as neither has edited them again.
    struct Context {
        uint64_t edits = 0;
        uint32_t state = 0;
        uint64_t features_used = 0;
    };

    /// The bytes of runs, one after the other, and what they are for.
    struct Runs {
        static constexpr size_t longest = ByteBuffer::slack;

        const uint8_t* bytes = nullptr;
        Context context;
    };

    explicit LineCache(AssemblerCore& assembler) : as_(assembler) {}

    /// Makes room for what this much source is likely to need.
    void expect_source(size_t size);
    void clear();
    /// From now on, only lines that name no symbol are remembered.
    void leave_out_symbols() { keeps_symbols_ = false; }

    Context context() const { return {edits_, as_.encoder_->state, as_.encoder_->features_used.bits_}; }
    /// How often settings have been edited.
    uint64_t edits() const { return edits_; }
    /// The encoder has read this text, and may have given a meaning of its own to any name in it.
    void note_definition(std::string_view text);

    void prefetch(Line line) const { __builtin_prefetch(&entries_[slots_[line.hash & mask_]]); }

    /// False if the line has to take the general path.
    [[gnu::always_inline]] bool replay(Line line, const char* text) {
        const Entry* entry = find(line, text);
        if (!entry)
            return false;
        if (entry->kind == Kind::code ? is_prepared(true) : entry->kind == Kind::data && is_prepared(false))
            [[likely]] {
            put<sizeof(ByteVector)>(entry->bytes, entry->size);
            return true;
        }
        return replay_any(*entry, text, text + line.text_size);
    }

    /// Calls `run`, which carries out the line's one statement by the rules in recording.h, and remembers what it did
    /// if that can be repeated.
    [[gnu::always_inline]] void record(Line line, const char* text, bool is_instruction, auto run) {
        Before before = start_recording(is_instruction);
        run();
        if (as_.recording_.is_spoiled || as_.observed_)
            return;
        size_t size = as_.code().size() - before.bytes;
        if (!as_.recording_.is_empty() || !before.is_prepared || !line.is_whole() ||
            as_.encoder_->state != before.state || size > sizeof(Entry::bytes))
            return remember_details(line, text, before);
        Entry& entry = add(line, text, is_instruction ? Kind::code : Kind::data, before.state, size);
        std::memcpy(entry.bytes, as_.code().data() + before.bytes, sizeof entry.bytes);
    }

    struct Outcome {
        /// What the line would leave in `Encoder::state`.
        uint32_t state;
        /// `whole` unless it would only add these bytes. Sixteen can be read.
        Line::Mark mark;
        std::span<const uint8_t> bytes;
    };
    /// Empty if the line is not known.
    [[gnu::always_inline]] std::optional<Outcome> outcome(Line line, const char* text) const {
        const Entry* entry = find(line, text);
        if (!entry)
            return std::nullopt;
        if (entry->kind == Kind::detailed)
            return Outcome{details_[load<uint32_t>(entry->bytes)].state_after, Line::whole};
        return Outcome{entry->state, Line::Mark(entry->kind), {entry->bytes, entry->size}};
    }
    /// From now on it knows the line, if only as one that cannot be repeated.
    void note_seen(Line line, const char* text);

    /// False if the run's lines have to take the general path.
    [[gnu::always_inline]] bool replay_run(Line run, const char* text, const uint8_t* bytes, const Runs& runs) {
        Context now = context();
        bool is_code = run.mark == Line::code_run;
        if (runs.context.edits != now.edits || runs.context.state != now.state ||
            runs.context.features_used & ~now.features_used ||
            !(is_prepared(is_code) || prepare_for_run(is_code, text))) [[unlikely]]
            return false;
        put<Runs::longest>(bytes, run.key_size);
        return true;
    }

private:
    friend class Recorder;

    static constexpr size_t fewest_entries = 32, most_entries = 1 << 15, slots_per_entry = 4, most_slots = 1 << 16;

    enum class Kind : uint8_t { none = Line::whole, detailed, code = Line::code_run, data = Line::data_run };

    /// One line of the processor's cache. They are kept in order of arrival, so the popular ones are close together.
    struct alignas(64) Entry {
        /// If it is `detailed`, these hold an index into `details_`.
        uint8_t bytes[10];
        uint8_t size;
        Kind kind;
        uint32_t state;
        Key key;
    };

    struct PlacedAlignment {
        Alignment alignment;
        Location location;
    };
    using Action = std::variant<std::monostate, Item, Fixup, UnwindRule, PlacedAlignment>;
    struct Details {
        /// Its location is in the line that was recorded, and a fixup's offset counts back from the end of the bytes.
        Action action;
        uint8_t indent;
        /// Where the numbered label starts, or 0 if the line has none.
        uint8_t label;
        bool is_instruction;
        uint32_t state_after;
        uint8_t bytes[16];
        const char* text;
    };

    /// The assembler, before a statement.
    struct Before {
        bool is_instruction, is_prepared;
        uint32_t state;
        size_t bytes, items, fixups;
    };

    [[gnu::always_inline]] const Entry* find(Line line, const char* text) const {
        const Entry& entry = entries_[slots_[line.hash & mask_]];
        return entry.key == line.key(text) && entry.state == as_.encoder_->state ? &entry : nullptr;
    }
    [[gnu::always_inline]] Entry& add(Line line, const char* text, Kind kind, uint32_t state, size_t size) {
        if (entry_count_ >= room_) [[unlikely]]
            make_room();
        slot_memory_[line.hash & mask_] = entry_count_;
        Entry& entry = entry_memory_[entry_count_++];
        Key key = line.key(text);
#pragma GCC unroll 3
        for (size_t i = 0; i < std::size(key.parts); ++i) // As a whole, gcc may copy it with a slow string instruction.
            entry.key.parts[i] = key.parts[i];
        entry.kind = kind;
        entry.state = state;
        entry.size = size;
        return entry;
    }
    /// Whether bytes can be laid down with nothing else to do.
    bool is_prepared(bool for_code) const {
        return for_code ? as_.plain_code_ && as_.open_section().mode == as_.encoder_->mode : as_.plain_data_;
    }
    bool prepare_for_run(bool is_code, const char* text);

    Before start_recording(bool is_instruction) {
        const Encoder& encoder = *as_.encoder_;
        const Stream& stream = as_.stream();
        as_.recording_ = {};
        return {is_instruction,      is_instruction ? as_.open_section().mode == encoder.mode : as_.plain_data_,
                encoder.state,       stream.bytes.size(),
                stream.items.size(), stream.fixups.size()};
    }
    /// Copying a fixed count is quicker, so `most` bytes must be readable.
    template <size_t most>
    void put(const uint8_t* bytes, size_t size) {
        ByteBuffer& code = as_.code();
        uint8_t* tail = code.tail();
        std::memcpy(tail, bytes, most);
        code.commit(tail + size);
    }

    bool replay_any(const Entry& entry, const char* text, const char* end);
    bool replay_reference(const Entry& entry, const Details& details, const char* text, const char* end);
    void remember_details(Line line, const char* text, const Before& before);
    void record_call(const Action& call, auto run);
    std::optional<Action> only_action(const Before& before) const;
    void make_room();
    void resize(size_t room);

    static const Entry no_entry;
    static const uint16_t no_slot;

    AssemblerCore& as_;
    /// A hash table of the entries' numbers, in which a new one replaces the old. Entry 0 matches nothing.
    const uint16_t* slots_ = &no_slot;
    const Entry* entries_ = &no_entry;
    size_t mask_ = 0, entry_count_ = 1, room_ = 0;
    std::vector<uint16_t> slot_memory_;
    std::unique_ptr<Entry[]> entry_memory_;
    std::vector<Details> details_;
    /// The last unwind rule or alignment, and the size of the bytes around it.
    Action call_;
    size_t bytes_before_call_ = 0, bytes_after_call_ = 0;
    uint64_t edits_ = 0;
    bool keeps_symbols_ = true;
    /// Whether one numbered label can stand for another.
    bool labels_are_alike_ = true;
};

} // namespace tenon
