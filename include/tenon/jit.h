// Loads an Object into this process, on x86-64 and AArch64 hosts. Its memory is never writable and executable at once.
#pragma once

#include "tenon/diagnostic.h"
#include "tenon/object.h"

#include <functional>

namespace tenon {

struct JitOptions {
    /// Gives the address of a symbol that the object does not define, or null. Without it, `dlsym` is asked.
    std::function<const void*(std::string_view name)> resolve = {};
    /// Tells a debugger of the code's names and lines.
    bool announce_to_gdb = false;
    /// Adds the functions to /tmp/perf-PID.map.
    bool announce_to_perf = false;
};

/// Loaded code, which is freed with this object. C++ exceptions pass through those functions that have unwind rules.
class JitModule {
public:
    /// Throws a Failure if a symbol is missing, or a relocation cannot be applied. The Object is not needed afterwards.
    explicit JitModule(const Object& object, const JitOptions& options = {});
    JitModule(JitModule&&) noexcept;
    JitModule& operator=(JitModule&&) noexcept;
    ~JitModule();

    /// The address of a symbol that the object defines, or null.
    void* address(std::string_view name) const;

    /// As in `function<int(int)>("twice")`. Throws a Failure if there is none.
    template <typename Signature>
    Signature* function(std::string_view name) const {
        return reinterpret_cast<Signature*>(required(name));
    }

private:
    struct State;

    void* required(std::string_view name) const;

    std::unique_ptr<State> state_;
};

} // namespace tenon
