// Keeps one copy of each string or constant in the sections that allow it. With debug information these are most of a
// link's hashing, so the pieces are dealt into shards by their hashes, and each shard is merged on its own.
#include "link/layout/merge.h"

#include "link/passes.h"
#include "link/site.h"

#include <algorithm>

namespace tenon::linker {
namespace {

constexpr unsigned shard_bits = 4;
// Below this a group has one shard, which keeps its pieces in the order of the input.
constexpr uint64_t bytes_worth_sharding = 128 << 10;
constexpr uint64_t bytes_for_each_seen = 256, most_seen = 1 << 18;

class MergedInput;

/// A piece of one of a group's inputs, which are numbered from 1.
struct alignas(8) PieceName {
    uint32_t input = 0, piece = 0;
};

struct MergeGroup {
    const Object::Section* like;
    std::vector<MergedInput*> inputs = {};
    std::vector<InputSection*> shards = {};
    uint64_t input_size = 0;
    /// By hash, a piece that some thread has seen. Any may be missing.
    std::vector<std::atomic<PieceName>> seen = {};
};

class MergedInput final : public SplitSection {
public:
    explicit MergedInput(uint32_t number) : number_(number) {}

    // In C++ most strings have come before. Finding that out now, while they are in the cache, spares the shards
    // reading them again. A first copy always goes to its shard, so the result does not depend on what was seen.
    void deal(MergeGroup& among) {
        std::vector<uint32_t> own;
        for (uint32_t i = 0; i + 1 < pieces.size(); ++i)
            if (among.seen.empty() || !is_repeat(among, i))
                own.push_back(i);
        auto shard_of = [&](uint32_t piece) {
            return pieces[piece].value >> (32 - shard_bits) & (among.shards.size() - 1);
        };
        for (uint32_t piece : own)
            ++shard_starts[shard_of(piece) + 1];
        for (size_t shard = 1; shard < shard_starts.size(); ++shard)
            shard_starts[shard] += shard_starts[shard - 1];
        by_shard.resize(own.size());
        auto next = shard_starts;
        for (uint32_t piece : own)
            by_shard[next[shard_of(piece)]++] = piece;
    }

    void copy_places_of_repeats(const MergeGroup& among) {
        for (auto [piece, earlier] : repeats_)
            pieces[piece].value = among.inputs[earlier.input - 1]->pieces[earlier.piece].value;
    }

    std::span<const uint32_t> in_shard(size_t shard) const {
        return std::span(by_shard).subspan(shard_starts[shard], shard_starts[shard + 1] - shard_starts[shard]);
    }

    // A piece's value is its offset in its shard, and last in the group.
    uint64_t address_at(const InputSection&, uint64_t offset) const override {
        const Piece& piece = piece_at(offset);
        return group->address + piece.value + (offset - piece.offset);
    }
    void write(Link&, const InputSection&, uint8_t*) const override {}

    std::vector<uint32_t> by_shard;
    std::array<uint32_t, (1 << shard_bits) + 1> shard_starts = {};
    /// The first shard.
    const InputSection* group = nullptr;

private:
    bool is_repeat(MergeGroup& among, uint32_t piece) {
        auto slot_of = [&](size_t at) -> std::atomic<PieceName>& {
            return among.seen[pieces[std::min(at, pieces.size() - 1)].value & (among.seen.size() - 1)];
        };
        constexpr size_t lead = 8;
        __builtin_prefetch(&slot_of(piece + lead));
        std::atomic<PieceName>& slot = slot_of(piece);
        PieceName earlier = slot.load(std::memory_order_acquire);
        const MergedInput* other = earlier.input && earlier.input < number_ ? among.inputs[earlier.input - 1] : nullptr;
        if (other && other->pieces[earlier.piece].value == pieces[piece].value &&
            other->text_of(earlier.piece) == text_of(piece)) {
            repeats_.emplace_back(piece, earlier);
            return true;
        }
        slot.store({number_, piece}, std::memory_order_release);
        return false;
    }

