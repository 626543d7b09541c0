#include "tenon/c.h"

#include "support/diagnostics.h"
#include "tenon/jit.h"
#include "tenon/tenon.h"

#include <cstdlib>
#include <cstring>

struct tenon_object {
    tenon::Object object;
};

struct tenon_module {
    tenon::JitModule module;
};

namespace {

// No exception may reach C. `work` may leave warnings in its argument.
template <typename Work>
auto with_messages(char** messages, Work work) {
    std::vector<tenon::Diagnostic> warnings;
    if (messages)
        *messages = nullptr;
    try {
        auto* made = work(warnings);
        if (messages && !warnings.empty())
            *messages = strdup(tenon::Failure(warnings).what());
        return made;
    } catch (const std::exception& failure) {
        if (messages)
            *messages = strdup(failure.what());
        return decltype(work(warnings)){};
    }
}

} // namespace

tenon_object* tenon_assemble(const char* target, tenon_dialect dialect, const char* text, size_t size,
                             char** messages) {
    return with_messages(messages, [&](std::vector<tenon::Diagnostic>& warnings) {
        std::optional<tenon::Target> chosen = target ? tenon::find_target(target) : tenon::host_target;
        if (!chosen || dialect > TENON_FASM)
            throw tenon::failure_of({{}, "there is no such target or dialect"});
        tenon::Result<tenon::Object> result =
            tenon::assemble({text, size}, {*chosen, static_cast<tenon::Dialect>(dialect)});
        warnings = result.diagnostics;
        return new tenon_object{std::move(*result)};
    });
}

void tenon_object_free(tenon_object* object) { delete object; }

uint8_t* tenon_link(const tenon_object* const* objects, size_t count, tenon_output output, const char* entry,
                    size_t* size, char** messages) {
    return with_messages(messages, [&](std::vector<tenon::Diagnostic>& warnings) {
        if (output > TENON_INTEL_HEX)
            throw tenon::failure_of({{}, "there is no such kind of output"});
        std::vector<tenon::Object> inputs;
        for (const tenon_object* object : std::span(objects, count))
            inputs.push_back(object->object);
        auto result = tenon::link(inputs, {static_cast<tenon::LinkSettings::Output>(output), entry ? entry : ""});
        warnings = result.diagnostics;
        auto* bytes = static_cast<uint8_t*>(std::malloc(result->size() + 1));
        if (!bytes)
            throw std::bad_alloc();
        *size = std::copy(result->begin(), result->end(), bytes) - bytes;
        return bytes;
    });
}

tenon_module* tenon_load(const tenon_object* object, const void* (*resolve)(const char*, void*), void* context,
                         char** messages) {
    return with_messages(messages, [&](std::vector<tenon::Diagnostic>&) {
        tenon::JitOptions options;
        if (resolve)
            options.resolve = [&](std::string_view name) { return resolve(std::string(name).c_str(), context); };
        return new tenon_module{tenon::JitModule(object->object, options)};
    });
}

void* tenon_address(const tenon_module* module, const char* name) { return module->module.address(name); }

void tenon_module_free(tenon_module* module) { delete module; }
