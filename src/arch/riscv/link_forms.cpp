// The margins here are those that GNU ld keeps, so that firmware comes out with the same bytes.
#include "arch/riscv/link.h"
#include "arch/riscv/relocations.h"

#include <algorithm>

namespace tenon::riscv {
namespace {

using linker::InputSection;
using linker::Site;

constexpr uint32_t zero_register = 0, return_register = 1, stack_register = 2, global_register = 3, thread_register = 4;

uint32_t link_register_of_call(const Site& site) { return bits(site.code(4, 4), 7, 5); }
bool can_compress(const Site& site) { return site.section.file->object.flags & EF_RISCV_RVC; }
bool is_thread_local(const Site& site) {
    return site.formula.referent == Referent::tp_offset || site.type() == R_RISCV_TPREL_ADD;
}

int64_t goal_of(const Site& site) { return site.symbol->address(site.addend); }
int64_t goal_of_call(const Site& site) { return site.link.call_address(*site.symbol, site.addend); }
int64_t distance_of_call(const Site& site) { return goal_of_call(site) - site.section.address_at(site.offset); }
int64_t upper_half(int64_t address) { return wrapping_add(address, 0x800) >> 12; }
int64_t widened(int64_t distance, uint64_t margin) { return wrapping_add(distance, distance < 0 ? -margin : margin); }

// A script's symbol has only its output section.
bool may_move_freely(const InputSection& home) {
    bool is_anchor = home.output && &home == &home.output->anchor;
    return (is_anchor ? home.output->flags & SectionFlag::code : home.header->flags) & (SectionFlag::code | SHF_MERGE);
}

void replace_base(Site& site, uint32_t base, int64_t offset) {
    site.patch(0, (site.code(0, 4) & ~(0x1f << 15)) | base << 15, 4);
    site.result = offset;
}

void write_padding(Site& site) {
    uint32_t kept = site.note();
    if (kept > site.addend || kept % 2)
        site.refuse(fmt::format("aligning to {} takes {} bytes here, and the assembler left {}",
                                alignment_of_padding(site.addend), kept, site.addend));
    for (uint32_t at = 0; at + 1 < kept && kept < site.addend; at += 4)
        kept - at >= 4 ? site.patch(at, 0x00000013, 4) : site.patch(at, 0x0001, 2);
    site.become(R_RISCV_NONE);
}

} // namespace

void ShortForms::prepare() {
    for (const linker::OutputSection* output : link_.outputs)
        if (output->size)
            largest_alignment_ = std::max(largest_alignment_, output->alignment);
    // The default script always has the symbol, but unless some code names it, nothing has put it into the register.
    const linker::Symbol* pointer = link_.symbols.find("__global_pointer$");
    auto names_it = [&](const linker::ObjectFile* file) {
        return std::find(file->symbols.begin() + file->object.first_global, file->symbols.end(), pointer) !=
               file->symbols.end();
    };
    if (pointer && pointer->is_defined() && link_.options.relax_global_pointer && !link_.is_position_independent() &&
        (link_.script.replaces_default || std::ranges::any_of(link_.objects, names_it)))
        global_pointer_ = pointer;
}

// How much further apart two sections may yet come to lie.
uint64_t ShortForms::slack_between(const InputSection* a, const InputSection* b) const {
    return a && b && a->output && a->output == b->output ? a->output->alignment : largest_alignment_;
}

Shape ShortForms::choose_call(const Site& site) const {
    const linker::Symbol& symbol = *site.symbol;
    if (site.calls_nothing() || !site.code(4, 4))
        return Shape::undecided;
    const InputSection* home = link_.is_called_through_table(symbol) ? link_.tables.plt : symbol.section;
    int64_t distance = distance_of_call(site), worst = widened(distance, slack_between(home, &site.section));
    if (distance % 2 || !fits_signed(worst, 21))
        return !link_.is_position_independent() && fits_signed(goal_of_call(site), 12) ? Shape::jump_from_zero
                                                                                       : Shape::undecided;
    uint32_t reg = link_register_of_call(site);
    bool has_short_form = reg == zero_register || (reg == return_register && link_.word_size == 4);
    return has_short_form && can_compress(site) && fits_signed(worst, 12) ? Shape::short_jump : Shape::jump;
}

// One upper half may serve several lower ones, for different parts of an object, so the rest of that counts too.
bool ShortForms::is_near_base(const Site& site) const {
    const linker::Symbol& symbol = *site.symbol;
    // No relocation could say that the base has changed.
    if (link_.options.emit_relocations)
        return false;
    if (is_thread_local(site))
        return symbol.section && fits_signed(goal_of(site) - link_.thread_pointer, 12);
    if (link_.is_position_independent())
        return false;
    if (fits_signed(goal_of(site), 12))
        return true;
    if (!global_pointer_ || &symbol == global_pointer_)
        return false;
    bool is_function = symbol.type == SymbolType::function && symbol.binding != Binding::local;
    uint64_t rest = is_function || uint64_t(site.addend) > symbol.size ? 0 : symbol.size - site.addend;
    uint64_t margin = rest + slack_between(symbol.section, global_pointer_->section);
    return fits_signed(widened(goal_of(site) - global_pointer_->address(), margin), 12);
}

// Data may yet move up by a page, or by two after RELRO.
bool ShortForms::suits_short_upper(const Site& site) const {
    uint32_t reg = bits(site.code(0, 4), 7, 5);
    auto fits = [](int64_t address) { return upper_half(address) && fits_signed(upper_half(address), 6); };
    uint64_t margin = link_.max_page_size() * (link_.relro_end ? 2 : 1);
    return can_compress(site) && reg != zero_register && reg != stack_register && fits(goal_of(site)) &&
           fits(wrapping_add(goal_of(site), margin));
}

Shape ShortForms::choose(const Site& site) const {
    const InputSection* home = site.symbol->section;
    if (site.symbol->is_discarded())
        return Shape::as_written;
    switch (site.type()) {
    case R_RISCV_CALL:
    case R_RISCV_CALL_PLT: return choose_call(site);
    case R_RISCV_HI20:
        return is_near_base(site) ? Shape::removed : suits_short_upper(site) ? Shape::short_upper : Shape::undecided;
    case R_RISCV_PCREL_HI20:
        if (home && may_move_freely(*home))
            return Shape::as_written;
        [[fallthrough]];
    case R_RISCV_TPREL_HI20:
    case R_RISCV_TPREL_ADD: return is_near_base(site) ? Shape::removed : Shape::undecided;
    default: return is_near_base(site) ? Shape::rebased : Shape::undecided;
    }
}

// A register from which the site's address is a 12-bit offset.
std::optional<uint32_t> ShortForms::base_register(const Site& site, int64_t& offset) const {
    auto reaches_from = [&](uint64_t base) {
        offset = goal_of(site) - base;
        return fits_signed(offset, 12);
    };
    if (is_thread_local(site))
        return reaches_from(link_.thread_pointer) ? std::optional(thread_register) : std::nullopt;
    if (reaches_from(0))
        return zero_register;
    return global_pointer_ && reaches_from(global_pointer_->address()) ? std::optional(global_register) : std::nullopt;
}

bool ShortForms::reaches(const Site& site) const {
    int64_t offset = 0;
    switch (Shape(site.note())) {
    case Shape::removed:
    case Shape::rebased: return base_register(site, offset).has_value();
    case Shape::jump: return fits_signed(distance_of_call(site), 21);
    case Shape::short_jump: return fits_signed(distance_of_call(site), 12);
    case Shape::jump_from_zero: return fits_signed(goal_of_call(site), 12);
    case Shape::short_upper: return fits_signed(upper_half(goal_of(site)), 6);
    default: return true;
    }
}

bool ShortForms::rewrite_low_half(Site& site, const Site& high) const {
    int64_t offset = 0;
    if (high.type() != R_RISCV_PCREL_HI20 || Shape(high.note()) != Shape::removed)
        return false;
    uint32_t base = base_register(high, offset).value_or(global_register);
    replace_base(site, base, offset + site.addend);
    if (!fits_signed(*site.result, 12))
        site.refuse(fmt::format("the addend of {} takes it out of reach", site.describe()));
    return true;
}

bool ShortForms::rewrite(Site& site) const {
    if (site.type() == R_RISCV_ALIGN)
        return write_padding(site), true;
    int64_t offset = 0;
    switch (Shape(site.note())) {
    case Shape::undecided:
    case Shape::as_written: return false;
    case Shape::removed: site.drop(); break;
    case Shape::rebased:
        if (std::optional<uint32_t> base = base_register(site, offset))
            replace_base(site, *base, offset);
        break;
    case Shape::jump:
        site.patch(0, 0x6f | link_register_of_call(site) << 7, 4);
        site.become(R_RISCV_JAL);
        break;
    case Shape::short_jump:
        site.patch(0, link_register_of_call(site) ? 0x2001 : 0xa001, 2);
        site.become(R_RISCV_RVC_JUMP);
        break;
    case Shape::jump_from_zero:
        site.patch(0, 0x67 | link_register_of_call(site) << 7, 4);
        site.become(R_RISCV_LO12_I);
        site.result = goal_of_call(site);
        break;
    case Shape::short_upper: site.patch(0, site.code(0, 2) & 0xf80, 2); site.become(R_RISCV_RVC_LUI);
    }
    return true;
}

} // namespace tenon::riscv
