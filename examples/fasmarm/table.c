/* The C half of the example. Its division comes from libgcc. */
void put_char(char c);

void sort_words(unsigned* words, unsigned count, int (*compare)(unsigned, unsigned)) {
    for (unsigned sorted = 1; sorted < count; ++sorted) {
        unsigned word = words[sorted], at = sorted;
        for (; at > 0 && compare(words[at - 1], word) > 0; --at)
            words[at] = words[at - 1];
        words[at] = word;
    }
}

unsigned radix = 10;

static void print_number(unsigned value) {
    if (value >= radix)
        print_number(value / radix);
    put_char((char)('0' + value % radix));
}

void print_words(const char* caption, const unsigned* words, unsigned count) {
    while (*caption)
        put_char(*caption++);
    for (unsigned i = 0; i < count; ++i) {
        put_char(' ');
        print_number(words[i]);
    }
    put_char('\n');
}

/* libgcc calls this on division by zero, and there is no C library to supply it. */
int raise(int signal) {
    (void)signal;
    __builtin_trap();
}
