// Puts the sections of literals where GNU ld has them: together, as far forward as their loads reach. Equal literals
// can then be shared.
#include "arch/xtensa/link.h"
#include "arch/xtensa/relocations.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace tenon::xtensa {
namespace {

using linker::InputRule;
using linker::InputSection;

constexpr uint64_t load_reach = 256 << 10;

// The pieces of `.init` and `.fini` run from top to bottom.
bool may_reorder(const InputRule& rule) {
    return !rule.sort_files && !rule.first_file_only &&
           std::ranges::none_of(rule.patterns, [](const linker::SectionPattern& pattern) {
               bool is_sorted = pattern.sort[0] != linker::SortKey{} && pattern.sort[0] != linker::SortKey::none;
               return is_sorted || pattern.name.text() == ".init" || pattern.name.text() == ".fini";
           });
}

// Where each section would end, counted from the start of the first.
std::unordered_map<const InputSection*, uint64_t> ends_in(std::span<InputRule* const> rules) {
    std::unordered_map<const InputSection*, uint64_t> ends;
    uint64_t offset = 0;
    for (const InputRule* rule : rules)
        for (const InputSection* section : rule->sections)
            ends[section] = offset = align_up(offset, section->header->alignment) + section->size;
    return ends;
}

class PoolPlacer {
public:
    explicit PoolPlacer(linker::Link& link) : link_(link) {}

    void place(linker::OutputSection& output) {
        for (linker::Command& command : output.commands)
            if (command.rule)
                find_users(*command.rule);
        for (linker::Command& command : output.commands) {
            if (!command.rule)
                continue;
            bool is_free = may_reorder(*command.rule);
            put_before_users(*command.rule, is_free);
            if (!is_free)
                continue;
            // Code with no literals need not lie between any load and its pool.
            std::vector<InputSection*>& sections = command.rule->sections;
            std::stable_partition(sections.begin(), sections.end(), [&](const InputSection* section) {
                return last_user_.contains(section) || pools_of_.contains(section);
            });
            gather({&command.rule, 1});
        }
        if (!link_.options.relax)
            return;
        // No pool passes an assignment, which may be there to mark off what lies before it.
        std::vector<InputRule*> rules;
        for (linker::Command& command : output.commands) {
            if (command.rule)
                rules.push_back(command.rule);
            else if (command.value && !command.data && command.kind != linker::Command::Kind::fill)
                gather(std::exchange(rules, {}));
        }
        gather(rules);
    }

private:
    void find_users(const InputRule& rule) {
        for (const InputSection* section : rule.sections) {
            for (size_t i = 0; section->is_code() && i < section->relocations().size(); ++i) {
                linker::Site site(link_, *section, i);
                if (!is_literal_load(site))
                    continue;
                std::vector<InputSection*>& pools = pools_of_[section];
                InputSection* pool = site.symbol->section;
                if (pool && pool != section && pool->live && pool->file && pool->is_code() &&
                    holds_only_literals(*pool) && (pools.empty() || pools.back() != pool)) {
                    pools.push_back(pool);
                    last_user_[pool] = section;
                }
            }
        }
    }

    // Literals that the script puts later in the same output section, or does not mention, move up too.
    void put_before_users(InputRule& rule, bool moves_all) {
        std::vector<InputSection*> sections = std::exchange(rule.sections, {});
        std::unordered_set<const InputSection*> of_rule(sections.begin(), sections.end());
        for (InputSection* section : sections) {
            if (auto pools = pools_of_.find(section); pools != pools_of_.end())
                for (InputSection* pool : pools->second)
                    if ((pool->output == rule.output || !pool->pattern) && placed_.insert(pool).second)
                        rule.add(*pool);
            bool waits = moves_all && last_user_.contains(section) && of_rule.contains(last_user_[section]);
            if (!waits && placed_.insert(section).second)
                rule.sections.push_back(section);
        }
    }

    // Moves each pool up to the group before it. One that is too far starts a new group, and stays the last of that.
    void gather(std::span<InputRule* const> rules) {
        auto ends = ends_in(rules);
        std::unordered_map<const InputSection*, uint64_t> member_starts;
        // The group grows at the end of `front`, and `waiting` is what has come since.
        InputRule* front = nullptr;
        std::vector<std::pair<InputRule*, InputSection*>> waiting;
        // The second is the longest distance of the loads in `waiting`, which each move adds to.
        uint64_t group_end = 0, longest = 0;
        auto close_group = [&] {
            for (auto [rule, section] : std::exchange(waiting, {}))
                rule->sections.push_back(section);
            member_starts = {};
            longest = 0;
        };
        for (InputRule* rule : rules) {
            for (InputSection* section : std::exchange(rule->sections, {})) {
                if (auto pools = pools_of_.find(section); pools != pools_of_.end())
                    for (const InputSection* pool : pools->second)
                        if (auto start = member_starts.find(pool); start != member_starts.end())
                            longest = std::max(longest, align_up(ends[section], 4) - start->second);
                auto user = last_user_.find(section);
                if (user == last_user_.end() || user->second->output != section->output) {
                    waiting.emplace_back(rule, section);
                    continue;
                }
                uint64_t user_end = align_up(std::max(ends[user->second], ends[section]), 4);
                bool is_too_far =
                    front && !waiting.empty() && std::max(longest + section->size, user_end - group_end) > load_reach;
                if (!front || is_too_far) {
                    close_group();
                    front = rule;
                    group_end = ends[section] - section->size;
                }
                if (is_too_far) {
                    waiting.emplace_back(rule, section);
                    continue;
                }
                longest += longest ? section->size : 0;
                member_starts[section] = std::exchange(group_end, group_end + section->size);
                front->sections.push_back(section);
            }
        }
        close_group();
    }

    linker::Link& link_;
    std::unordered_set<const InputSection*> placed_;
    /// Each section that has an `l32r`, with the pools that are sections of their own.
    std::unordered_map<const InputSection*, std::vector<InputSection*>> pools_of_;
    std::unordered_map<const InputSection*, const InputSection*> last_user_;
};

} // namespace

bool holds_only_literals(const InputSection& section) {
    std::string_view name = section.name();
    return name.ends_with(".literal") || name.starts_with(".literal.") || name.starts_with(".gnu.linkonce.literal.");
}

void place_literal_sections(linker::Link& link) {
    PoolPlacer placer(link);
    for (linker::OutputSection* output : link.outputs)
        if (output->flags & SectionFlag::code)
            placer.place(*output);
}

} // namespace tenon::xtensa
