// `--icf`: keeps one of each set of sections that would behave alike. Two are alike if their bytes, unwind frames and
// relocations are, and what those refer to is alike in turn. So all start with a hash of their own contents, and each
// round mixes in the hashes of what they refer to, until no set splits any more.
#include "link/layout/eh_frame.h"
#include "link/output/output.h"
#include "link/passes.h"
#include "link/site.h"
#include "support/text.h"

#include <algorithm>

namespace tenon::linker {
namespace {

constexpr size_t candidates_per_job = 256, folding_shards = 16;

struct Candidate {
    InputSection* section;
    QuickHash hash = {}, next_hash = {};
    /// The other candidates that it refers to, in order.
    std::vector<const Candidate*> goals = {};
    /// The first of its set.
    Candidate* leader = nullptr;
    bool has_twin = false;
};

QuickHash hash_of_words(std::span<const uint64_t> words) {
    return quick_hash({reinterpret_cast<const uint8_t*>(words.data()), words.size_bytes()});
}

bool may_fold(const Link& link, const InputSection& section) {
    std::string_view name = section.name();
    bool is_constant = !section.has(SectionFlag::writable) || name.starts_with(".data.rel.ro");
    return section.live && section.size && is_constant && section.has(SectionFlag::allocated) && !section.marked &&
           !section.has(SectionFlag::follows_link | SectionFlag::retained | SectionFlag::per_thread) &&
           section.role == InputSection::Role::plain && section.header->type == SectionKind::bytes &&
           name.starts_with('.') && name != ".init" && name != ".fini" && !link.target->is_literal_pool(section) &&
           !section.kept;
}

// The string or constant that starts there, or nothing if none does.
std::span<const uint8_t> constant_at(const InputSection& section, uint64_t offset) {
    std::span<const uint8_t> bytes = section.bytes();
    uint64_t unit = section.header->entry_size;
    if (section.role != InputSection::Role::mergeable || offset >= bytes.size() || offset % unit)
        return {};
    if (!section.has(SectionFlag::strings))
        return bytes.subspan(offset, unit);
    if (unit > 1 || (offset && bytes[offset - 1]))
        return {};
    return {bytes.begin() + offset, std::min(std::find(bytes.begin() + offset, bytes.end(), 0), bytes.end() - 1) + 1};
}

class Folder {
public:
    explicit Folder(Link& link) : link_(link), files_(link.objects.size()) {}

    void run() {
        link_.workers.for_each(link_.objects, [&](ObjectFile* file) { find_candidates(*file); });
        link_.workers.for_each(link_.objects, [&](const ObjectFile* file) { hash_contents(*file); });
        for (FileState& file : files_)
            for (Candidate& candidate : file.candidates)
                active_.push_back(&candidate);
        for (form_sets(); !active_.empty();) {
            size_t before = std::count_if(active_.begin(), active_.end(), [](auto* c) { return c->leader == c; });
            mix_in_goals();
            if (form_sets() == before)
                break;
        }
        fold();
    }

private:
    struct FileState {
        std::vector<Candidate> candidates;
        /// By the section's index.
        std::vector<Candidate*> by_section;
    };

    Candidate* candidate_of(const InputSection* section) const {
        if (!section || section->file->order >= files_.size())
            return nullptr;
        const std::vector<InputSection>& all = section->file->sections;
        bool is_listed = std::less_equal()(all.data(), section) && std::less()(section, all.data() + all.size());
        return is_listed ? files_[section->file->order].by_section[section - all.data()] : nullptr;
    }

    void find_candidates(ObjectFile& file) {
        FileState& state = files_[file.order];
        for (InputSection& section : file.sections)
            if (may_fold(link_, section))
                state.candidates.push_back({&section});
        state.by_section.resize(file.sections.size());
        for (Candidate& candidate : state.candidates)
            state.by_section[candidate.section - file.sections.data()] = &candidate;
    }

    void describe_goal(const Site& site, Candidate& user, std::vector<uint64_t>& words) const {
        enum : uint64_t { by_symbol, by_set, by_value, by_place };
        const Symbol& symbol = *site.symbol;
        bool is_section = symbol.type == SymbolType::section;
        uint64_t offset = symbol.value + (is_section ? site.addend : 0);
        uint64_t addend = is_section ? 0 : site.addend, kind = uint64_t(symbol.type) << 8 | symbol.marks;
        if (!symbol.section || symbol.preemptible || symbol.set_by_script || site.formula.referent == Referent::size) {
            // The symbol that stands for none is a different one in each file.
            words.insert(words.end(), {by_symbol, symbol.name.empty() ? symbol.value : uintptr_t(&symbol), addend});
        } else if (const Candidate* goal = candidate_of(symbol.section)) {
            words.insert(words.end(), {by_set, offset, addend, kind});
            user.goals.push_back(goal);
        } else if (std::span<const uint8_t> constant = constant_at(*symbol.section, offset);
                   !constant.empty() && symbol.binding == Binding::local) {
            QuickHash hash = quick_hash(constant);
            words.insert(words.end(), {by_value, hash[0], hash[1], addend, symbol.section->header->alignment});
        } else {
            words.insert(words.end(), {by_place, uintptr_t(symbol.section), offset, addend, kind});
        }
    }

