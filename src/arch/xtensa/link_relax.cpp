// One plan is made, from the addresses before anything shrinks, as in GNU ld. If the new layout leaves a call or a
// literal out of reach, the plan is made again without that one.
#include "arch/xtensa/forms.h"
#include "arch/xtensa/link.h"
#include "arch/xtensa/relocations.h"

#include <algorithm>

namespace tenon::xtensa {
namespace {

using linker::InputSection;
using linker::Site;

// After this many plans that failed, nothing is shortened.
constexpr unsigned most_plans = 16;

bool call_reaches(int64_t from, int64_t to) {
    // A windowed return keeps only the low 30 bits of the address.
    return to % 4 == 0 && field::call.fits(to - from) && from >> 30 == to >> 30;
}
bool load_reaches(int64_t from, int64_t to) { return to % 4 == 0 && field::literal_load.fits(to - from); }

// Whether a call will still reach after its section and its goal's have shrunk.
bool stays_near(const Site& site) {
    const InputSection* home = site.symbol->section;
    if (!home || !home->live || !home->output || site.symbol->preemptible ||
        site.link.is_called_through_table(*site.symbol))
        return false;
    const linker::OutputSection &own = *site.section.output, &other = *home->output;
    int64_t from = site.place() + 3, to = site.symbol->address(site.addend);
    if (to % 4)
        return false;
    if (&own != &other) {
        from = own.address > other.address ? from : own.address;
        to = align_up(own.address > other.address ? other.address : other.address + other.size, 4);
    }
    int64_t padding = std::max<int64_t>(std::max(own.alignment, other.alignment), 4);
    return call_reaches(from, to) && call_reaches(from, to + (to < from ? -padding : padding));
}

// What a literal holds: a number, or a place in a section or an undefined symbol with what the bytes add to that.
struct LiteralValue {
    const void* base = nullptr;
    uint64_t offset = 0;
    uint32_t type = R_XTENSA_NONE, word = 0;
    auto operator<=>(const LiteralValue&) const = default;
};

// Null if the place is not among literals.
const Stretch* stretch_of_literal(const InputSection* home, uint64_t offset) {
    const CodeSection* pool = CodeSection::of(home);
    const Stretch* stretch = pool ? pool->stretch_at(offset) : nullptr;
    return stretch && stretch->has(Stretch::literals) ? stretch : nullptr;
}

// The number of the relocation in a literal, if it has one.
std::optional<size_t> relocation_of(LiteralPlace literal) {
    size_t index = first_relocation_at(*literal.section, literal.offset);
    std::span<const Object::Relocation> all = literal.section->relocations();
    return index < all.size() && all[index].offset < literal.offset + 4 ? std::optional(index) : std::nullopt;
}

LiteralValue value_of(linker::Link& link, LiteralPlace literal) {
    LiteralValue value{.word = load<uint32_t>(&literal.section->bytes()[literal.offset])};
    if (std::optional<size_t> index = relocation_of(literal)) {
        Site site(link, *literal.section, *index);
        const linker::Symbol& symbol = *site.symbol;
        value.base = symbol.is_defined() ? static_cast<const void*>(symbol.section) : &symbol;
        value.offset = goal_offset(site);
        value.type = site.type();
    }
    return value;
}

// The loader has been told of a literal's address already, and a distance holds only in its own place.
bool can_go(linker::Link& link, LiteralPlace literal) {
    std::optional<size_t> index = relocation_of(literal);
    if (!index)
        return true;
    const Object::Relocation& relocation = literal.section->relocations()[*index];
    return !link.is_dynamic && relocation.offset == literal.offset && relocation.type != R_XTENSA_32_PCREL;
}

// Takes words out of a section, and keeps aligned what follows each pool.
void remove_literals(CodeSection& code, std::span<const uint32_t> offsets) {
    int32_t removed = 0;
    for (size_t i = 0; i < offsets.size(); ++i) {
        code.edits.push_back({offsets[i], 4});
        removed += 4;
        if (std::optional<size_t> index = relocation_of({&code.section, offsets[i]}))
            code.section.notes[*index] = dropped;
        uint32_t end = code.stretch_at(offsets[i])->end();
        if (i + 1 < offsets.size() && offsets[i + 1] < end)
            continue;
        const Stretch* next = code.stretch_at(offsets[i]) + 1;
        bool has_gap =
            next != std::to_address(code.stretches.end()) && next->offset == end && next->has(Stretch::unreachable);
        if (code.section.header->alignment > 4)
            code.edits.push_back(code.refill(has_gap ? *next : Stretch{end}, removed));
        removed = 0;
    }
}

} // namespace

bool is_literal_load(const Site& site) {
    return site.type() == R_XTENSA_SLOT0_OP && (site.code(0, 1) & 0xf) == load_literal_opcode;
}

uint32_t direct_call_of(const Site& site) {
    uint32_t load = site.code(0, 3), call = site.code(3, 3), window = call & 0x30;
    bool is_pair = (load & 0xf) == load_literal_opcode && (call & 0xfff0cf) == form_of(Mnemonic::callx0).bits &&
                   bits(load, 4, 4) == bits(call, 8, 4);
    return is_pair ? call_opcode | window : 0;
}

struct LinkRelaxer::Literal {
    struct User {
        CodeSection* code;
        uint32_t relocation;
    };

