#include "link/input/inputs.h"
#include "link/messages.h"
#include "link/output/map.h"
#include "link/script/printer.h"
#include "object/target_info.h"

#include <algorithm>

namespace tenon::linker {
namespace {

std::string hex_digits(std::string_view bytes) {
    std::string digits;
    for (char byte : bytes)
        append(digits, "{:02x}", uint8_t(byte));
    return digits;
}

class LayoutMap {
public:
    explicit LayoutMap(MapText& map) : map_(map), link_(map.link), text_(map.text), steps_(link_.inputs->steps) {
        for (const Symbol* symbol : link_.symbols.all())
            add_symbol(*symbol);
        for (const ObjectFile* file : link_.objects) {
            for (const InputSection& section : file->sections)
                if (section.live && section.role == InputSection::Role::mergeable)
                    first_with_merged_.try_emplace(section.name(), file);
            // In a program that is written in assembly, most labels are local.
            if (link_.options.no_ceremony || link_.options.map_lists_locals)
                for (const Symbol& symbol : file->locals)
                    if (symbol.type != SymbolType::section && !symbol.name.starts_with(".L") &&
                        !symbol.name.starts_with('$'))
                        add_symbol(symbol);
        }
    }

    void write() {
        text_ += "\nLinker script and memory map\n\n";
        const std::vector<Command>& commands = link_.script.commands;
        auto is_orphan = [](const Command& command) { return command.section && command.section->is_orphan; };
        // The orphans that are not loaded follow the whole command line.
        auto tail = std::find_if_not(commands.rbegin(), commands.rend(), [&](const Command& command) {
                        return is_orphan(command) && !command.section->is_allocated();
                    }).base();
        const void* last = nullptr;
        for (const Command& command : std::span(commands.begin(), tail)) {
            if (!is_orphan(command))
                write_steps([&, before = std::exchange(last, command.identity())](const Inputs::Step& step) {
                    return step.after == before;
                });
            write_command(command, nullptr);
        }
        write_steps([](const Inputs::Step&) { return true; });
        append(text_, "OUTPUT({} {})\n", link_.options.output, format_name());
        for (const Command& command : std::span(tail, commands.end()))
            write_command(command, nullptr);
    }

private:
    struct Label {
        uint64_t address;
        const Symbol* symbol;
    };

    void add_symbol(const Symbol& symbol) {
        const Tables& tables = link_.tables;
        if (symbol.name.empty() || symbol.set_by_script)
            return;
        bool has_mode_bit = link_.traits().functions_have_mode_bit && symbol.type == SymbolType::function;
        if (symbol.section && symbol.section->live)
            labels_[symbol.section].push_back({symbol.address() & ~uint64_t{has_mode_bit}, &symbol});
        else if (!link_.is_relocatable() && link_.is_called_through_table(symbol))
            labels_[link_.slots(symbol).stub != Slots::none ? tables.stubs
                    : link_.traits().second_plt_entry_size  ? tables.second_plt
                                                            : tables.plt]
                .push_back({link_.call_address(symbol), &symbol});
    }

    std::string_view format_name() const {
        FileFormat format = link_.options.format;
        return format == FileFormat::elf    ? info_of(link_.machine()).format_name
               : format == FileFormat::ihex ? "ihex"
               : format == FileFormat::srec ? "srec"
                                            : "binary";
    }

    template <typename IsDue>
    void write_steps(const IsDue& is_due) {
        for (; !steps_.empty() && is_due(steps_[0]); steps_ = steps_.subspan(1)) {
            if (steps_[0].name.empty())
                append(text_, "{} GROUP\n", steps_[0].kind == LinkInput::Kind::start_group ? "START" : "END");
            else
                append(text_, "LOAD {}\n", steps_[0].name);
        }
    }

    void write_command(const Command& command, const OutputSection* inside) {
        if (command.section)
            write_section(*command.section);
        else if (command.rule)
            write_rule(*command.rule);
        else if (command.data)
            write_data(command);
        else if (command.kind == Command::Kind::fill)
            write_fill(command, *inside);
        else if (command.value)
            write_assignment(command, inside);
    }

    bool is_listed(const InputSection& section) const { return section.size || section.file != &link_.own; }

    void write_section(const OutputSection& output) {
        bool exists = std::ranges::any_of(output.commands, [&](const Command& command) {
            return command.rule ? std::ranges::any_of(command.rule->sections,
                                                      [&](const InputSection* input) { return is_listed(*input); })
                                : command.kind != Command::Kind::fill;
        });
        if (!exists && output.is_orphan)
            return;
        text_ += '\n';
        if (!exists || output.is_discard())
            text_ += output.name;
        else
            map_.extent(output.name, output.address, output.size);
        if (exists && output.load_address != output.address)
            append(text_, " load address {}", map_.address(output.load_address));
        text_ += '\n';
        dot_ = output.address;
        fills_passed_ = 0;
        fill_digits_.clear();
        for (const Command& command : output.commands)
            write_command(command, &output);
    }