    // Adds bytes `begin` to `end` of a section, and relocations `first` to `last`, to what a candidate's hash covers.
    void absorb(Candidate& candidate, const InputSection& section, uint64_t begin, uint64_t end, size_t first,
                size_t last, std::vector<uint64_t>& words) const {
        QuickHash bytes = quick_hash(section.bytes().subspan(begin, end - begin));
        words = {candidate.hash[0], candidate.hash[1], bytes[0], bytes[1]};
        for (size_t i = first; i < last; ++i) {
            Site site(link_, section, i);
            words.insert(words.end(), {site.offset - begin, site.type()});
            describe_goal(site, candidate, words);
        }
        candidate.hash = hash_of_words(words);
    }

    void absorb_frames(const InputSection& section, std::vector<uint64_t>& words) const {
        constexpr uint32_t length_and_cie = 8;
        const UnwindFrames& frames = UnwindFrames::of(section);
        for (const UnwindFrames::Record& record : frames.records) {
            Candidate* candidate =
                record.section && record.section->file == section.file ? candidate_of(record.section) : nullptr;
            if (!candidate)
                continue;
            for (const UnwindFrames::Record* part : {&frames.records[record.cie], &record}) {
                // The last record of a file has more padding. Since all padding is zeros, those at the end do not
                // count.
                uint32_t end = part->offset + part->size;
                while (end > part->offset + length_and_cie && !section.bytes()[end - 1])
                    --end;
                absorb(*candidate, section, part->offset + length_and_cie, end, part->first_relocation,
                       part->end_relocation, words);
            }
        }
    }

    void hash_contents(const ObjectFile& file) {
        std::vector<uint64_t> words;
        auto absorb_all = [&](Candidate& candidate, const InputSection& section) {
            absorb(candidate, section, 0, section.bytes().size(), 0, section.relocations().size(), words);
        };
        for (Candidate& candidate : files_[file.order].candidates) {
            // Only those that the script puts in the same place are alike.
            const InputSection& section = *candidate.section;
            candidate.hash = {section.pattern ? uintptr_t(link_.patterns[section.pattern]->rule)
                                              : hash_name(section.name()),
                              section.header->flags & ~SectionFlag::grouped};
            absorb_all(candidate, section);
        }
        for (const InputSection& section : file.sections) {
            if (section.live && section.role == InputSection::Role::unwind_frames)
                absorb_frames(section, words);
            else if (section.live && section.header->link && section.has(SectionFlag::allocated))
                if (Candidate* leader = candidate_of(&file.sections[section.header->link]))
                    absorb_all(*leader, section);
        }
    }

    void mix_in_goals() {
        link_.workers.run_in_ranges(active_.size(), candidates_per_job, [&](size_t begin, size_t end) {
            std::vector<uint64_t> words;
            for (Candidate* candidate : std::span(active_).subspan(begin, end - begin)) {
                words.assign(candidate->hash.begin(), candidate->hash.end());
                for (const Candidate* goal : candidate->goals)
                    words.insert(words.end(), goal->hash.begin(), goal->hash.end());
                candidate->next_hash = hash_of_words(words);
            }
        });
        for (Candidate* candidate : active_)
            candidate->hash = candidate->next_hash;
    }

    // Gives the number of sets. A candidate that is alone in its set stays so, and its hash is final.
    size_t form_sets() {
        std::array<std::vector<Candidate*>, folding_shards> shards;
        for (Candidate* candidate : active_)
            shards[candidate->hash[1] % folding_shards].push_back(candidate);
        std::atomic<size_t> count = 0;
        link_.workers.for_each(shards, [&](const std::vector<Candidate*>& shard) {
            std::vector<Candidate*> leaders;
            HashIndex index;
            for (Candidate* candidate : shard) {
                uint32_t& entry = index.claim(candidate->hash[0],
                                              [&](uint32_t at) { return leaders[at - 1]->hash == candidate->hash; });
                if (!entry) {
                    leaders.push_back(candidate);
                    entry = leaders.size();
                }
                candidate->leader = leaders[entry - 1];
                candidate->has_twin = candidate->leader->has_twin = candidate->leader != candidate;
            }
            count += leaders.size();
        });
        std::erase_if(active_, [](const Candidate* candidate) { return !candidate->has_twin; });
        return count;
    }

    void fold() {
        for (const Candidate* candidate : active_) {
            InputSection &kept = *candidate->leader->section, &twin = *candidate->section;
            if (&kept == &twin)
                continue;
            kept.header->alignment = std::max(kept.header->alignment, twin.header->alignment);
            twin.live = false;
            if (link_.options.print_folded_sections)
                append(link_.result.report, "folding section `{}` of {} into `{}` of {}\n", twin.name(),
                       twin.file->name, kept.name(), kept.file->name);
        }
        link_.workers.for_each(link_.objects, [&](ObjectFile* file) {
            std::vector<InputSection*> followers;
            for (InputSection& section : file->sections)
                if (section.live && section.header->link)
                    followers.push_back(&section);
            discard_followers(*file, followers);
            for (Symbol& symbol : file->locals)
                redirect(symbol);
        });
        for_each_symbol(link_, [&](Symbol& symbol) { redirect(symbol); });
    }

    void redirect(Symbol& symbol) const {
        if (const Candidate* candidate = candidate_of(symbol.section))
            symbol.section = candidate->leader->section;
    }

    Link& link_;
    std::vector<FileState> files_;
    /// Those that may still have a twin, in the order of the inputs.
    std::vector<Candidate*> active_;
};

} // namespace

void fold_identical_sections(Link& link) {
    if (link.is_relocatable())
        fail({}, "`--icf` needs the whole program, so it cannot go with `-r`");
    mark_significant_addresses(link);
    Folder(link).run();
}

} // namespace tenon::linker
