// A section that the script does not mention goes after the output section that is most like it.
#include "link/passes.h"

#include <algorithm>
#include <map>

namespace tenon::linker {
namespace {

// In the usual order of an image.
enum class Family : uint8_t { note, code, constants, tls_data, tls_zeros, data, zeros, not_loaded };
constexpr std::string_view family_heads[] = {
    ".note.gnu.build-id", ".text", ".rodata", ".tdata", ".tbss", ".data", ".bss"};

Family family_of(const OutputSection& output) {
    if (!output.is_allocated())
        return Family::not_loaded;
    if (output.flags & SectionFlag::per_thread)
        return output.has_bytes() ? Family::tls_data : Family::tls_zeros;
    if (!output.has_bytes())
        return Family::zeros;
    if (output.flags & SectionFlag::writable)
        return Family::data;
    return output.flags & SectionFlag::code   ? Family::code
           : output.type == SectionKind::note ? Family::note
                                              : Family::constants;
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
        bool stays_apart = link_.is_relocatable() &&
                           section.has(SectionFlag::grouped | SectionFlag::follows_link | SectionFlag::retained);
        std::string_view name = section.name() == "COMMON" ? ".bss" : section.name();
        Home apart;
        Home& home = stays_apart ? apart : homes_[name];
        if (!home.output) {
            home.output = &link_.script.add_section(name);
            home.output->is_orphan = true;
            made_.push_back(home.output);
        }
        if (!home.rule)
            home.rule = &link_.script.add_rule(*home.output);
        home.rule->add(section);
        if (section.size && link_.options.orphans != LinkOptions::Report::ignore)
            link_.report(link_.options.orphans,
                         {{}, fmt::format("the script does not place `{}` of {}", section.name(), section.file->name)});
    }

    void insert() {
        std::array<std::vector<OutputSection*>, size_t(Family::not_loaded) + 1> by_family;
        for (OutputSection* output : made_)
            by_family[size_t(needs_position(*output) ? family_of(*output) : Family::not_loaded)].push_back(output);

        std::multimap<size_t, OutputSection*> before_command;
        for (size_t family = 0; family < by_family.size(); ++family) {
            if (by_family[family].empty())
                continue;
            size_t anchor = find_anchor(Family(family));
            for (OutputSection* output : by_family[family]) {
                if (anchor < commands_.size()) {
                    output->region_name = commands_[anchor].section->region_name;
                    output->load_region_name = output->has_bytes() ? commands_[anchor].section->load_region_name : "";
                }
                before_command.emplace(position_after(anchor), output);
            }
        }
        std::vector<Command> merged;
        auto next = before_command.begin();
        for (size_t i = 0; i <= commands_.size(); ++i) {
            for (; next != before_command.end() && next->first == i; ++next)
                merged.push_back({.kind = Command::Kind::section, .section = next->second});
            if (i < commands_.size())
                merged.push_back(commands_[i]);
        }
        commands_ = std::move(merged);
    }

private:
    struct Home {
        OutputSection* output = nullptr;
        InputRule* rule = nullptr;
    };

    // The linker's own tables are still empty here, so the first input says what the section is.
    bool needs_position(OutputSection& output) const {
        describe_output(output);
        if (const InputSection& first = *output.commands[0].rule->sections[0]; output.inert) {
            output.type = first.header->type;
            output.flags = first.header->flags;
        }
        return output.is_allocated() && !link_.is_relocatable();
    }

    void describe_script_sections() {
        if (!std::exchange(has_described_, true))
            for (const Command& command : commands_)
                if (command.section)
                    describe_output(*command.section);
    }

    // The index of a command, or the number of commands if the section goes at the end.
    size_t find_anchor(Family family) {
        if (family == Family::not_loaded)
            return commands_.size();
        auto last_where = [&](const auto& condition) {
            for (size_t i = commands_.size(); i--;)
                if (const OutputSection* output = commands_[i].section;
                    output && !output->is_discard() && condition(*output))
                    return i;
            return commands_.size();
        };
        // With no sections of its own family, it follows those of an earlier one. A note must not displace the code.
        std::vector<Family> choices = {family};
        for (size_t earlier = size_t(family == Family::note ? Family::tls_data : family); earlier-- > 1;)
            choices.push_back(Family(earlier));
        if (family == Family::tls_data || family == Family::tls_zeros)
            choices.insert(choices.begin() + 1 + (family == Family::tls_zeros), Family::data);
        for (Family choice : choices) {
            size_t found =
                last_where([&](const OutputSection& output) { return output.name == family_heads[size_t(choice)]; });
            if (found < commands_.size())
                return found;
            describe_script_sections();
            found =
                last_where([&](const OutputSection& output) { return !output.inert && family_of(output) == choice; });
            if (found < commands_.size())
                return found;
        }
        return commands_.size();
    }

    // In a user's script, the assignments after a section mark its end, and a move of `.` belongs to the next.
    size_t position_after(size_t anchor) const {
        size_t position = std::min(anchor + 1, commands_.size());
        while (position < commands_.size() && commands_[position].section && commands_[position].section->in_overlay)
            ++position;
        while (link_.script.replaces_default && position < commands_.size() && !commands_[position].section &&
               commands_[position].kind != Command::Kind::move_dot)
            ++position;
        return position;
    }

    Link& link_;
    std::vector<Command>& commands_;
    NameMap<Home> homes_;
    std::vector<OutputSection*> made_;
    bool has_described_ = false;
};

} // namespace

void place_orphans(Link& link, const std::vector<InputSection*>& orphans) {
    OrphanPlacer placer(link);
    for (InputSection* section : orphans)
        placer.add(*section);
    placer.insert();
}

} // namespace tenon::linker
