// What the typed encoders of tenon/x64.h and tenon/a64.h write into: bytes and labels, with no sections or symbols.
// See docs/library.md.
//
// A call that throws a Failure has added nothing. A buffer belongs to one thread at a time.
#pragma once

#include "tenon/diagnostic.h"
#include "tenon/instruction.h"
#include "tenon/target.h"
#include "tenon/template.h"

#include <span>

namespace tenon {

namespace isa {
struct Field;
}

/// A place in a CodeBuffer. It is good until the buffer is reset, and any other buffer refuses it.
struct CodeLabel {
    uint64_t id = 0;
};

namespace detail {

/// What `Argument::shape` is for a type of argument, less a condition's value.
template <typename T>
constexpr uint16_t hole_shape() {
    if constexpr (std::convertible_to<T, Register>)
        return static_cast<uint16_t>(Argument::reg | Register(T()).bank << 8);
    else
        return std::same_as<T, CodeLabel>            ? Argument::symbol
               : std::same_as<T, x86::Condition>     ? Argument::x86_condition
               : std::same_as<T, aarch64::Condition> ? Argument::arm_condition
                                                     : Argument::integer;
}

template <typename T>
constexpr int64_t hole_value(T argument) {
    if constexpr (std::convertible_to<T, Register>)
        return argument.number();
    else if constexpr (std::same_as<T, CodeLabel>)
        return static_cast<int64_t>(argument.id);
    else if constexpr (std::is_pointer_v<T>)
        return reinterpret_cast<intptr_t>(argument);
    else
        return static_cast<int64_t>(argument);
}

} // namespace detail

class CodeBuffer {
public:
    CodeBuffer(CodeBuffer&& other) noexcept : CodeBuffer(other.target_) { swap(other); }
    CodeBuffer& operator=(CodeBuffer&& other) noexcept {
        swap(other);
        return *this;
    }
    ~CodeBuffer();

    CodeLabel label() {
        labels_.emplace_back();
        return {first_label_ + labels_.size() - 1};
    }
    void bind(CodeLabel label) {
        Place& place = labels_[index_of(label)];
        if (place.offset != unbound || stage_ != Stage::open) [[unlikely]]
            refuse_to_bind();
        place = place_of(end_);
    }

    /// Puts bytes among the instructions. They must leave the next instruction aligned.
    void raw(std::span<const uint8_t> bytes);
    /// The same for a number or a struct, such as a constant that the code loads.
    template <typename Value>
    requires(std::is_trivially_copyable_v<Value> &&
             !std::ranges::enable_borrowed_range<Value>) void data(const Value& value) {
        raw({reinterpret_cast<const uint8_t*>(&value), sizeof value});
    }

    /// Sizes the jumps and fills in the labels. The bytes run at any address that is a multiple of `alignment()`,
    /// and stay until the buffer is reset.
    std::span<const uint8_t> finish() {
        if (stage_ != Stage::open || !items_.empty() || !references_.empty())
            resolve();
        stage_ = Stage::finished;
        limit_ = begin_;
        return {begin_, end_};
    }
    /// The largest that `align` was given, or that the processor needs.
    uint32_t alignment() const { return alignment_; }
    /// Where a label is in the finished bytes.
    size_t offset(CodeLabel label) const;

    /// Forgets the code and the labels, and keeps the memory.
    void reset() {
        first_label_ += labels_.size();
        labels_.clear();
        items_.clear();
        references_.clear();
        end_ = begin_;
        limit_ = begin_ + capacity_;
        alignment_ = unit();
        stage_ = Stage::open;
    }

protected:
    /// How much may be written at `room()`.
    static constexpr size_t slack = 32;

    explicit CodeBuffer(Target target) noexcept;

    /// Write an instruction here, and `commit` its end.
    uint8_t* room() {
        if (end_ >= limit_) [[unlikely]]
            grow(slack);
        return end_;
    }
    void commit(uint8_t* end) { end_ = end; }
    size_t size() const { return static_cast<size_t>(end_ - begin_); }

