#include "tenon/jit.h"

#include "jit/observers.h"
#include "support/diagnostics.h"
#include "support/text.h"

// The C++ runtime's list of unwind tables that belong to no loaded file.
extern "C" void __register_frame(void* table);
extern "C" void __deregister_frame(void* table);

namespace tenon {

struct JitModule::State {
    ~State() {
        if (unwind_table)
            __deregister_frame(unwind_table);
    }

    jit::Image image;
    Arena names;
    NameMap<uint64_t> addresses;
    void* unwind_table = nullptr;
    std::optional<jit::GdbRegistration> gdb;
};

JitModule::JitModule(const Object& object, const JitOptions& options) : state_(std::make_unique<State>()) {
    jit::Image& image = state_->image;
    try {
        image = jit::load(object, options);
        if (options.announce_to_gdb)
            state_->gdb.emplace(object, image);
        if (options.announce_to_perf)
            jit::announce_to_perf(object, image);
    } catch (Error& error) {
        throw failure_of(std::move(error));
    }
    // Global symbols come last, and so win over local ones of the same name.
    for (size_t i = 1; i < object.symbols.size(); ++i)
        if (const Object::Symbol& symbol = object.symbols[i];
            symbol.section && symbol.type != SymbolType::section && symbol.type != SymbolType::file)
            state_->addresses[state_->names.copy(symbol.name)] = image.symbol_addresses[i];
    for (size_t i = 1; i < object.sections.size() && !state_->unwind_table; ++i)
        if (object.sections[i].name == ".eh_frame" && object.sections[i].size && image.section_addresses[i])
            __register_frame(state_->unwind_table = reinterpret_cast<void*>(image.section_addresses[i]));
}

JitModule::JitModule(JitModule&&) noexcept = default;
JitModule& JitModule::operator=(JitModule&&) noexcept = default;
JitModule::~JitModule() = default;

void* JitModule::address(std::string_view name) const {
    const uint64_t* found = state_->addresses.find(name);
    return found ? reinterpret_cast<void*>(*found) : nullptr;
}

void* JitModule::required(std::string_view name) const {
    if (void* found = address(name))
        return found;
    NearestName nearest(name);
    for (const auto& entry : state_->addresses)
        nearest.consider(entry.name);
    throw failure_of({{}, fmt::format("the loaded code has no `{}`", name), nearest.note()});
}

} // namespace tenon
