#include "link/lto/lto.h"

#include "link/input/inputs.h"

#include <algorithm>
#include <filesystem>

namespace tenon::linker {

// The compiler could not open a pipe again.
std::optional<Bytecode> Lto::offer(const FilePart& part) {
    std::error_code ignored;
    for (size_t i = 0; i < readers_.size() && std::filesystem::is_regular_file(part.path, ignored); ++i) {
        // One that fails is not put back, so that a bad member which is never linked does no harm.
        std::unique_ptr<Plugin> reader =
            readers_[i] ? std::move(readers_[i]) : std::make_unique<Plugin>(options_.plugins[i], options_);
        std::optional<std::vector<BytecodeSymbol>> symbols = reader->claim(part);
        readers_[i] = std::move(reader);
        if (symbols)
            return Bytecode{part, i, std::move(*symbols)};
    }
    return std::nullopt;
}

const Bytecode* Lto::claim(const FilePart& part, bool has_machine_code) {
    std::lock_guard lock(mutex_);
    auto known = claimed_.find(part);
    if (is_final_ && has_machine_code && (known == claimed_.end() || !known->second || !known->second->is_compiled))
        return nullptr;
    if (known == claimed_.end())
        known = claimed_.emplace(part, offer(part)).first;
    return known->second ? &*known->second : nullptr;
}

bool Lto::replaces(Link& link, const ObjectFile& stand_in) {
    if (std::exchange(has_met_bytecode_, true))
        return stand_in.bytecode->is_compiled;
    if (is_final_) {
        members.note_compiled_code(link, stand_in);
        for (const auto& [path, file] : compiled_)
            compiled_files_.insert(&link.inputs->add_object(read_elf_object(file.bytes(), path)));
        // The compiler may have taken the code out of its group, but the later copies are still to be dropped.
        for (const std::string& signature : groups_)
            link.symbols.intern(signature).names_group = true;
    } else {
        for (const std::string& name : late_names_)
            link.inputs->resolver.refer_to(name);
    }
    return stand_in.bytecode->is_compiled;
}

void Lto::end_survey(Link& link) {
    members.record(link);
    std::vector<std::vector<Resolution>> resolutions = resolve_stand_ins(link);
    resolved_.clear();
    groups_.clear();
    for (const ObjectFile* file : link.objects) {
        for (const Object::Group& group : file->object.groups)
            if (file->bytecode && file->sections[group.sections[0]].live)
                groups_.emplace_back(file->object.symbols[group.signature].name);
        if (file->bytecode)
            resolved_.push_back({file->bytecode, std::move(resolutions[resolved_.size()])});
        else if (link.is_relocatable() && file_exists(std::string(file->archive.empty() ? file->name : file->archive)))
            plain_file_ = file->archive.empty() ? file->name : file->archive;
    }
    link.is_abandoned = true;
}

// Code generation makes calls of its own, such as to `memcpy` or to divide, and the members that those bring in make
// more. If bytecode defines such a function, it was dropped as unused or left in its archive, and all is done again
// with the name marked as used.
void Lto::check_late_names(Link& link) {
    size_t known = late_names_.size();
    const ObjectFile* uncompiled = nullptr;
    for (const ObjectFile* file : link.objects) {
        uncompiled = file->bytecode ? file : uncompiled;
        if (file->bytecode && file->fetched_for)
            late_names_.emplace(file->fetched_for->name);
    }
    for (const auto& [bytecode, resolutions] : resolved_) {
        for (size_t i = 0; i < resolutions.size(); ++i) {
            bool may_be_dropped = resolutions[i] == Resolution::prevails_for_bytecode ||
                                  resolutions[i] == Resolution::prevails_and_is_exported;
            const Symbol* symbol = may_be_dropped ? link.symbols.find(bytecode->symbols[i].name) : nullptr;
            if (symbol && symbol->used && !symbol->set_by_script &&
                !(symbol->is_defined() && compiled_files_.contains(symbol->file)))
                late_names_.emplace(symbol->name);
        }
    }
    link.is_abandoned = late_names_.size() > known;
    if (uncompiled && !link.is_abandoned)
        fail({}, "the bytecode of {} is needed only after link-time optimisation has ended", uncompiled->name);
}

void Lto::review(Link& link) {
    if (!is_final_) {
        if (has_met_bytecode_)
            end_survey(link);
        return;
    }
    for (const std::string& folder : folders_)
        link.inputs->add_folder(folder);
    // gcc names the libraries of the command line again, for linkers that would not search them a second time.
    const std::vector<LinkInput>& given = options_.inputs;
    for (const std::string& name : libraries_)
        if (!link.is_relocatable() && std::ranges::none_of(given, [&](auto& input) {
                return input.kind == LinkInput::Kind::library && input.name == name;
            }))
            link.inputs->load({{.kind = LinkInput::Kind::library,
                                .name = name,
                                .as_needed = true,
                                .only_static = given.back().only_static}});
    check_late_names(link);
}

bool Lto::compile(size_t index, Diagnostics& diagnostics, std::string& report) {
    auto is_its_own = [&](const Resolved& file) { return file.bytecode->plugin == index; };
    if (std::ranges::none_of(resolved_, is_its_own))
        return true;
    Plugin plugin(options_.plugins[index], options_);
    // A partial link may give bytecode again, but not if the plugin has seen a file that is not its own.
    if (!plain_file_.empty())
        plugin.claim({plain_file_});
    for (const Resolved& file : resolved_) {
        if (!is_its_own(file))
            continue;
        std::optional<std::vector<BytecodeSymbol>> symbols = plugin.claim(file.bytecode->part, file.resolutions);
        if (!symbols ||
            !std::ranges::equal(*symbols, file.bytecode->symbols, {}, &BytecodeSymbol::name, &BytecodeSymbol::name))
            fail({}, "{} changed while it was being read", file.bytecode->part.path);
        claimed_.at(file.bytecode->part)->is_compiled = true;
    }
    PluginProducts products = plugin.compile();
    for (std::string& warning : products.warnings)
        diagnostics.warning({{}, std::move(warning)});
    report += products.information;
    for (const std::string& path : products.objects)
        compiled_.emplace_back(path, path);
    libraries_.insert(libraries_.end(), products.libraries.begin(), products.libraries.end());
    folders_.insert(folders_.end(), products.folders.begin(), products.folders.end());
    return !products.ends_link;
}

bool Lto::prepare_next(Diagnostics& diagnostics, std::string& report) {
    has_met_bytecode_ = false;
    is_final_ = !is_final_;
    members.restart(is_final_);
    if (is_final_) {
        for (size_t i = 0; i < readers_.size(); ++i) {
            readers_[i].reset();
            if (!compile(i, diagnostics, report))
                return false;
        }
        return true;
    }
    compiled_.clear();
    compiled_files_.clear();
    for (auto& [part, bytecode] : claimed_)
        if (bytecode)
            bytecode->is_compiled = false;
    return true;
}

} // namespace tenon::linker