    void write_gap(uint64_t end) {
        if (end > dot_) {
            map_.extent(" *fill*", dot_, end - dot_);
            append(text_, " {}\n", fill_digits_);
        }
        dot_ = std::max(dot_, end);
    }

    void write_fill(const Command& command, const OutputSection& output) {
        if (fills_passed_ < output.fills.size())
            fill_digits_ = hex_digits(output.fills[fills_passed_++].pattern);
        // `=fill` after a section has no line, and no span.
        if (command.span.begin)
            append(text_, " FILL mask 0x{}\n", fill_digits_);
    }

    // GNU ld lists what it makes under the first object.
    std::string_view owner_of(const InputSection& section) const {
        if (section.file != &link_.own)
            return map_.name_of(*section.file);
        if (auto merged = first_with_merged_.find(section.name()); merged != first_with_merged_.end())
            return map_.name_of(*merged->second);
        bool is_veneer = section.is_code() && !section.name().starts_with(".plt");
        return is_veneer || link_.objects.empty() ? "linker stubs" : map_.name_of(*link_.objects[0]);
    }

    // To a reader, a file's commons are one section. So are the parts of a merged section, and a table with the entry
    // that the linker adds to it.
    bool continues(const InputSection& head, const InputSection& next) const {
        if (next.file == &link_.own && next.has(SectionFlag::follows_link))
            return true;
        return (head.name() == "COMMON" || head.file == &link_.own) && next.file == head.file &&
               next.name() == head.name();
    }

    void write_rule(const InputRule& rule) {
        if (!rule.patterns.empty())
            append(text_, " {}\n", rule_text(rule));
        for (auto first = rule.sections.begin(); first != rule.sections.end();) {
            auto end = std::find_if_not(first + 1, rule.sections.end(),
                                        [&](const InputSection* next) { return continues(**first, *next); });
            write_input({std::exchange(first, end), end});
        }
    }

    void write_input(std::span<InputSection* const> parts) {
        const InputSection& head = *parts[0];
        uint64_t size = parts.back()->address + parts.back()->size - head.address;
        if (!size && !is_listed(head))
            return;
        write_gap(head.address);
        map_.extent(fmt::format(" {}", head.name()), head.address, size);
        append(text_, " {}\n", owner_of(head));
        if (head.header->size && head.header->size != size)
            append(text_, "{:#{}x} (size before relaxing)\n", head.header->size, 29 + 2 * link_.word_size);
        for (const InputSection* part : parts) {
            auto found = labels_.find(part);
            if (found == labels_.end())
                continue;
            std::ranges::stable_sort(found->second, {}, &Label::address);
            for (const Label& label : found->second)
                append(text_, "{0:16}{1}{0:16}{2}\n", "", map_.address(label.address),
                       name_with_version(link_, *label.symbol));
        }
        dot_ = head.address + size;
    }

    void write_data(const Command& command) {
        constexpr std::string_view keywords[] = {"BYTE", "SHORT", "LONG", "QUAD"};
        map_.extent("", command.data->address, command.data->size);
        dot_ = command.data->address + command.data->size;
        if (!command.value)
            return append(text_, " ASCIZ \"{}\"\n", command.name);
        append(text_, " {} {:#x}{}\n", keywords[std::countr_zero(command.size)], command.result,
               is_constant(*command.value) ? "" : " " + expression_text(link_, *command.value));
    }

    void write_assignment(const Command& command, const OutputSection* inside) {
        // An overlay ends with a move of `.` that nobody wrote.
        if (command.kind == Command::Kind::move_dot && command.name.empty())
            return;
        std::string statement = expression_text(link_, *command.value);
        if (command.kind != Command::Kind::check)
            statement = fmt::format("{} = {}", command.name, statement);
        append(text_, "{:16}{:34}{}\n", "",
               command.provide && !command.symbol
                   ? "[!provide]"
                   : map_.address(command.symbol ? command.symbol->address() : command.result),
               command.provide ? "PROVIDE (" + statement + ")" : statement);
        if (inside && command.kind == Command::Kind::move_dot)
            write_gap(command.result);
    }

    MapText& map_;
    Link& link_;
    std::string& text_;
    std::span<const Inputs::Step> steps_;
    std::unordered_map<const InputSection*, std::vector<Label>> labels_;
    std::unordered_map<std::string_view, const ObjectFile*> first_with_merged_;
    uint64_t dot_ = 0;
    size_t fills_passed_ = 0;
    std::string fill_digits_;
};

} // namespace

void write_map_layout(MapText& map) { LayoutMap(map).write(); }

} // namespace tenon::linker
