// Makes one script of the user's scripts, the options that stand for commands, and the default layout.
#include "link/input/inputs.h"
#include "link/passes.h"
#include "link/script/evaluator.h"
#include "support/parts.h"
#include "support/text.h"

#include <algorithm>
#include <unordered_map>

namespace tenon::linker {
namespace {

void insert_commands(Script& script) {
    std::vector<Command>& commands = script.commands;
    for (Script::Insertion& insertion : script.insertions) {
        auto found = std::ranges::find_if(commands, [&](const Command& command) {
            return command.section && command.section->name == insertion.section;
        });
        if (found == commands.end())
            fail(insertion.section, "there is no output section `{}` to insert at", insertion.section);
        size_t target = found - commands.begin(), position = target + insertion.after;
        // In the user's own sections, the place is that of an orphan.
        if (target < script.commands_before_default) {
            size_t anchor = target;
            while (!insertion.after && anchor-- && !commands[anchor].section) {
            }
            position = position_after(std::span(commands).first(script.commands_before_default), anchor);
            script.commands_before_default += insertion.commands.size();
        }
        commands.insert(commands.begin() + position, insertion.commands.begin(), insertion.commands.end());
    }
}

void add_region_aliases(Link& link) {
    for (auto [alias, name] : link.script.region_aliases) {
        MemoryRegion* region = find_region(link, name);
        if (alias == "*default*")
            fail(alias, "`*default*` stands for the addresses outside all regions, and cannot be an alias");
        if (std::exchange(link.script.regions_by_name[alias], region))
            fail(alias, "the region `{}` is defined twice", alias);
    }
}

// A file that a rule names is read where the script stands, unless the command line has it earlier.
void load_named_files(Link& link) {
    if (link.script.named_files.empty())
        return;
    NameMap<ObjectFile*> by_path;
    NameMap<bool> is_known;
    for (ObjectFile* file : link.objects) {
        is_known[file->member] = is_known[file->member.substr(file->member.rfind('/') + 1)] = true;
        if (file->archive.empty())
            by_path[file->member] = file;
    }
    std::vector<std::pair<ObjectFile*, size_t>> early;
    for (auto [name, position] : link.script.named_files) {
        if (ObjectFile** file = by_path.find(name)) {
            early.emplace_back(*file, position);
        } else if (name.ends_with(".o") && !std::exchange(is_known[name], true)) {
            size_t count = link.objects.size();
            if (std::optional<std::string> path = link.inputs->find_file(name))
                link.inputs->load({LinkInput::file(*path)});
            if (link.objects.size() > count)
                early.emplace_back(link.objects.back(), position);
        }
    }
    std::unordered_map<const ObjectFile*, std::pair<size_t, size_t>> keys;
    for (size_t i = 0; i < link.objects.size(); ++i)
        keys[link.objects[i]] = {i, SIZE_MAX};
    for (size_t i = 0; i < early.size(); ++i)
        keys[early[i].first] = std::min(keys[early[i].first], {early[i].second, i});
    std::ranges::sort(link.objects, {}, [&](const ObjectFile* file) { return keys[file]; });
}

// Whatever their place on the command line, these scripts' ENTRY, EXTERN and SEARCH_DIR hold for all the inputs.
void read_layout_scripts(Link& link) {
    Script& script = link.script;
    for (const LinkInput& input : link.options.inputs) {
        if (input.kind != LinkInput::Kind::script)
            continue;
        const ScriptFile& file = script.waiting.emplace_back(parse_script(link, link.inputs->load_text(input.name)));
        script.replaces_default |= file.first_insertion == file.end_insertion;
    }
    for (const LinkOptions::Assignment& assignment : link.options.defined_symbols) {
        std::string text = assignment.name + " = " + assignment.value + ";";
        std::ranges::move(parse_script(link, link.diagnostics.sources.add("--defsym", text)).commands,
                          std::back_inserter(assignment.scripts_before
                                                 ? script.waiting[assignment.scripts_before - 1].commands
                                                 : script.commands));
    }
    activate_assignments(link, script.commands);
    script.commands_before_default = script.commands.size();
}

// A program that `-R` names has its own `_end` and the like, which must not pass for this one's.
void reclaim_reserved_names(Link& link) {
    for_each_command(link.script.commands, [&](Command& command, OutputSection*) {
        const Symbol* symbol =
            command.provide && command.name.starts_with('_') ? link.symbols.find(command.name) : nullptr;
        if (symbol && symbol->is_defined() && static_cast<const ObjectFile*>(symbol->file)->has_only_addresses)
            command.provide = false;
    });
}

// A program always has these, so that its libraries see the program's and not their own.
void use_end_symbols(Link& link) {
    if (!link.is_shared() && !link.is_flat() && (!link.options.no_ceremony || !link.libraries.empty()))
        for (std::string_view name : Parts(link.traits().end_symbols, ' '))
            link.symbols.intern(name).used = true;
}

} // namespace

void read_option_scripts(Link& link) {
    const LinkOptions& options = link.options;
    for (const std::string& folder : options.library_folders)
        link.inputs->add_folder(folder);
    for (const std::string& path : options.version_scripts)
        parse_version_script(link, link.inputs->load_text(path));
    for (const std::string& path : options.dynamic_lists)
        parse_name_list(link, link.inputs->load_text(path), link.script.dynamic_list);
    if (options.lists_new)
        parse_name_list(link, "{ _Znw*; _Zna*; _Zdl*; _Zda*; };", link.script.dynamic_list);
    if (options.lists_type_info)
        parse_name_list(link, "{ _ZTI*; _ZTS*; };", link.script.dynamic_list);
    for (const std::string& path : options.export_lists)
        parse_name_list(link, link.inputs->load_text(path), link.script.export_list);
    for (const std::string& name : options.exported_symbols)
        link.script.export_list.push_back({Pattern(name), false, false});
    read_layout_scripts(link);
    for (const std::vector<std::string>* names : {&options.undefined_symbols, &options.required_symbols})
        for (const std::string& name : *names)
            link.inputs->resolver.refer_to(name);
    if (!options.entry.empty() && !is_digit(options.entry[0]))
        link.inputs->resolver.refer_to(options.entry);
    else if (options.entry.empty() && !link.is_shared() && !link.is_relocatable() && default_entry(link) == "_start")
        link.inputs->resolver.refer_to("_start"), link.roots.pop_back(); // It is a root only as the entry point.
}

ScriptFile enter_script(Link& link, const std::string& path, bool is_layout) {
    Script& script = link.script;
    ScriptFile file = is_layout ? std::move(script.waiting.front()) : parse_script(link, link.inputs->load_text(path));
    if (is_layout)
        script.waiting.pop_front();
    activate_assignments(link, file.commands);
    for (size_t i = file.first_insertion; i < file.end_insertion; ++i)
        activate_assignments(link, script.insertions[i].commands);
    for (size_t i = file.first_rule; i < file.end_rule; ++i)
        if (const FilePattern& files = script.rules[i].files; !files.has_colon && files.member.is_literal())
            script.named_files.emplace_back(files.member.text(), link.objects.size());
    // The sections of a script that is given as an input are additions to the layout.
    auto additions = is_layout ? file.commands.end()
                               : std::ranges::find_if(file.commands, [](const Command& c) { return c.section; });
    for (auto command = additions; command != file.commands.end(); ++command)
        if (command->section)
            command->section->rank = UINT32_MAX;
    script.commands.insert(script.commands.end(), additions, file.commands.end());
    script.commands.insert(script.commands.begin() + script.commands_before_default, file.commands.begin(), additions);
    script.commands_before_default += additions - file.commands.begin();
    return file;
}

void complete_script(Link& link) {
    Script& script = link.script;
    if (script.format && link.options.format == FileFormat::elf)
        link.options.format = *script.format;
    if (link.is_flat() && link.options.kind != LinkKind::executable)
        fail({}, "a flat image has no room for relocations, so it cannot be a library, an object or a PIE");
    if (link.options.emit_relocations && !link.is_relocatable() &&
        (link.is_flat() || link.options.strip == LinkOptions::Strip::all))
        fail({}, "`--emit-relocs` needs a symbol table, which {} output lacks",
             link.is_flat() ? "a flat" : "a stripped");
    if (link.options.inhibit_common && !link.is_shared())
        fail({}, "only a shared library can leave its common symbols undefined");
    if (link.options.common_page_size > link.max_page_size())
        fail({}, "the common page size, {:#x}, is larger than the maximum, {:#x}", link.options.common_page_size,
             link.max_page_size());
    auto takes_base = [](const Expression& expression) { return expression.op == Expression::Op::segment_start; };
    if (link.options.no_ceremony && link.options.base && script.replaces_default &&
        std::none_of(script.expressions.begin(), script.expressions.end(), takes_base))
        throw Error{
            {},
            "the linker script gives the addresses, so `--base` would have no effect",
            "set the address in the script, or have the script read it with `SEGMENT_START(\"text-segment\", 0)`"};
    if (!script.replaces_default && !link.is_relocatable()) {
        std::string_view text = link.diagnostics.sources.add("the default script", default_script(link));
        if (link.options.print_script)
            append(link.result.report, "using internal linker script:\n{0:=<50}\n{1}{0:=<50}\n", "", text);
        ScriptFile layout = parse_script(link, text);
        script.rules[layout.first_rule].first_file_only = link.is_flat();
        script.commands.insert(script.commands.begin() + script.commands_before_default, layout.commands.begin(),
                               layout.commands.end());
        reclaim_reserved_names(link);
        use_end_symbols(link);
        activate_assignments(link, script.commands);
        // Tools and garbage collectors look these up by name.
        if (!link.is_shared() && !link.options.no_ceremony)
            for (std::string_view name : {"_edata", "__bss_start", "_end"})
                link.symbols.intern(name).used = true;
    } else {
        script.commands_before_default = script.commands.size();
    }
    insert_commands(script);
    add_region_aliases(link);
    load_named_files(link);
}

} // namespace tenon::linker
