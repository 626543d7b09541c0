#include "tenon/tenon.h"

#include "arch/targets.h"
#include "dialect/advice.h"
#include "dialect/dialect.h"
#include "link/link.h"
#include "object/elf/reader.h"

namespace tenon {
namespace {

template <typename Work>
auto result_of(Work work) {
    Diagnostics diagnostics;
    Result<decltype(work(diagnostics))> result;
    if (!diagnostics.attempt([&] { result.value = work(diagnostics); }))
        result.value.reset();
    result.diagnostics = diagnostics.render();
    return result;
}

} // namespace

Result<Object> assemble(std::string_view text, const AssembleSettings& settings) {
    return result_of([&](Diagnostics& diagnostics) {
        AssemblerOptions options{.target = settings.target,
                                 .machine_flags = settings.machine_flags,
                                 .debug_source = settings.debug_information};
        configure_dialect(settings.dialect, options);
        Assembler assembler(options, encoder_factory(settings.target), diagnostics);
        std::string_view source = diagnostics.sources.add(settings.name, without_byte_order_mark(text, settings.name));
        assemble_dialect(settings.dialect, assembler, source, {settings.include_folders, settings.definitions});
        Object object = assembler.finish();
        add_advice(assembler, settings.dialect, encoder_factory);
        object.name = settings.name;
        return object;
    });
}

Result<std::vector<uint8_t>> link(std::span<const Object> objects, const LinkSettings& settings) {
    using Output = LinkSettings::Output;
    LinkOptions options;
    for (const Object& object : objects)
        options.inputs.push_back(LinkInput::in_memory(object));
    for (const std::string& path : settings.files)
        options.inputs.push_back(LinkInput::file(path));
    if (!settings.script.empty())
        options.inputs.push_back(LinkInput::script(settings.script));
    constexpr LinkKind kinds[] = {LinkKind::executable,  LinkKind::pie,        LinkKind::shared,
                                  LinkKind::relocatable, LinkKind::executable, LinkKind::executable};
    options.kind = kinds[static_cast<size_t>(settings.output)];
    options.format = settings.output == Output::binary      ? FileFormat::binary
                     : settings.output == Output::intel_hex ? FileFormat::ihex
                                                            : FileFormat::elf;
    options.entry = settings.entry;
    options.base = settings.base;
    options.no_ceremony = options.eh_frame_header = settings.output != Output::object;
    return result_of([&](Diagnostics& diagnostics) { return link(options, diagnostics).bytes; });
}

std::vector<uint8_t> to_elf(const Object& object) {
    try {
        return ElfImage(object).bytes();
    } catch (Error& error) {
        throw failure_of(std::move(error));
    }
}

Result<Object> from_elf(std::span<const uint8_t> bytes, std::string name) {
    return result_of([&](Diagnostics&) {
        using Storage = std::pair<std::vector<uint8_t>, std::shared_ptr<const void>>;
        auto storage = std::make_shared<Storage>(std::vector(bytes.begin(), bytes.end()), nullptr);
        Object object = read_elf_object(storage->first, std::move(name));
        storage->second = std::exchange(object.storage, storage);
        return object;
    });
}

} // namespace tenon
