// A link from start to end. Each pass either runs over independent files or sections in parallel, or is serial and
// cheap, and none lets the order in which threads finish show in the output.
#include "link/eh_frame.h"
#include "link/inputs.h"
#include "link/messages.h"
#include "link/passes.h"
#include "link/properties.h"
#include "object/machine.h"

#include <algorithm>
#include <new>

namespace tenon::linker {
namespace {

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
    else if (!link.is_shared() && !link.is_relocatable())
        link.inputs->resolver.refer_to("_start");
}

void choose_target(Link& link) {
    link.result.target = *(link.options.target = link.options.target.value_or(link.options.default_target));
    link.word_size = is_64_bit(link.machine()) ? 8 : 4;
    link.explicit_addends = machine_of(link.machine()).explicit_addends;
    link.target = machine_of(link.machine()).make_link_target(link);
    link.target->traits.relocations = &machine_of(link.machine()).relocations(link.machine());
    for (const RelocationKind& kind : link.traits().relocations->rows()) {
        if (kind.flags & RelocationKind::assembler_only)
            continue;
        link.plans.resize(std::max<size_t>(link.plans.size(), kind.type + 1));
        bool is_plain = !(kind.flags & (RelocationKind::adds | RelocationKind::subtracts | RelocationKind::negated)) &&
                        kind.multiple == 1 && (kind.field == &field32 || kind.field == &field64);
        uint8_t word_size = is_plain ? kind.field->size : 0;
        bool is_address = kind.formula.referent == Referent::symbol && kind.formula.origin == Origin::zero;
        link.plans[kind.type] = {&kind, false, word_size, uint8_t(is_address ? word_size : 0)};
    }
    for (uint32_t type : link.traits().adapted_types)
        link.plans[type] = {link.plans[type].kind, true, link.plans[type].word_size};
}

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

void settle_symbols(Link& link) {
    // A library or an object may leave names open on purpose, so there only the usual order of search counts.
    bool looks_back = link.options.no_ceremony || (!link.is_shared() && !link.is_relocatable());
    do {
        if (looks_back)
            link.inputs->search_all_archives();
    } while (activate_provisions(link));
}

// Gives the libraries that objects name but that are not here.
std::vector<std::string_view> read_inputs(Link& link) {
    read_option_scripts(link);
    link.inputs->load(link.options.inputs);
    choose_target(link);
    complete_script(link);
    settle_symbols(link);
    return link.is_relocatable() ? std::vector<std::string_view>() : link.inputs->load_named_libraries();
}

void resolve_symbols(Link& link) {
    std::vector<std::string_view> absent = read_inputs(link);
    if (link.diagnostics.has_errors())
        return;
    choose_entry(link);
    add_startup_and_libc(link, absent);
    settle_symbols(link);
    link.inputs->resolver.finish();
    for (size_t i = 0; i < link.objects.size(); ++i)
        link.objects[i]->order = i;
    for (const std::string& name : link.options.required_symbols)
        if (const Symbol& symbol = *link.symbols.find(name); symbol.is_undefined() && !symbol.set_by_script)
            link.diagnostics.error(undefined_symbol_error(link, symbol, "`--require-defined`"));

    link.inputs->list_thin_members();
    std::vector<std::string> outputs = link.options.later_outputs;
    outputs.insert(outputs.begin(), {link.options.output, link.options.map_file});
    check_outputs(outputs, link.result.files_read);
    link.result.is_dynamic = link.is_dynamic =
        link.is_position_independent() ||
        std::any_of(link.libraries.begin(), link.libraries.end(), [](const SharedFile* file) { return file->needed; });
    merge_properties(link);
    link.target->prepare();
}

void dissolve_groups(Link& link) {
    for (ObjectFile* file : link.objects) {
        file->object.groups.clear();
        for (Object::Section& header : file->object.sections)
            header.flags &= ~uint64_t{SectionFlag::grouped};
    }
}

void choose_sections(Link& link) {
    if (link.is_relocatable() && link.options.dissolve_groups)
        dissolve_groups(link);
    if (!link.is_relocatable() || link.options.define_common)
        allocate_commons(link);
    if (!link.is_relocatable())
        make_tables(link);
    define_script_symbols(link);
    decide_exports(link);
    match_sections(link);
    if (link.options.gc_sections)
        collect_garbage(link);
    gather_sections(link);
    link.target->arrange_sections();
}

void make_contents(Link& link) {
    define_linker_symbols(link);
    check_library_references(link);
    merge_constants(link);
    trim_unwind_frames(link);
    scan_relocations(link);
}

void make_loader_tables(Link& link) {
    fill_got_and_plt(link);
    fill_relocation_tables(link);
    fill_dynamic_tables(link);
    describe_outputs(link);
}

void run_passes(Link& link) {
    using Pass = void (*)(Link&);
    static constexpr Pass to_program[] = {resolve_symbols, choose_sections, make_contents, make_loader_tables,
                                          lay_out,         write_output,    place_ranges};
    static constexpr Pass to_object[] = {resolve_symbols, choose_sections, write_relocatable};
    for (Pass pass : link.is_relocatable() ? std::span<const Pass>(to_object) : to_program) {
        link.diagnostics.attempt([&] {
            try {
                pass(link);
            } catch (const std::bad_alloc&) {
                fail({}, "out of memory");
            }
        });
        flush_placed_errors(link);
        if (link.diagnostics.has_errors())
            return;
    }
}

} // namespace
} // namespace tenon::linker

namespace tenon {

LinkResult link(const LinkOptions& options, Diagnostics& diagnostics) {
    auto link = std::make_unique<linker::Link>(options, diagnostics);
    linker::run_passes(*link);
    LinkResult result = std::move(link->result);
    if (options.skip_teardown)
        std::ignore = link.release();
    return result;
}

bool links_with_libc(const LinkOptions& options) {
    Diagnostics ignored;
    linker::Link link(options, ignored);
    bool answer = false;
    ignored.attempt([&] {
        linker::read_inputs(link);
        answer = needs_libc(link);
    });
    return answer;
}

} // namespace tenon
