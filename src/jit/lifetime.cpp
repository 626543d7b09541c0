#include "jit/lifetime.h"

#include "support/bits.h"
#include "support/error.h"

#include <charconv>
#include <cxxabi.h>
#include <unistd.h>
#include <utility>

namespace tenon::jit {
namespace {

struct ListKind {
    std::string_view name;
    SectionKind type;
    bool destroys;
    /// The older lists run the other way, and their priorities count down.
    bool is_reversed;
};

constexpr auto list_kinds() {
    return std::to_array<ListKind>({
        {".preinit_array", SectionKind::preinit_array, false, false},
        {".init_array", SectionKind::init_array, false, false},
        {".fini_array", SectionKind::fini_array, true, false},
        {".ctors", SectionKind::none, false, true},
        {".dtors", SectionKind::none, true, true},
    });
}

// What follows the list's name: nothing, or a dot and a priority.
std::optional<std::string_view> suffix_after(std::string_view list, std::string_view name) {
    if (!name.starts_with(list) || (name.size() > list.size() && name[list.size()] != '.'))
        return std::nullopt;
    return name.substr(std::min(name.size(), list.size() + 1));
}

int priority_of(const ListKind& kind, std::string_view suffix) {
    constexpr int last = 65535;
    uint16_t number = 0;
    if (kind.type == SectionKind::preinit_array)
        return -1;
    if (std::from_chars(suffix.data(), suffix.data() + suffix.size(), number).ec != std::errc())
        return last + 1;
    return kind.is_reversed ? last - number : number;
}

} // namespace

Lifetime::Lifetime(const Object& object, const Image& image) : handle_(image.handle) {
    std::multimap<int, std::pair<bool, uintptr_t>> by_priority;
    for (size_t i = 1; i < object.sections.size(); ++i)
        for (const ListKind& kind : list_kinds()) {
            const Object::Section& section = object.sections[i];
            std::optional<std::string_view> suffix = suffix_after(kind.name, section.name);
            if (!section.size || section.type == SectionKind::none || (!suffix && section.type != kind.type))
                continue;
            const auto* list = reinterpret_cast<const uint8_t*>(image.section_addresses[i]);
            if (!list || section.size % 8)
                fail({}, "section `{}` must be an allocated list of 8-byte addresses", section.name);
            for (uint64_t at = 0; at < section.size; at += 8)
                // Start-up files mark the ends of the older lists with these two.
                if (auto function = tenon::load<uint64_t>(list + (kind.is_reversed ? section.size - 8 - at : at));
                    function != 0 && function != UINT64_MAX)
                    by_priority.insert({priority_of(kind, suffix.value_or("")), {kind.destroys, function}});
            break;
        }
    for (const auto& entry : by_priority)
        (entry.second.first ? destructors_ : constructors_).push_back(entry.second.second);
}

void Lifetime::begin() {
    char* no_arguments[] = {nullptr};
    for (uintptr_t constructor : std::exchange(constructors_, {}))
        reinterpret_cast<void (*)(int, char**, char**)>(constructor)(0, no_arguments, environ);
    has_begun_ = true;
}

Lifetime::~Lifetime() {
    if (handle_)
        abi::__cxa_finalize(handle_);
    for (size_t i = has_begun_ ? destructors_.size() : 0; i-- > 0;)
        reinterpret_cast<void (*)()>(destructors_[i])();
}

} // namespace tenon::jit
