// Compiled twice, once with -DOTHER, so that both objects hold the templates' groups.
#include <cstdio>
#include <stdexcept>

struct Guard {
    ~Guard() { std::puts("unwound"); }
};

template <int depth>
[[gnu::noinline]] void descend() {
    Guard guard;
    if constexpr (depth > 0)
        descend<depth - 1>();
    throw std::runtime_error("from below");
}

inline int count() {
    static thread_local int calls;
    return ++calls;
}

void other();

#ifdef OTHER
void other() {
    count();
    descend<1>();
}
void never_used() { descend<2>(); }
#else
int main() {
    try {
        count() == 1 ? other() : descend<1>();
    } catch (const std::exception& error) {
        std::printf("caught %s, call %d\n", error.what(), count());
    }
}
#endif
