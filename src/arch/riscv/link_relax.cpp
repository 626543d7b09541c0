#include "arch/riscv/link.h"
#include "arch/riscv/relocations.h"

#include <algorithm>

namespace tenon::riscv {
namespace {

using linker::InputSection;
using linker::Site;

constexpr uint32_t zero_register = 0, stack_register = 2, global_register = 3, thread_register = 4;
// Shrinking can push a goal out of reach, by way of an alignment. After this many passes sites only grow, which ends.
constexpr unsigned free_passes = 8;

bool is_marked_relaxable(const Site& site) {
    std::span<const Object::Relocation> all = site.section.relocations();
    return site.index + 1 < all.size() && all[site.index + 1].type == R_RISCV_RELAX &&
           all[site.index + 1].offset == site.offset;
}

bool is_call(uint32_t type) { return type == R_RISCV_CALL || type == R_RISCV_CALL_PLT; }
uint32_t link_register_of_call(const Site& site) { return bits(site.code(4, 4), 7, 5); }

void replace_base(Site& site, uint32_t base, int64_t offset) {
    site.patch(0, (site.code(0, 4) & ~(0x1f << 15)) | base << 15, 4);
    site.result = offset;
}

uint64_t alignment_of_padding(int64_t most_bytes) { return std::bit_ceil(uint64_t(most_bytes) + 1); }

} // namespace

struct LinkRelaxer::Cut {
    uint32_t offset, size;
    /// By this and all earlier cuts.
    uint32_t total;
    bool operator==(const Cut&) const = default;
};

class LinkRelaxer::Shortened final : public linker::Contents {
public:
    uint64_t address_at(const InputSection& section, uint64_t offset) const override {
        auto after = std::partition_point(cuts.begin(), cuts.end(),
                                          [&](const Cut& cut) { return cut.offset < int64_t(offset); });
        if (after == cuts.begin())
            return section.address + offset;
        const Cut& cut = after[-1];
        return section.address + std::max<uint64_t>(offset, cut.offset + cut.size) - cut.total;
    }

    void write(linker::Link& link, const InputSection& section, uint8_t* out) const override {
        std::span<const uint8_t> bytes = section.bytes();
        std::span<const Object::Relocation> relocations = section.relocations();
        uint64_t from = 0, removed = 0;
        for (const Cut& cut : cuts) {
            std::memcpy(out + from - removed, bytes.data() + from, cut.offset - from);
            from = cut.offset + cut.size;
            removed = cut.total;
        }
        std::memcpy(out + from - removed, bytes.data() + from, bytes.size() - from);
        size_t first = removed = 0;
        for (const Cut& cut : cuts) {
            size_t last = first;
            while (last < relocations.size() && relocations[last].offset <= cut.offset)
                ++last;
            relocate(link, section, out, std::exchange(first, last), last, -int64_t(std::exchange(removed, cut.total)));
        }
        relocate(link, section, out, first, relocations.size(), -int64_t(removed));
    }

