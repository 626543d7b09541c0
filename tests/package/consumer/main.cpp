// Loads code that reads a variable of the host's and calls a function that throws.
#include <tenon/emitter.h>
#include <tenon/jit.h>

#include <cstdio>

namespace {

int base = 40;

void throw_it(int value) { throw std::runtime_error(std::to_string(value)); }

} // namespace

int main() {
    tenon::Emitter code;
    code.function("f", {.unwind = true});
    if (tenon::host_target == tenon::Target::x86_64)
        code.emit("push rax; .cfi_adjust_cfa_offset 8; add edi, [base]; call throw_it; ud2");
    else
        code.emit(R"(stp x29, x30, [sp, #-16]!; .cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8
                     adrp x1, :got:base; ldr x1, [x1, :got_lo12:base]; ldr w1, [x1]
                     add w0, w0, w1; bl throw_it; brk #0)");
    auto resolve = [](std::string_view name) {
        return name == "base" ? static_cast<void*>(&base) : reinterpret_cast<void*>(throw_it);
    };
    tenon::JitModule module(code.finish(), {resolve});
    try {
        module.function<void(int)>("f")(2);
    } catch (const std::runtime_error& thrown) {
        std::printf("%s on %s\n", thrown.what(), tenon::target_name(tenon::host_target).data());
    }
}
