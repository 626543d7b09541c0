// A section that the script does not mention goes after the output section that is most like it.
#include "link/passes.h"

#include <algorithm>

namespace tenon::linker {
namespace {

// The orphans of one family stay together, after the section that heads it if the script has that.
enum class Family : uint8_t { note, code, constants, per_thread, data, zeros, not_loaded };

// What sections are compared by: some of their flags, and whether they have bytes.
constexpr uint64_t with_bytes = uint64_t{1} << 63;
constexpr uint64_t all_features =
    with_bytes | SectionFlag::allocated | SectionFlag::writable | SectionFlag::code | SectionFlag::per_thread;

struct Head {
    std::string_view name;
    /// What it is taken to have if the script gives it nothing at all.
    uint64_t features;
};
constexpr uint64_t loaded = with_bytes | SectionFlag::allocated;
constexpr Head family_heads[] = {
    {".note.gnu.build-id", 0},
    {".text", loaded | SectionFlag::code},
    {".rodata", loaded},
    {".tdata", loaded | SectionFlag::writable | SectionFlag::per_thread},
    {".data", loaded | SectionFlag::writable},
    {".bss", SectionFlag::allocated | SectionFlag::writable},
};

struct Character {
    uint64_t features = 0;
    /// `none` is like any.
    SectionKind type = SectionKind::none;
};

Character character_of(const Object::Section& header) {
    return {(header.flags & all_features & ~with_bytes) | (header.type == SectionKind::zeros ? 0 : with_bytes),
            header.type};
}

Family family_of(Character character) {
    uint64_t features = character.features;
    return !(features & SectionFlag::allocated)  ? Family::not_loaded
           : character.type == SectionKind::note ? Family::note
           : features & SectionFlag::per_thread  ? Family::per_thread
           : !(features & with_bytes)            ? Family::zeros
           : features & SectionFlag::writable    ? Family::data
           : features & SectionFlag::code        ? Family::code
                                                 : Family::constants;
}

// The features that must agree where no section has them all.
uint64_t essential_features(Character character) {
    if (character.features & SectionFlag::code)
        return all_features & ~uint64_t{SectionFlag::writable};
    if (!(character.features & SectionFlag::writable))
        return all_features & ~uint64_t{SectionFlag::code};
    return character.features & with_bytes ? with_bytes | SectionFlag::allocated | SectionFlag::per_thread
                                           : uint64_t{SectionFlag::allocated};
}

constexpr size_t no_anchor = SIZE_MAX;

size_t after_overlay(std::span<const Command> commands, size_t anchor) {
    size_t position = anchor + 1;
    for (size_t i = position; anchor != no_anchor && commands[anchor].section->overlay && i < commands.size(); ++i)
        if (commands[i].kind == Command::Kind::move_dot) // Each overlay ends with one.
            return i + 1;
    return position;
}

class OrphanPlacer {
public:
    explicit OrphanPlacer(Link& link) : link_(link), commands_(link.script.commands) {
        for (const Command& command : commands_)
            if (command.section && !command.section->is_discard())
                if (Home& home = homes_[command.section->name]; !home.output)
                    home.output = command.section;
    }

    void add(InputSection& section) {
        bool is_own = section.file == &link_.own;
        bool stays_apart = (link_.is_relocatable() &&
                            section.has(SectionFlag::grouped | SectionFlag::follows_link | SectionFlag::retained)) ||
                           (!is_own && (link_.options.unique_orphans || is_unique(link_, section)));
        std::string_view name = section.name() == "COMMON"         ? ".bss"
                                : section.name() == "LARGE_COMMON" ? ".lbss"
                                : section.name() == ".tcommon"     ? ".tbss"
                                                                   : section.name();
        Home apart;
        Home& home = stays_apart && name == section.name() ? apart : homes_[name];
        if (!home.output) {
            home.output = &link_.script.add_section(name);
            home.output->is_orphan = true;
            made_.push_back(home.output);
        }
        if (!home.rule)
            home.rule = &link_.script.add_rule(*home.output);
        home.rule->add(section);
        if (section.size && link_.options.orphans != LinkOptions::Report::ignore &&
            (!is_own || section.has(SectionFlag::allocated)))
            link_.report(link_.options.orphans,
                         {{}, fmt::format("the script does not place `{}` of {}", section.name(), section.file->name)});
    }

    void insert() {
        std::array<std::vector<OutputSection*>, size_t(Family::not_loaded) + 1> by_family;
        std::vector<Family> in_order_met;
        for (OutputSection* output : made_) {
            Family family = link_.is_relocatable() ? Family::not_loaded : family_of(*character_of_inputs(*output));
            if (by_family[size_t(family)].empty() && family != Family::not_loaded)
                in_order_met.push_back(family);
            by_family[size_t(family)].push_back(output);
        }
        if (link_.traits().has_glue_orphans)
            std::stable_partition(in_order_met.begin(), in_order_met.end(),
                                  [](Family family) { return family == Family::code; });
        auto header_of = [](const OutputSection* output) { return output->commands[0].rule->sections[0]->header; };
        // Notes that are aligned alike share a segment, and a thread's zeros come after its data.
        std::ranges::stable_sort(by_family[size_t(Family::note)], std::greater(),
                                 [&](const OutputSection* output) { return header_of(output)->alignment; });
        std::vector<OutputSection*>& per_thread = by_family[size_t(Family::per_thread)];
        std::stable_partition(per_thread.begin(), per_thread.end(), [&](const OutputSection* output) {
            return header_of(output)->type != SectionKind::zeros;
        });
        for (Family family : in_order_met) {
            const std::vector<OutputSection*>& outputs = by_family[size_t(family)];
            size_t anchor = find_anchor(family, *outputs[0]);
            // A family is not split.
            for (const std::vector<OutputSection*>& others : by_family)
                if (anchor != no_anchor && commands_[anchor].section->is_orphan)
                    if (auto found = std::ranges::find(others, commands_[anchor].section); found != others.end())
                        anchor += others.end() - found - 1;
            for (size_t i = 0; anchor != no_anchor && i < outputs.size(); ++i) {
                outputs[i]->region_name = commands_[anchor].section->region_name;
                outputs[i]->load_region_name = commands_[anchor].section->load_region_name;
            }
            // The default script's symbols are meant to lie beyond the orphans.
            bool is_default = !link_.script.replaces_default && anchor != no_anchor;
            insert_at(is_default ? after_overlay(commands_, anchor) : position_after(commands_, anchor), outputs);
        }
        insert_at(commands_.size(), by_family[size_t(Family::not_loaded)]);
    }

private:
    struct Home {
        OutputSection* output = nullptr;
        InputRule* rule = nullptr;
    };

