#include "tenon/jit.h"

#include "jit/lifetime.h"
#include "jit/observers.h"
#include "jit/padding.h"
#include "jit/unwinder.h"
#include "support/diagnostics.h"
#include "support/text.h"

namespace tenon {
namespace {

bool can_be_looked_up(const Object::Symbol& symbol) {
    return symbol.section && symbol.type != SymbolType::section && symbol.type != SymbolType::file;
}

} // namespace

// The members are destroyed from the last, so destructors can still throw and be debugged.
struct JitModule::State {
    State(const Object& object, const JitOptions& options, jit::Image&& image)
        : room(std::move(image.room)), unwinding(room, image.unwind_tables, image.spare_constants),
          gdb(options.announce_to_gdb ? std::make_unique<jit::GdbRegistration>(object, image) : nullptr),
          lifetime(object, image) {
        if (options.announce_to_perf)
            jit::announce_to_perf(object, image);
        for (const Object::Symbol& symbol : object.symbols)
            if (can_be_looked_up(symbol))
                names += symbol.name;
        // Global symbols come last, and so win over local ones of the same name.
        for (size_t i = 0, at = 0; i < object.symbols.size(); ++i)
            if (const Object::Symbol& symbol = object.symbols[i]; can_be_looked_up(symbol)) {
                addresses[std::string_view(names).substr(at, symbol.name.size())] = image.symbol_addresses[i];
                at += symbol.name.size();
            }
    }

    jit::OwnedRoom room;
    jit::UnwindRegistration unwinding;
    std::unique_ptr<jit::GdbRegistration> gdb;
    std::string names;
    NameMap<uint64_t> addresses;
    jit::Lifetime lifetime;
};

JitModule::JitModule(const Object& object, const JitOptions& options) {
    try {
        std::optional<Object> trimmed = jit::without_spare_padding(object);
        const Object& loaded = trimmed ? *trimmed : object;
        state_ = std::make_unique<State>(loaded, options, jit::load(loaded, options));
    } catch (Error& error) {
        throw failure_of(std::move(error));
    }
    state_->lifetime.begin();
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
