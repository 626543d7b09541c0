// Reaches every kind of code that the linker adds by an indirect branch. It has no start-up files, which may be unmarked.
#include <stdio.h>
#include <stdlib.h>

static int seven(void) { return 7; }
static int (*choose(void))(void) { return seven; }
static int chosen(void) __attribute__((ifunc("choose")));

#ifdef __x86_64__
__attribute__((force_align_arg_pointer))
#endif
void _start(void) {
    int (*volatile print)(const char*, ...) = printf;
    int (*volatile number)(void) = chosen;
    print("%d through a pointer\n", number());
    exit(0);
}
