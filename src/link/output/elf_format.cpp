// The ELF formats that `--oformat` and OUTPUT_FORMAT name. The name must fit the objects, with one exception: boot
// loaders want 64-bit x86 kernels in 32-bit files.
#include "link/output/output.h"
#include "link/passes.h"
#include "object/target_info.h"
#include "support/parts.h"

namespace tenon::linker {
namespace {

// A system's variant has a longer name, as `elf64-x86-64-freebsd` has. Those with no processor's name fit any.
bool has_format(Target target, std::string_view name) {
    std::string_view own = info_of(target).format_name;
    return name.starts_with(own) || name == (is_64_bit(target) ? "elf64-little" : "elf32-little");
}

std::optional<Target> target_of_format(std::string_view name) {
    for (Target target : all_targets)
        if (name.starts_with(info_of(target).format_name))
            return target;
    return std::nullopt;
}

} // namespace

void check_elf_format(Link& link) {
    std::string_view name = link.options.elf_format.empty() ? link.script.elf_format : link.options.elf_format;
    if (name.empty() || link.is_flat() || has_format(link.machine(), name))
        return;
    for (std::string_view narrow : Parts(info_of(link.machine()).narrow_format_names, ' '))
        if (name == narrow)
            link.narrow_machine = target_of_format(name).value_or(link.machine());
    if (!link.narrow_machine)
        fail(name, "the objects are for {}, so the output's format is `{}`, and cannot be `{}`",
             target_name(link.machine()), info_of(link.machine()).format_name, name);
    if (link.options.kind != LinkKind::executable || !link.libraries.empty() || link.options.emit_relocations)
        fail(name, "of code for {}, only a static program with no relocations can have the format `{}`",
             target_name(link.machine()), name);
}

// An address in the top 2 GiB loses its upper half, which boot loaders do not look at.
void check_narrow_addresses(const Link& link) {
    for (const OutputSection* section : link.outputs)
        for (uint64_t start : {section->address, section->load_address})
            if (section->is_allocated() && section->size && start + section->size - 1 > UINT32_MAX &&
                !fits_signed(start, 32))
                fail(section->span, "`{}` at {:#x} does not fit in a 32-bit ELF file", section->name, start);
}

} // namespace tenon::linker
