// The least program that makes code with AsmJit and calls it.
#include <asmjit/x86.h>

int main() {
    asmjit::JitRuntime runtime;
    asmjit::CodeHolder holder;
    holder.init(runtime.environment());
    asmjit::x86::Assembler code(&holder);
    code.mov(asmjit::x86::eax, 0);
    code.ret();
    int (*function)() = nullptr;
    return runtime.add(&function, &holder) ? 1 : function();
}