    LiteralPlace place;
    /// The loads that are still there.
    std::vector<User> users = {};
    bool must_stay = false, is_gone = false;
};

void LinkRelaxer::make_calls_direct(CodeSection& code) const {
    InputSection& section = code.section;
    std::span<const Object::Relocation> all = section.relocations();
    bool has_any = false;
    for (size_t i = 0; i < all.size(); ++i) {
        if (all[i].type != R_XTENSA_ASM_EXPAND || left_alone_.contains({&section, uint32_t(all[i].offset)}))
            continue;
        Site site(link_, section, i);
        if (!direct_call_of(site) || !stays_near(site))
            continue;
        for (size_t k = first_relocation_at(section, site.offset); k < all.size() && all[k].offset == site.offset; ++k)
            section.notes[k] = k == i ? call_after_no_op : dropped;
        has_any = true;
    }
    if (has_any)
        close_gaps(link_, code);
}

std::vector<LinkRelaxer::Literal> LinkRelaxer::find_literals(linker::ObjectFile& file) const {
    std::map<LiteralPlace, Literal> found;
    auto keep_pool = [](const InputSection* home, uint64_t offset) {
        if (stretch_of_literal(home, offset))
            CodeSection::of(home)->keeps_literals = true;
    };
    for (InputSection& section : file.sections) {
        if (!section.live || !section.has(SectionFlag::allocated))
            continue;
        CodeSection* code = CodeSection::of(&section);
        for (uint32_t i = 0; i < section.relocations().size(); ++i) {
            Site site(link_, section, i);
            InputSection* home = site.symbol->section;
            uint64_t offset = goal_offset(site) + (site.type() == R_XTENSA_32 ? site.code(0, 4) : 0);
            const Stretch* stretch = stretch_of_literal(home, offset);
            if (!stretch || !code || !is_literal_load(site) || home->file != &file || offset % 4 ||
                offset + 4 > stretch->end()) {
                keep_pool(home, offset);
                continue;
            }
            LiteralPlace place{home, uint32_t(offset)};
            Literal& literal = found.try_emplace(place, Literal{place}).first->second;
            literal.must_stay |= stretch->has(Stretch::stays_as_it_is) || !can_go(link_, place) ||
                                 left_alone_.contains({&section, uint32_t(site.offset)});
            if (site.note() != dropped)
                literal.users.push_back({code, i});
        }
    }
    for (size_t i = file.object.first_global; i < file.symbols.size(); ++i)
        keep_pool(file.symbols[i]->section, file.symbols[i]->value);
    std::vector<Literal> literals;
    for (auto& [place, literal] : found)
        literals.push_back(std::move(literal));
    return literals;
}

// A literal gives way to the nearest equal one before it in its output section, if all its loads reach that.
void LinkRelaxer::share_literals(std::vector<std::vector<Literal>>& by_file) const {
    std::vector<Literal*> in_use;
    for (std::vector<Literal>& of_file : by_file) {
        for (Literal& literal : of_file) {
            literal.must_stay |= CodeSection::of(literal.place.section)->keeps_literals;
            literal.is_gone = literal.users.empty() && !literal.must_stay;
            if (!literal.users.empty() && can_go(link_, literal.place))
                in_use.push_back(&literal);
        }
    }
    std::ranges::stable_sort(in_use, {}, [](const Literal* literal) { return literal->place.address(); });
    std::map<std::pair<const linker::OutputSection*, LiteralValue>, LiteralPlace> nearest;
    for (Literal* literal : in_use) {
        LiteralPlace place = literal->place;
        auto [entry, is_new] = nearest.try_emplace({place.section->output, value_of(link_, place)}, place);
        LiteralPlace other = entry->second;
        auto reaches = [&](Literal::User user) {
            const InputSection& section = user.code->section;
            return section.output == other.section->output &&
                   load_reaches(section.address + section.relocations()[user.relocation].offset, other.address());
        };
        if (is_new || !std::ranges::all_of(literal->users, reaches)) {
            entry->second = place;
        } else if (!literal->must_stay) {
            literal->is_gone = true;
            for (auto [code, relocation] : literal->users) {
                code->section.notes[relocation] = borrows_literal + code->borrowed.size();
                code->borrowed.push_back(linker::Symbol{
                    .section = other.section, .value = other.offset, .kind = linker::Symbol::Kind::defined});
            }
        }
    }
}

void LinkRelaxer::plan() {
    link_.workers.for_each(by_file_, [&](const std::vector<CodeSection*>& of_file) {
        for (CodeSection* code : of_file)
            make_calls_direct(*code);
    });
    std::vector<std::vector<Literal>> literals(by_file_.size());
    link_.workers.run(by_file_.size(), [&](size_t i) { literals[i] = find_literals(*link_.objects[i]); });
    share_literals(literals);
    link_.workers.run(by_file_.size(), [&](size_t i) {
        auto literal = literals[i].begin();
        for (CodeSection* code : by_file_[i]) {
            std::vector<uint32_t> gone;
            for (; literal != literals[i].end() && literal->place.section == &code->section; ++literal)
                if (literal->is_gone)
                    gone.push_back(literal->place.offset);
            remove_literals(*code, gone);
            code->apply_edits();
        }
    });
}

bool LinkRelaxer::find_misfits() {
    size_t known = left_alone_.size();
    std::mutex mutex;
    auto fits = [&](const CodeSection& code, const Site& site) {
        uint64_t place = code.section.address_at(site.offset);
        if (site.note() < borrows_literal)
            return call_reaches(place + (site.note() == call_alone ? 0 : 3), site.symbol->address(site.addend));
        // Two symbols of a script that were equal may have come apart.
        const linker::Symbol& label = code.borrowed[site.note() - borrows_literal];
        LiteralPlace other{label.section, uint32_t(label.value)};
        return load_reaches(place, other.address()) &&
               value_of(link_, other) == value_of(link_, {site.symbol->section, uint32_t(goal_offset(site))});
    };
    link_.workers.for_each(by_file_, [&](const std::vector<CodeSection*>& of_file) {
        for (const CodeSection* code : of_file) {
            for (size_t i = 0; i < code->section.relocations().size(); ++i) {
                Site site(link_, code->section, i);
                if (site.note() > dropped && site.note() != widened_branch && !fits(*code, site)) {
                    std::lock_guard lock(mutex);
                    left_alone_.insert({&code->section, uint32_t(site.offset)});
                }
            }
        }
    });
    return left_alone_.size() > known;
}

bool LinkRelaxer::relax(unsigned pass) {
    if (pass == 0) {
        by_file_.resize(link_.objects.size());
        link_.workers.run(by_file_.size(), [&](size_t i) { by_file_[i] = read_properties(link_, *link_.objects[i]); });
    }
    if (!has_plan_) {
        has_plan_ = link_.options.relax && pass < 2 * most_plans;
        if (has_plan_)
            plan();
        return has_plan_ || pass == 0;
    }
    if (!find_misfits())
        return false;
    link_.workers.for_each(by_file_, [](const std::vector<CodeSection*>& of_file) {
        for (CodeSection* code : of_file)
            code->undo_edits();
    });
    has_plan_ = false;
    return true;
}

} // namespace tenon::xtensa
