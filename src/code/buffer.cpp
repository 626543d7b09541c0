// The memory, labels and refusals of a CodeBuffer. Nothing here may need the rest of the library, which a program that
// uses only typed instructions does not link.
#include "tenon/code.h"
#include "tenon/detail/field.h"
#include "tenon/detail/typed.h"

#include <algorithm>
#include <atomic>
#include <tuple>
#include <utility>

namespace tenon {
namespace {

constexpr size_t largest_code = size_t{1} << 30;
constexpr uint32_t largest_alignment = 4096;

// Each buffer numbers its labels from a start of its own. A multiple of the golden ratio keeps the starts far apart.
uint64_t new_first_label() {
    static std::atomic<uint64_t> buffers;
    return (buffers.fetch_add(1, std::memory_order_relaxed) + 1) * 0x9e3779b97f4a7c15;
}

} // namespace

void detail::refuse(const char* message) {
    throw Failure({{.message = message, .text = std::string("error: ") + message + "\n"}});
}

void detail::refuse(const char* message, int64_t number) {
    std::string text = message;
    refuse(text.replace(text.find("{}"), 2, std::to_string(number)).c_str());
}

void detail::refuse_values(const char* mnemonic, std::initializer_list<std::optional<int64_t>> numbers) {
    std::string shown;
    for (std::optional<int64_t> number : numbers)
        if (number)
            shown.append(shown.empty() ? " (with " : ", ").append(std::to_string(*number));
    std::string text = "no form of `";
    refuse(
        text.append(mnemonic).append("` takes these operands").append(shown).append(shown.empty() ? "" : ")").c_str());
}

CodeBuffer::CodeBuffer(Target target) noexcept : first_label_(new_first_label()), target_(target), alignment_(unit()) {}

CodeBuffer::~CodeBuffer() { delete[] begin_; }

void CodeBuffer::swap(CodeBuffer& other) noexcept {
    auto members = [](CodeBuffer& of) {
        return std::tie(of.end_, of.limit_, of.begin_, of.capacity_, of.first_label_, of.labels_, of.items_,
                        of.references_, of.target_, of.stage_, of.alignment_);
    };
    auto ours = members(*this), theirs = members(other);
    ours.swap(theirs);
}

void CodeBuffer::require_open() const {
    if (stage_ != Stage::open)
        detail::refuse("`finish` has been called, so the buffer needs a `reset`");
}

void CodeBuffer::grow(size_t count) {
    require_open();
    size_t used = size();
    if (count > largest_code || used > largest_code - count)
        detail::refuse("a buffer holds at most {} bytes", largest_code);
    if (used + count <= capacity_)
        return;
    size_t capacity = std::clamp<size_t>(std::bit_ceil(used + count), 512, largest_code);
    auto* memory = new uint8_t[capacity + slack];
    std::copy_n(begin_, used, memory);
    delete[] std::exchange(begin_, memory);
    end_ = memory + used;
    limit_ = memory + (capacity_ = capacity);
}

void CodeBuffer::raw(std::span<const uint8_t> bytes) {
    if (bytes.size() % unit())
        detail::refuse("{} raw bytes would leave the next instruction off its boundary", int64_t(bytes.size()));
    grow(bytes.size());
    end_ = std::copy(bytes.begin(), bytes.end(), end_);
}

void CodeBuffer::require_alignment(uint32_t boundary) {
    require_open();
    if (!std::has_single_bit(boundary) || boundary > largest_alignment)
        detail::refuse("the alignment {} is not a power of two up to 4096", boundary);
    alignment_ = std::max(alignment_, boundary);
}

void CodeBuffer::refuse_label() { detail::refuse("this label is not of this buffer, or is from before a `reset`"); }

void CodeBuffer::refuse_to_bind() const {
    require_open();
    detail::refuse("this label is bound already");
}

void CodeBuffer::resolve() {
    if (stage_ == Stage::finished)
        return;
    require_open();
    auto require_bound = [&](uint32_t label) {
        if (labels_[label].offset == unbound)
            detail::refuse("label {}, counting from 0, is used but never bound", label);
    };
    for (const Reference& reference : references_)
        require_bound(reference.label);
    for (const Item& item : items_)
        if (!item.boundary)
            require_bound(item.label);
    if (!items_.empty())
        size_jumps();
    stage_ = Stage::spoilt;
    limit_ = begin_;
    for (const Reference& reference : references_) {
        uint32_t at = final_offset(reference.place);
        int64_t distance = int64_t{final_offset(labels_[reference.label])} - at + reference.addend;
        if (!reference.field->fits(distance))
            detail::refuse("the instruction near offset {} cannot reach its label", at);
        store(begin_ + at, load<uint32_t>(begin_ + at) | reference.field->insert(distance));
    }
}

size_t CodeBuffer::offset(CodeLabel label) const {
    Place place = labels_[index_of(label)];
    if (stage_ != Stage::finished || place.offset == unbound)
        detail::refuse("a label has an offset once it is bound and the code is finished");
    return final_offset(place);
}

} // namespace tenon
