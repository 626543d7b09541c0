// Compiled for each host, and loaded by checks.cpp.
extern "C" void note(char event);

namespace {

struct Noted {
    Noted(char start, char end) : end_(end) { note(start); }
    ~Noted() { note(end_); }
    char end_;
};

Noted global('g', 'G');

[[gnu::constructor(300)]] void second() { note('2'); }
[[gnu::constructor(200)]] void first() { note('1'); }
[[gnu::destructor(300)]] void before_last() { note('Y'); }
[[gnu::destructor(200)]] void last() { note('Z'); }

} // namespace

extern "C" int passes(void (*function)()) {
    function();
    return 0;
}

extern "C" int catches(void (*function)()) {
    try {
        Noted local('l', 'L');
        return passes(function);
    } catch (int number) {
        return number;
    }
}