    std::vector<Cut> cuts;
};

void LinkRelaxer::prepare() {
    std::vector<std::vector<InputSection*>> found(link_.objects.size());
    link_.workers.for_each(link_.objects, [&](linker::ObjectFile* file) {
        for (InputSection& section : file->sections) {
            if (!section.live || section.role != InputSection::Role::plain ||
                !section.has(SectionFlag::allocated | SectionFlag::code))
                continue;
            sort_relocations(section);
            bool may_shrink = false;
            for (const Object::Relocation& relocation : section.relocations()) {
                may_shrink |=
                    relocation.type == R_RISCV_ALIGN || (relocation.type == R_RISCV_RELAX && link_.options.relax);
                if (relocation.type != R_RISCV_ALIGN)
                    continue;
                if (relocation.offset > section.bytes().size() ||
                    uint64_t(relocation.addend) > section.bytes().size() - relocation.offset)
                    fail_corrupt(section, "an alignment has more padding than the section has bytes");
                // Padding is then worked out from offsets alone.
                section.header->alignment =
                    std::max(section.header->alignment, alignment_of_padding(relocation.addend));
            }
            if (may_shrink && !section.bytes().empty() && section.size <= INT32_MAX) {
                section.contents = std::make_unique<Shortened>();
                section.notes = std::make_unique<uint32_t[]>(section.relocations().size());
                found[file->order].push_back(&section);
            }
        }
    });
    for (const std::vector<InputSection*>& of_file : found)
        sections_.insert(sections_.end(), of_file.begin(), of_file.end());
    // Unless some code names the symbol, nothing has put it into the register.
    const linker::Symbol* pointer = link_.symbols.find("__global_pointer$");
    if (pointer && pointer->used_strongly && !link_.is_position_independent())
        global_pointer_ = pointer;
}

// A register from which the site's address is a 12-bit offset. One upper half may serve several lower ones, for
// different parts of an object, so it can go only if all of those are in reach.
std::optional<uint32_t> LinkRelaxer::base_register(const Site& site, int64_t& offset, bool whole_object) const {
    const linker::Symbol& symbol = *site.symbol;
    int64_t extent = whole_object ? std::clamp<int64_t>(symbol.size - site.addend, 16, 1 << 12) : 0;
    auto reaches_from = [&](uint64_t base) {
        offset = symbol.address(site.addend) - base;
        offset = link_.word_size == 4 ? int32_t(offset) : offset;
        return fits_signed(offset, 12) && fits_signed(offset + extent, 12);
    };
    // No relocation could say that the base has changed.
    if (!link_.options.relax || link_.options.emit_relocations || symbol.is_discarded())
        return std::nullopt;
    if (site.formula.referent == Referent::tp_offset || site.type() == R_RISCV_TPREL_ADD)
        return symbol.section && reaches_from(link_.thread_pointer) ? std::optional(thread_register) : std::nullopt;
    if (site.formula.origin == Origin::zero && !link_.is_position_independent() && reaches_from(0))
        return zero_register;
    if (global_pointer_ && global_pointer_->is_defined() && &symbol != global_pointer_ &&
        !(symbol.section && symbol.section->is_code()) && reaches_from(global_pointer_->address()))
        return global_register;
    return std::nullopt;
}

LinkRelaxer::Form LinkRelaxer::shortest_form(const Site& site, uint64_t place) const {
    bool can_compress = site.section.file->object.flags & EF_RISCV_RVC;
    int64_t offset = 0;
    switch (site.type()) {
    case R_RISCV_CALL:
    case R_RISCV_CALL_PLT: {
        if (site.calls_nothing() || !site.code(4, 4))
            return Form::unchanged;
        int64_t distance = link_.call_address(*site.symbol, site.addend) - place;
        distance = link_.word_size == 4 ? int32_t(distance) : distance;
        uint32_t reg = link_register_of_call(site);
        if (distance % 2 || !fits_signed(distance, 21))
            return Form::unchanged;
        bool has_short_form = can_compress && (reg == zero_register || (reg == 1 && link_.word_size == 4));
        return has_short_form && fits_signed(distance, 12) ? Form::short_jump : Form::jump;
    }
    case R_RISCV_HI20: {
        if (base_register(site, offset, true))
            return Form::removed;
        uint32_t reg = bits(site.code(0, 4), 7, 5);
        bool is_small = fits_signed(wrapping_add(site.compute(), 0x800) >> 12, 6);
        return can_compress && is_small && reg != zero_register && reg != stack_register ? Form::short_upper
                                                                                         : Form::unchanged;
    }
    case R_RISCV_PCREL_HI20:
    case R_RISCV_TPREL_HI20:
    case R_RISCV_TPREL_ADD: return base_register(site, offset, true) ? Form::removed : Form::unchanged;
    default: return Form::unchanged;
    }
}

std::vector<LinkRelaxer::Cut> LinkRelaxer::decide(InputSection& section, bool may_shrink_further) const {
    std::vector<Cut> cuts;
    uint32_t total = 0;
    for (size_t i = 0; i < section.relocations().size(); ++i) {
        uint32_t type = section.relocations()[i].type;
        if (type == R_RISCV_RELAX)
            continue;
        Site site(link_, section, i);
        if (!cuts.empty() && site.offset < cuts.back().offset + cuts.back().size) {
            section.notes[i] = 0;
            continue;
        }
        uint32_t full_size = is_call(type) ? 8 : 4, kept = full_size;
        if (type == R_RISCV_ALIGN) {
            full_size = site.addend;
            kept = section.notes[i] = -(site.offset - total) % alignment_of_padding(site.addend);
        } else if (link_.options.relax && is_marked_relaxable(site) &&
                   site.offset + full_size <= section.bytes().size()) {
            auto size_of = [&](Form form) { return std::array<uint32_t, 5>{full_size, 0, 4, 2, 2}[size_t(form)]; };
            Form form = shortest_form(site, section.address_at(site.offset)), before = Form(section.notes[i]);
            // What is too long now was valid as it stood, unless it needs a compressed constant that no longer fits.
            if (!may_shrink_further && size_of(form) < size_of(before))
                form = before == Form::jump ? before : Form::unchanged;
            section.notes[i] = uint32_t(form);
            kept = size_of(form);
        }
        if (kept < full_size)
            cuts.push_back({uint32_t(site.offset + kept), full_size - kept, total += full_size - kept});
    }
    return cuts;
}

bool LinkRelaxer::relax(unsigned pass) {
    // All decide from the same addresses, and only then does anything move.
    std::vector<std::vector<Cut>> decided(sections_.size());
    link_.workers.run_in_ranges(sections_.size(), 16, [&](size_t begin, size_t end) {
        for (size_t i = begin; i < end; ++i)
            if (sections_[i]->live && sections_[i]->output->is_allocated())
                decided[i] = decide(*sections_[i], pass < free_passes);
    });
    bool changed = false;
    for (size_t i = 0; i < sections_.size(); ++i) {
        std::vector<Cut>& cuts = static_cast<Shortened&>(*sections_[i]->contents).cuts;
        changed |= cuts != decided[i];
        cuts = std::move(decided[i]);
        sections_[i]->size = sections_[i]->bytes().size() - (cuts.empty() ? 0 : cuts.back().total);
    }
    return changed;
}

bool LinkRelaxer::rewrite_low_half(Site& site, const Site& high) const {
    int64_t offset = 0;
    if (high.type() != R_RISCV_PCREL_HI20 || Form(high.note()) != Form::removed)
        return false;
    uint32_t base = base_register(high, offset, false).value_or(global_register);
    replace_base(site, base, offset + site.addend);
    return true;
}

bool LinkRelaxer::rewrite(Site& site) const {
    uint32_t type = site.type();
    if (type == R_RISCV_ALIGN) {
        uint32_t kept = site.note();
        if (kept > site.addend || kept % 2)
            site.refuse(fmt::format("aligning to {} takes {} bytes here, and the assembler left {}",
                                    alignment_of_padding(site.addend), kept, site.addend));
        for (uint32_t at = 0; at + 1 < std::min<int64_t>(kept, site.addend); at += 4)
            kept - at >= 4 ? site.patch(at, 0x00000013, 4) : site.patch(at, 0x0001, 2);
        site.become(R_RISCV_NONE);
        return true;
    }
    if (type == R_RISCV_LO12_I || type == R_RISCV_LO12_S || type == R_RISCV_TPREL_LO12_I ||
        type == R_RISCV_TPREL_LO12_S) {
        int64_t offset = 0;
        std::optional<uint32_t> base = is_marked_relaxable(site) ? base_register(site, offset, false) : std::nullopt;
        if (base)
            replace_base(site, *base, offset);
        return true;
    }
    switch (Form(site.note())) {
    case Form::unchanged: return false;
    case Form::removed: site.drop(); break;
    case Form::jump:
        site.patch(0, 0x6f | link_register_of_call(site) << 7, 4);
        site.become(R_RISCV_JAL);
        break;
    case Form::short_jump:
        site.patch(0, link_register_of_call(site) ? 0x2001 : 0xa001, 2);
        site.become(R_RISCV_RVC_JUMP);
        break;
    case Form::short_upper: site.patch(0, site.code(0, 2) & 0xf80, 2); site.become(R_RISCV_RVC_LUI);
    }
    return true;
}

} // namespace tenon::riscv
