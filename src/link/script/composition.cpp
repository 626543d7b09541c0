// Makes one script of the user's scripts, the options that stand for commands, and the default layout.
#include "link/input/inputs.h"
#include "link/passes.h"

#include <algorithm>

namespace tenon::linker {
namespace {

void insert_commands(Script& script) {
    for (Script::Insertion& insertion : script.insertions) {
        auto at = std::find_if(script.commands.begin(), script.commands.end(), [&](const Command& command) {
            return command.section && command.section->name == insertion.section;
        });
        if (at == script.commands.end())
            fail(insertion.section, "there is no output section `{}` to insert at", insertion.section);
        script.commands.insert(at + insertion.after, insertion.commands.begin(), insertion.commands.end());
    }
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

} // namespace

void read_option_scripts(Link& link) {
    const LinkOptions& options = link.options;
    for (const std::string& folder : options.library_folders)
        link.inputs->add_folder(folder);
    for (const std::string& path : options.version_scripts)
        parse_version_script(link, link.inputs->load_text(path));
    for (const std::string& path : options.dynamic_lists)
        parse_name_list(link, link.inputs->load_text(path), link.script.dynamic_list);
    for (const std::string& path : options.export_lists)
        parse_name_list(link, link.inputs->load_text(path), link.script.export_list);
    for (const std::string& name : options.exported_symbols)
        link.script.export_list.push_back({Pattern(name), false, false});
    for (const LinkOptions::Assignment& assignment : options.defined_symbols)
        parse_script(link, link.diagnostics.sources.add("--defsym", assignment.name + " = " + assignment.value + ";"));
    activate_assignments(link, link.script.commands);
    for (const std::vector<std::string>* names : {&options.undefined_symbols, &options.required_symbols})
        for (const std::string& name : *names)
            link.inputs->resolver.refer_to(name);
    if (!options.entry.empty())
        link.inputs->resolver.refer_to(options.entry);
    else if (!link.is_shared() && !link.is_relocatable()) // It is a root only if it turns out to be the entry point.
        link.inputs->resolver.refer_to("_start"), link.roots.pop_back();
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
    auto takes_base = [](const Expression& expression) { return expression.op == Expression::Op::segment_start; };
    if (link.options.no_ceremony && link.options.base && script.replaces_default &&
        std::none_of(script.expressions.begin(), script.expressions.end(), takes_base))
        throw Error{
            {},
            "the linker script gives the addresses, so `--base` would have no effect",
            "set the address in the script, or have the script read it with `SEGMENT_START(\"text-segment\", 0)`"};
    if (!script.replaces_default && !link.is_relocatable()) {
        // Assignments from the command line or an extra script stay first, but their sections are additions.
        auto first_section = std::find_if(script.commands.begin(), script.commands.end(),
                                          [](const Command& command) { return command.section; });
        std::vector<Command> additions(first_section, script.commands.end());
        script.commands.erase(first_section, script.commands.end());
        size_t first_rule = script.rules.size();
        std::string_view text = link.diagnostics.sources.add("the default script", default_script(link));
        if (link.options.print_script)
            append(link.result.report, "using internal linker script:\n{0:=<50}\n{1}{0:=<50}\n", "", text);
        parse_script(link, text);
        script.rules[first_rule].first_file_only = link.is_flat();
        reclaim_reserved_names(link);
        activate_assignments(link, script.commands);
        script.commands.insert(script.commands.end(), additions.begin(), additions.end());
    }
    insert_commands(script);
    // A rule may name an object that is on no command line.
    for (size_t i = 0; i < script.rules.size(); ++i) {
        const FilePattern& files = script.rules[i].files;
        if (files.has_colon || !files.member.is_literal() || !files.member.text().ends_with(".o") ||
            std::any_of(link.objects.begin(), link.objects.end(),
                        [&](ObjectFile* file) { return files.matches(*file); }))
            continue;
        if (std::optional<std::string> path = link.inputs->find_file(files.member.text()))
            link.inputs->load({LinkInput::file(*path)});
    }
}

} // namespace tenon::linker