    uint32_t number_;
    std::vector<std::pair<uint32_t, PieceName>> repeats_;
};

struct MergeJob {
    MergeGroup* group;
    size_t index;
    InputSection* section;
};

void merge_shard(const MergeGroup& group, size_t shard) {
    struct Unique {
        const char* text;
        uint32_t size, offset;
    };
    size_t count = 0;
    for (const MergedInput* input : group.inputs)
        count += input->in_shard(shard).size();
    std::vector<Unique> uniques;
    uniques.reserve(count);
    HashIndex index;
    index.reserve(count + 1);
    uint64_t size = 0, alignment = group.like->alignment;
    for (MergedInput* input : group.inputs) {
        for (uint32_t piece : input->in_shard(shard)) {
            std::string_view text = input->text_of(piece);
            uint32_t& entry = index.claim(input->pieces[piece].value, [&](uint32_t at) {
                return std::string_view(uniques[at - 1].text, uniques[at - 1].size) == text;
            });
            if (!entry) {
                uniques.push_back({text.data(), uint32_t(text.size()), uint32_t(size)});
                size = align_up(size + text.size(), alignment);
                entry = uniques.size();
            }
            input->pieces[piece].value = uniques[entry - 1].offset;
        }
    }
    Link::fill(*group.shards[shard], size, [uniques = std::move(uniques), size, alignment](uint8_t* out) {
        if (alignment > 1)
            std::memset(out, 0, size);
        for (const Unique& unique : uniques)
            std::memcpy(out + unique.offset, unique.text, unique.size);
    });
}

// Each group takes the place of its first member.
void form_groups(Link& link, InputRule& rule, std::deque<MergeGroup>& groups, std::vector<MergeJob>& members) {
    std::vector<std::pair<size_t, MergeGroup*>> places;
    std::vector<InputSection*> others;
    for (InputSection* section : rule.sections) {
        if (section->role != InputSection::Role::mergeable) {
            others.push_back(section);
            continue;
        }
        const Object::Section& header = *section->header;
        auto place = std::find_if(places.begin(), places.end(), [&](const auto& candidate) {
            return can_merge_together(*candidate.second->like, header);
        });
        if (place == places.end())
            place = places.insert(place, {others.size(), &groups.emplace_back(MergeGroup{&header})});
        auto input = std::make_unique<MergedInput>(place->second->inputs.size() + 1);
        place->second->inputs.push_back(input.get());
        place->second->input_size += section->size;
        section->contents = std::move(input);
        members.push_back({place->second, 0, section});
    }
    for (auto place = places.rbegin(); place != places.rend(); ++place) {
        MergeGroup& group = *place->second;
        if (group.input_size >= bytes_worth_sharding)
            group.seen = std::vector<std::atomic<PieceName>>(
                std::bit_ceil(std::min(group.input_size / bytes_for_each_seen, most_seen)));
        for (int count = group.input_size < bytes_worth_sharding ? 1 : 1 << shard_bits; count--;) {
            InputSection& shard =
                link.make_section(group.like->name, group.like->type, group.like->flags, group.like->alignment);
            shard.header->entry_size = group.like->entry_size;
            shard.output = rule.output;
            group.shards.push_back(&shard);
        }
        others.insert(others.begin() + place->first, group.shards.begin(), group.shards.end());
    }
    rule.sections = std::move(others);
}

// Sharing tails takes a sort, so it is for those who count their bytes or ask for it.
bool is_merged_in_place(const Link& link, const OutputSection& output) {
    return link.options.optimisation >= 2 || (output.is_allocated() && link.has_chosen_layout());
}

} // namespace

void SplitSection::split(const InputSection& section) {
    std::span<const uint8_t> bytes = section.bytes();
    text = {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
    uint64_t unit = section.header->entry_size;
    bool is_strings = section.has(SectionFlag::strings);
    pieces.reserve(text.size() / (is_strings ? 32 : unit) + 2);
    first_in_block_.reserve((text.size() >> block_bits) + 1);
    for (size_t at = 0, end; at < text.size(); at = end) {
        end = is_strings ? end_of_string(at, unit) : at + unit;
        while (first_in_block_.size() << block_bits < end)
            first_in_block_.push_back(pieces.size());
        pieces.push_back({uint32_t(at), uint32_t(hash_name(text.substr(at, end - at)))});
    }
    pieces.push_back({uint32_t(text.size()), 0});
}

size_t SplitSection::end_of_string(size_t at, size_t unit) const {
    if (unit == 1)
        return std::min(text.find('\0', at), text.size() - 1) + 1;
    while (at + unit < text.size() && text.substr(at, unit).find_first_not_of('\0') != text.npos)
        at += unit;
    return at + unit;
}

bool can_merge_together(const Object::Section& a, const Object::Section& b) {
    return a.entry_size == b.entry_size && a.alignment == b.alignment &&
           !((a.flags ^ b.flags) & (SectionFlag::strings | SectionFlag::allocated));
}

void merge_constants(Link& link) {
    std::vector<OutputSection*> in_place;
    std::copy_if(link.outputs.begin(), link.outputs.end(), std::back_inserter(in_place),
                 [&](const OutputSection* output) { return is_merged_in_place(link, *output); });
    merge_in_place(link, in_place);

    std::deque<MergeGroup> groups;
    std::vector<MergeJob> members, shards;
    for (InputRule& rule : link.script.rules)
        if (rule.has_mergeable && !is_merged_in_place(link, *rule.output))
            form_groups(link, rule, groups, members);
    std::stable_sort(members.begin(), members.end(), [](const MergeJob& a, const MergeJob& b) {
        return std::bit_width(a.section->size >> 22) > std::bit_width(b.section->size >> 22);
    });
    auto input_of = [](const MergeJob& job) -> MergedInput& {
        return static_cast<MergedInput&>(*job.section->contents);
    };
    link.workers.for_each(members, [&](const MergeJob& job) {
        input_of(job).split(*job.section);
        input_of(job).deal(*job.group);
    });

    for (MergeGroup& group : groups)
        for (size_t i = 0; i < group.shards.size(); ++i)
            shards.push_back({&group, i, group.shards[i]});
    link.workers.for_each(shards, [](const MergeJob& job) { merge_shard(*job.group, job.index); });

    link.workers.for_each(members, [&](const MergeJob& job) {
        MergedInput& input = input_of(job);
        input.group = job.group->shards[0];
        uint64_t start = 0;
        for (size_t shard = 0; shard < job.group->shards.size(); start += job.group->shards[shard++]->size)
            for (uint32_t piece : input.in_shard(shard))
                input.pieces[piece].value += start;
        if (start > UINT32_MAX)
            fail({}, "the merged contents of `{}` are larger than 4 GiB", job.section->name());
    });
    link.workers.for_each(members, [&](const MergeJob& job) { input_of(job).copy_places_of_repeats(*job.group); });
}

} // namespace tenon::linker
