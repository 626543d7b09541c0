#include "basic/language/system_variables.h"

#include "basic/language/memory.h"
#include "support/text.h"

namespace tenon::basic {

std::string system_variable(std::string_view name, const Program& program) {
    std::string key = to_lower(name);
    if (key == "@lib$")
        return std::string(library_folder);
    if (key == "@dir$" || key == "@usr$")
        return program.file.path.substr(0, program.file.path.rfind('/') + 1);
    if (key == "@tmp$")
        return std::string(std::getenv("TMPDIR") ? std::getenv("TMPDIR") : "/tmp") + '/';
    if (key != "@cmd$")
        fault_at(name, Fault::unsupported, "{} needs another operating system", name);
    return {};
}

std::optional<int64_t> memory_bound(std::string_view name) {
    if (name == "PAGE" || name == "TOP" || name == "LOMEM")
        return Memory::default_start;
    return name == "HIMEM" ? std::optional(Memory::default_start + Memory::default_size) : std::nullopt;
}

} // namespace tenon::basic
