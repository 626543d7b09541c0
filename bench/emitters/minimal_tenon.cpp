// The least program that makes code with tenon and calls it.
#include <tenon/code_heap.h>
#include <tenon/x64.h>

int main() {
    tenon::x64::Code code;
    code.mov(tenon::x64::eax, 0);
    code.ret();
    return tenon::JitCode(code.finish()).function<int()>()();
}
