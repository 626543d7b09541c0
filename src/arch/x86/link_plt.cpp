// With IBT, every place that an indirect branch reaches starts with `endbr`. An entry then has no room for both its
// halves, so the jump through the GOT moves to `.plt.sec`, as the psABI has it and disassemblers expect.
#include "arch/x86/link_plt.h"

#include "link/input/properties.h"
#include "link/layout/eh_frame.h"

#include <algorithm>

namespace tenon::x86 {
namespace {

constexpr uint8_t landing_pad_size = 4, indirect_size = 6;

uint8_t* put_code(uint8_t* out, std::initializer_list<uint8_t> bytes) {
    return std::copy(bytes.begin(), bytes.end(), out);
}

} // namespace

void PltWriter::prepare() {
    has_landing_pads_ = link.options.ibt_plt || has_protection(link, Protection::ibt);
    traits.plt_header_size = traits.plt_entry_size = 16;
    traits.second_plt_entry_size = has_landing_pads_ ? 16 : 0;
    if (link.options.mark_plt && link.word_size == 8)
        traits.marked_plt_jump = has_landing_pads_ ? landing_pad_size : 0;
    has_returning_stubs_ =
        reaches_got_by_register() && !link.options.protections[size_t(Protection::shadow_stack)].is_forced;
    if (reaches_got_by_register() && !has_returning_stubs_)
        traits.slot_address_in_stub = (has_landing_pads_ ? landing_pad_size : 0) + 2;
    traits.stub_size = has_returning_stubs_ ? (has_landing_pads_ ? 24 : 20) : (has_landing_pads_ ? 16 : 8);
}

bool PltWriter::adjust_layout(unsigned) {
    return has_returning_stubs_ && link.tables.stubs->size &&
           withdraw_protection(link, Protection::shadow_stack, "it has stubs that jump by returning");
}

uint8_t* PltWriter::put_landing_pad(uint8_t* out) const {
    return has_landing_pads_ ? put_code(out, {0xf3, 0x0f, 0x1e, uint8_t(link.word_size == 8 ? 0xfa : 0xfb)}) : out;
}

uint8_t* PltWriter::put_indirect(uint8_t* out, Indirect operation, uint64_t address, uint64_t slot) const {
    put_code(out, {0xff, uint8_t(uint8_t(operation) << 3 | (reaches_got_by_register() ? 0x83 : 0x05))});
    if (link.word_size == 8)
        insert(link, R_X86_64_PC32, out + 2, slot - (address + indirect_size));
    else
        store<uint32_t>(out + 2, slot - (reaches_got_by_register() ? link.got_address() : 0));
    return out + indirect_size;
}

void PltWriter::write_plt_header(uint8_t* out, uint64_t plt, uint64_t got_plt) const {
    out = put_indirect(out, Indirect::push, plt, got_plt + link.word_size);
    out = put_indirect(out, Indirect::jump, plt + indirect_size, got_plt + uint64_t{2} * link.word_size);
    put_code(out, {0x0f, 0x1f, 0x40, 0});
}

void PltWriter::write_plt_entry(uint8_t* out, const linker::PltEntry& entry) const {
    uint8_t* push =
        has_landing_pads_ ? put_landing_pad(out) : put_indirect(out, Indirect::jump, entry.address, entry.slot);
    uint8_t* end = put_code(push, {0x68, 0, 0, 0, 0, 0xe9, 0, 0, 0, 0}); // push $relocation; jmp header
    store<uint32_t>(push + 1, link.word_size == 8 ? entry.index : entry.index * sizeof(Elf32_Rel));
    store<uint32_t>(push + 6, link.tables.plt->address - (entry.address + (end - out)));
    if (has_landing_pads_)
        put_code(end, {0x66, 0x90});
}

void PltWriter::write_second_plt_entry(uint8_t* out, const linker::PltEntry& entry) const {
    out = put_indirect(put_landing_pad(out), Indirect::jump, entry.address + landing_pad_size, entry.slot);
    put_code(out, {0x66, 0x0f, 0x1f, 0x44, 0, 0});
}

void PltWriter::write_stub(uint8_t* out, const linker::PltEntry& entry) const {
    if (has_returning_stubs_) {
        // Any register may hold an argument, so the goal is put on the stack and returned to:
        // push %eax; push %eax; call 1f; 1: pop %eax; mov slot-1b(%eax), %eax; mov %eax, 4(%esp); pop %eax; ret
        uint8_t* pop = put_code(put_landing_pad(out), {0x50, 0x50, 0xe8, 0, 0, 0, 0});
        put_code(pop, {0x58, 0x8b, 0x80, 0, 0, 0, 0, 0x89, 0x44, 0x24, 4, 0x58, 0xc3});
        store<uint32_t>(pop + 3, entry.slot - (entry.address + (pop - out)));
        return;
    }
    if (has_landing_pads_)
        write_second_plt_entry(out, entry);
    else
        put_code(put_indirect(out, Indirect::jump, entry.address, entry.slot), {0x66, 0x90});
    // A shadow stack forbids that return, which leaves only a jump through the slot's whole address.
    if (uint8_t at = traits.slot_address_in_stub) {
        out[at - 1] = uint8_t(Indirect::jump) << 3 | 0x05;
        store<uint32_t>(out + at, entry.slot);
    }
}

// Only the depth of the stack ever changes.
void PltWriter::add_plt_frames() const {
    constexpr uint8_t advance = 0x40, saved_at = 0x80, define_cfa = 0x0c, set_depth = 0x0e, compute_cfa = 0x0f;
    constexpr uint8_t literal = 0x30, register_plus = 0x70, bit_and = 0x1a, at_least = 0x2a, times = 0x1e, plus = 0x22;
    constexpr uint8_t push_size = 5;
    const uint8_t word = link.word_size, sp = word == 8 ? 7 : 4, pc = word == 8 ? 16 : 8;
    const uint8_t pad = has_landing_pads_ ? landing_pad_size : 0, pushed_at = (pad ? pad : indirect_size) + push_size;
    auto bytes = [](auto... values) { return std::vector<uint8_t>{uint8_t(values)...}; };

    linker::OwnFrames frames(word, pc, bytes(define_cfa, sp, word, saved_at | pc, 1));
    // The header is entered with one word pushed, and pushes another. In an entry, the address tells whether it has.
    frames.describe(*link.tables.plt,
                    bytes(set_depth, 2 * word, advance | indirect_size, set_depth, 3 * word,
                          advance | (traits.plt_header_size - indirect_size), compute_cfa, 11, register_plus + sp, word,
                          register_plus + pc, 0, literal + traits.plt_entry_size - 1, bit_and, literal + pushed_at,
                          at_least, literal + word, times, plus));
    frames.describe(*link.tables.second_plt, {});

    // The sizes of the instructions of `write_stub` up to each change, and the bytes on the stack after it.
    const std::pair<int, int> steps[] = {{pad + 1, 8}, {1, 12}, {5, 16}, {1, 12}, {11, 8}, {1, 4}};
    std::vector<uint8_t> rules;
    for (uint64_t at = 0; has_returning_stubs_ && at < link.tables.stubs->size; at += traits.stub_size)
        for (auto [size, depth] : steps)
            rules.insert(rules.end(), {uint8_t(advance | size), set_depth, uint8_t(depth)});
    frames.describe(*link.tables.stubs, rules);
    add_own_frames(link, std::move(frames));
}

uint64_t PltWriter::lazy_address(const linker::PltEntry& entry, uint64_t) const {
    return entry.address + (has_landing_pads_ ? 0 : indirect_size);
}

} // namespace tenon::x86
