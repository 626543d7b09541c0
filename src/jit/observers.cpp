#include "jit/observers.h"

#include "object/elf/writer.h"
#include "support/error.h"

#include <cerrno>
#include <fcntl.h>
#include <mutex>
#include <unistd.h>

// gdb finds these two by name, so they have to be global. They are weak in case another JIT has them too.
extern "C" {
struct GdbDescriptor {
    enum Action : uint32_t { nothing, added, removed };

    uint32_t version;
    Action action;
    tenon::jit::GdbRegistration::Entry *changed, *first;
};
[[gnu::weak]] GdbDescriptor __jit_debug_descriptor = {1, GdbDescriptor::nothing, nullptr, nullptr};
[[gnu::weak, gnu::noinline]] void __jit_debug_register_code() { asm volatile("" ::: "memory"); }
}

namespace tenon::jit {
namespace {

constinit std::mutex descriptor_lock;

void tell_gdb(GdbDescriptor::Action action, GdbRegistration::Entry& entry) {
    __jit_debug_descriptor.action = action;
    __jit_debug_descriptor.changed = &entry;
    __jit_debug_register_code();
}

} // namespace

GdbRegistration::GdbRegistration(const Object& object, const Image& image) {
    Object placed = object;
    for (size_t i = 0; i < placed.sections.size(); ++i) {
        Object::Section& section = placed.sections[i];
        section.address = image.section_addresses[i];
        if (section.address && !section.bytes.empty()) {
            section.bytes = {reinterpret_cast<const uint8_t*>(section.address), section.bytes.size()};
            section.relocations = {};
        }
    }
    file_ = ElfImage(placed).bytes();
    std::lock_guard lock(descriptor_lock);
    entry_ = {std::exchange(__jit_debug_descriptor.first, &entry_), nullptr, file_.data(), file_.size()};
    if (entry_.next)
        entry_.next->previous = &entry_;
    tell_gdb(GdbDescriptor::added, entry_);
}

GdbRegistration::~GdbRegistration() {
    std::lock_guard lock(descriptor_lock);
    (entry_.previous ? entry_.previous->next : __jit_debug_descriptor.first) = entry_.next;
    if (entry_.next)
        entry_.next->previous = entry_.previous;
    tell_gdb(GdbDescriptor::removed, entry_);
}

void announce_to_perf(const Object& object, const Image& image) {
    std::string lines, path = fmt::format("/tmp/perf-{}.map", getpid());
    for (size_t i = 0; i < object.symbols.size(); ++i)
        if (const Object::Symbol& symbol = object.symbols[i]; symbol.type == SymbolType::function && symbol.section)
            append(lines, "{:x} {:x} {}\n", image.symbol_addresses[i], symbol.size,
                   symbol.name.substr(0, symbol.name.find('\n')));
    int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
    int failure = file < 0 || write(file, lines.data(), lines.size()) < 0 ? errno : 0;
    if (file >= 0)
        close(file);
    if (failure)
        fail({}, "cannot write {}: {}", path, std::strerror(failure));
}

} // namespace tenon::jit
