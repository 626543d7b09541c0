/* Compiled with -DLIBRARY for a shared library, and without for the program that uses it, in each model of TLS. */
#include <stdio.h>
#define KEEP __attribute__((noipa))

#ifdef LIBRARY
__thread int theirs = 100;
static __thread int first = 20, second = 3;
KEEP int library_sum(void) { return theirs + ++first + ++second; }
#else
extern __thread int theirs;
__thread int ours = 5000;
static __thread int first = 60000, second;
int library_sum(void);
KEEP int own_sum(void) { return ours + ++first + ++second; }
int main(void) {
    theirs += 100;
    return printf("%d\n", own_sum() + library_sum()) < 0;
}
#endif