    void insert_at(size_t position, const std::vector<OutputSection*>& outputs) {
        commands_.insert(commands_.begin() + position, outputs.size(), {.kind = Command::Kind::section});
        for (OutputSection* output : outputs)
            commands_[position++].section = output;
    }

    // The linker's tables are still empty here. Most stay so, unless the output is dynamic.
    std::optional<Character> character_of_inputs(const OutputSection& output) const {
        std::optional<Character> found;
        for_each_rule(output, [&](const InputRule& rule) {
            for (const InputSection* input : rule.sections) {
                if (input->file == &link_.own && !input->size && !link_.is_dynamic && (found || !output.is_orphan))
                    continue;
                Character own = character_of(*input->header);
                found = {own.features | (found ? found->features : 0), found ? found->type : own.type};
            }
        });
        return found;
    }

    Character character_in_script(OutputSection& output) const {
        describe_output(output);
        std::optional<Character> found = character_of_inputs(output);
        if (found && output.kind == OutputSection::Kind::no_load)
            return {found->features & ~with_bytes, SectionKind::zeros};
        if (found)
            return {found->features & ~uint64_t{output.is_allocated() ? 0 : SectionFlag::allocated}, found->type};
        if (output.has_contents)
            return {SectionFlag::allocated, SectionKind::bytes};
        auto head = std::ranges::find(family_heads, output.name, &Head::name);
        bool is_bare = std::ranges::all_of(output.commands, &Command::rule);
        return {is_bare && head != std::end(family_heads) ? head->features : 0};
    }

    size_t find_anchor(Family family, const OutputSection& output) {
        for (size_t i = 0; i < commands_.size(); ++i)
            if (commands_[i].section && commands_[i].section->name == family_heads[size_t(family)].name)
                return i;
        // Orphans that come later in the inputs do not count, though the glue before those of code does.
        constexpr SectionKind glue_type{UINT32_MAX};
        Character orphan = *character_of_inputs(output);
        std::vector<Character> characters(commands_.size());
        size_t last_code = no_anchor;
        for (size_t i = 0; i < commands_.size(); ++i) {
            OutputSection* other = commands_[i].section;
            if (other && !other->is_discard() && !(other->is_orphan && other->rank > output.rank))
                characters[i] = character_in_script(*other);
            else if (other && other->is_orphan && link_.traits().has_glue_orphans &&
                     family_of(*character_of_inputs(*other)) == Family::code)
                characters[i] = {loaded | SectionFlag::code, glue_type};
            if (characters[i].features & SectionFlag::code)
                last_code = i;
        }
        for (bool same_type : {true, false}) {
            for (uint64_t mask : {all_features, essential_features(orphan)}) {
                if (family == Family::per_thread && mask != all_features)
                    return anchor_for_thread_data(characters, orphan);
                for (size_t i = characters.size(); i--;)
                    if (!((characters[i].features ^ orphan.features) & mask) &&
                        (!same_type || characters[i].type == orphan.type || characters[i].type == SectionKind::none))
                        return i;
            }
        }
        return link_.traits().has_glue_orphans ? last_code : no_anchor;
    }

    // A thread's sections must be neighbours.
    static size_t anchor_for_thread_data(const std::vector<Character>& characters, Character orphan) {
        size_t found = no_anchor;
        bool is_among_them = false;
        for (size_t i = 0; i < characters.size(); ++i) {
            uint64_t features = characters[i].features;
            bool is_per_thread = features & SectionFlag::per_thread;
            if (is_per_thread ? orphan.features & ~features & with_bytes : is_among_them && features)
                break;
            is_among_them |= is_per_thread;
            if (is_per_thread || (features & with_bytes && features & SectionFlag::allocated))
                found = i;
        }
        return found;
    }

    Link& link_;
    std::vector<Command>& commands_;
    NameMap<Home> homes_;
    std::vector<OutputSection*> made_;
};

} // namespace

// The assignments after a section mark its end, and a move of `.` belongs to the next section, if that is loaded.
size_t position_after(std::span<const Command> commands, size_t anchor) {
    std::optional<size_t> first_move;
    bool has_start_address = anchor != no_anchor;
    for (size_t i = after_overlay(commands, anchor); i < commands.size(); ++i) {
        if (OutputSection* next = commands[i].section) {
            describe_output(*next);
            return next->is_allocated() || !next->has_contents ? first_move.value_or(i) : i;
        }
        if (commands[i].kind == Command::Kind::move_dot && std::exchange(has_start_address, true) && !first_move)
            first_move = i;
    }
    return commands.size();
}

void place_orphans(Link& link, const std::vector<InputSection*>& orphans) {
    OrphanPlacer placer(link);
    for (InputSection* section : orphans)
        placer.add(*section);
    placer.insert();
}

} // namespace tenon::linker