    /// Has `finish` add to the word at `place` the distance from there to the label, plus `addend`.
    [[gnu::noinline]] void refer(CodeLabel label, const uint8_t* place, const isa::Field& field, int64_t addend) {
        references_.push_back({&field, addend, place_of(place), index_of(label)});
    }
    /// Notes that one of x86's two-byte jumps is at `place`. `finish` makes it long if need be.
    [[gnu::noinline]] void add_jump(CodeLabel label, const uint8_t* place) {
        uint32_t index = index_of(label);
        Item& jump = items_.emplace_back();
        jump.offset = place_of(place).offset;
        jump.label = index;
    }
    /// For `align`, which must call this first.
    void require_alignment(uint32_t boundary);
    /// Adds x86's padding, whose size depends on the jumps before it.
    void add_padding(uint32_t boundary);

    /// Goes through the assembler's own encoder, which is linked only into programs that get here.
    std::span<const uint8_t> encode_generally(const Instruction& instruction) const;
    /// Given the bytes of an x86 instruction with `[rip + 0]` at `position`: how many there are from its displacement
    /// on.
    size_t bytes_from_displacement(Instruction instruction, unsigned position, std::span<const uint8_t> bytes) const;

    /// This needs the assembler too, to parse the template once.
    template <typename... Arguments>
    void put_template(const TemplateText& text, Arguments... arguments) {
        static_assert((0 + ... + std::is_enum_v<Arguments>) <= 16, "a template takes at most 16 conditions");
        static constexpr uint16_t shapes[] = {sizeof...(Arguments), detail::hole_shape<Arguments>()...};
        const int64_t values[] = {detail::hole_value(arguments)..., 0};
        uint64_t conditions = 0;
        ((conditions = std::is_enum_v<Arguments> ? conditions << 4 | (detail::hole_value(arguments) & 15) : conditions),
         ...);
        run_template(text, shapes, conditions, values);
    }

private:
    struct Templates;

    static constexpr uint32_t unbound = UINT32_MAX;
    enum class Stage : uint8_t { open, finished, spoilt };

    /// While all jumps are still short and all padding is empty.
    struct Place {
        uint32_t offset = unbound;
        uint32_t items_before = 0;
    };
    struct Reference {
        const isa::Field* field;
        int64_t addend;
        Place place;
        uint32_t label;
    };
    /// A jump, or padding.
    struct Item {
        uint32_t offset = 0, label = 0;
        /// 0 for a jump.
        uint32_t boundary = 0;
        /// How many more bytes may come between a short jump and its label. Negative once it is long.
        int32_t leeway = 0;
        /// The bytes that this and the earlier items add.
        uint32_t shift = 0;
    };

    uint32_t unit() const { return target_ == Target::aarch64 ? 4 : 1; }
    Place place_of(const uint8_t* place) const {
        return {static_cast<uint32_t>(place - begin_), static_cast<uint32_t>(items_.size())};
    }
    uint32_t index_of(CodeLabel label) const {
        if (label.id - first_label_ >= labels_.size()) [[unlikely]]
            refuse_label();
        return static_cast<uint32_t>(label.id - first_label_);
    }
    uint32_t final_offset(Place place) const {
        return place.offset + (place.items_before ? items_[place.items_before - 1].shift : 0);
    }

    void swap(CodeBuffer& other) noexcept;
    void grow(size_t count);
    void require_open() const;
    [[noreturn]] static void refuse_label();
    [[noreturn]] void refuse_to_bind() const;
    void resolve();
    /// `shapes` starts with their number. A template is parsed once for each list of them, and of conditions.
    void run_template(const TemplateText& text, const uint16_t* shapes, uint64_t conditions, const int64_t* values);
    // In jumps.cpp.
    void size_jumps();
    void spread_growth(uint32_t grown);
    uint32_t most_growth(const Item& item) const;
    void make_room_for_items();

    /// `limit_` is `slack` bytes before the end of the memory, or at its start once the code is finished.
    uint8_t *end_ = nullptr, *limit_ = nullptr, *begin_ = nullptr;
    size_t capacity_ = 0;
    uint64_t first_label_;
    std::vector<Place> labels_;
    std::vector<Item> items_;
    std::vector<Reference> references_;
    /// The items whose growth the jumps round them have yet to hear of.
    std::vector<uint32_t> grown_;
    Target target_;
    Stage stage_ = Stage::open;
    uint32_t alignment_;
};

} // namespace tenon
