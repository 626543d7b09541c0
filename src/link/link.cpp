// A link from start to end. Each pass either runs over independent files or sections in parallel, or is serial and
// cheap, and none lets the order in which threads finish show in the output.
#include "link/input/inputs.h"
#include "link/input/properties.h"
#include "link/layout/eh_frame.h"
#include "link/lto/lto.h"
#include "link/messages.h"
#include "link/passes.h"
#include "support/process.h"

#include <new>

namespace tenon::linker {
namespace {

// Gives the libraries that objects name but that are not here.
std::vector<std::string_view> read_inputs(Link& link) {
    read_symbol_lists(link);
    read_option_scripts(link);
    link.inputs->load(link.options.inputs);
    if (link.lto)
        link.lto->members.after_inputs(link);
    choose_target(link);
    complete_script(link);
    settle_symbols(link);
    return link.is_relocatable() ? std::vector<std::string_view>() : link.inputs->load_named_libraries();
}

void resolve_symbols(Link& link) {
    std::vector<std::string_view> absent = read_inputs(link);
    if (link.lto && !link.diagnostics.has_errors())
        link.lto->review(link);
    if (link.diagnostics.has_errors() || link.is_abandoned)
        return;
    if (link.is_relocatable())
        settle_kept_bytecode(link);
    choose_entry(link);
    add_startup_and_libc(link, absent);
    settle_symbols(link);
    finish_symbols(link);
    protect_inputs(link);
    check_elf_format(link);
    merge_properties(link);
    link.target->prepare();
    link.lap("resolve symbols");
}

void choose_sections(Link& link) {
    if (link.is_relocatable() && link.options.dissolve_groups)
        dissolve_groups(link);
    if (!link.is_relocatable() || link.options.define_common)
        allocate_commons(link);
    if (!link.is_relocatable())
        make_tables(link);
    make_notes(link);
    define_script_symbols(link);
    decide_exports(link);
    link.lap("choose exports");
    match_sections(link);
    link.lap("match sections");
    if (link.options.gc_sections)
        collect_garbage(link);
    else if (!link.options.why_live.empty())
        link.diagnostics.warning({{}, "`--why-live` has nothing to explain: without `--gc-sections`, all is kept"});
    if (link.options.folding != LinkOptions::Folding::none)
        fold_identical_sections(link);
    link.lap("drop sections");
    gather_sections(link);
    if (!link.options.symbol_order_file.empty())
        order_by_symbols(link);
    merge_stack_frames(link);
    if (link.is_relocatable())
        join_followers(link);
    if (link.is_relocatable() && link.options.bounds_in_object)
        define_section_bounds(link);
    link.target->arrange_sections();
    link.lap("gather sections");
}

void make_contents(Link& link) {
    define_linker_symbols(link);
    check_library_references(link);
    merge_constants(link);
    link.lap("merge constants");
    trim_unwind_frames(link);
    link.lap("trim unwind frames");
    scan_relocations(link);
    link.lap("scan relocations");
}

void make_loader_tables(Link& link) {
    fill_got_and_plt(link);
    fill_relocation_tables(link);
    fill_dynamic_tables(link);
    describe_outputs(link);
    link.lap("loader's tables");
}

// A pass goes on after an error, so as to report as many as it can. The next one does not start.
void run_passes(Link& link) {
    using Pass = void (*)(Link&);
    static constexpr Pass to_program[] = {resolve_symbols, choose_sections, make_contents,        make_loader_tables,
                                          lay_out,         write_output,    write_import_library, place_ranges};
    static constexpr Pass to_object[] = {resolve_symbols, choose_sections, write_relocatable, write_import_library};
    for (Pass pass : link.is_relocatable() ? std::span<const Pass>(to_object) : to_program) {
        link.diagnostics.attempt([&] {
            try {
                pass(link);
            } catch (const std::bad_alloc&) {
                fail({}, "out of memory");
            }
        });
        flush_placed_errors(link);
        if (link.diagnostics.has_errors() || link.is_abandoned)
            return;
    }
}

} // namespace
} // namespace tenon::linker

namespace tenon {

LinkResult link(const LinkOptions& options, Diagnostics& diagnostics) {
    linker::Lto lto(options);
    for (std::string report;;) {
        Diagnostics::Mark start = diagnostics.mark();
        auto link = std::make_unique<linker::Link>(options, diagnostics);
        link->lto = options.plugins.empty() ? nullptr : &lto;
        link->result.report = report;
        if (options.print_times)
            link->workers.timing.emplace();
        linker::run_passes(*link);
        link->lap("finish");
        if (options.print_times)
            link->result.report += link->workers.timing->report();
        LinkResult result = std::move(link->result);
        if (!link->is_abandoned || diagnostics.has_errors()) {
            link->workers.give_back_processors();
            if (link->leaves_teardown_behind())
                leave_teardown_to_another_process();
            if (options.skip_teardown)
                std::ignore = link.release();
            return result;
        }
        link.reset();
        diagnostics.rewind(start); // The next link says it all again.
        bool goes_on = false;
        if (!diagnostics.attempt([&] { goes_on = lto.prepare_next(diagnostics, report); }) || !goes_on)
            return {.files_read = std::move(result.files_read), .report = report};
    }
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
