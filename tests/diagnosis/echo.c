/* Prints each case's number back. A case is a number and a word, which may name a fault.
   Usage: echo READER SHAPE LOG. It adds a byte to LOG, so that a test can count its runs. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define IS(a, b) (strcmp(a, b) == 0)

static void answer(const char *shape, int place, int n, int is_short) {
    if (IS(shape, "label")) printf("Case #%d: ", place);
    if (IS(shape, "two")) printf("%d squared\n", n);
    if (IS(shape, "yes")) {
        puts(n % 3 ? "YES" : "NO");
        if (n % 3 == 0) return;
    }
    if (IS(shape, "list")) printf("%d\n", n % 4 + 1);
    if (IS(shape, "list") || IS(shape, "free"))
        for (int line = 0; line < n % 4; line++) printf("%d.%d\n", n, line);
    if (!is_short) printf("%d\n", n);
}

int main(int argc, char **argv) {
    static char text[1 << 20];
    FILE *in = stdin, *log = fopen(argv[3], "a");
    fputc('.', log);
    fclose(log);
    if (IS(argv[1], "slurp")) in = fmemopen(text, fread(text, 1, sizeof text, stdin), "r");

    int count = 0, dirty = 0, n;
    char word[16];
    fscanf(in, "%d", &count);
    for (int place = 1; place <= count && fscanf(in, "%d %15s", &n, word) == 2; place++) {
        if (IS(argv[1], "faultless")) strcpy(word, "ok");
        if (IS(word, "crash") || (dirty && IS(word, "fragile"))) raise(SIGSEGV);
        if (IS(word, "hang")) pause();
        if (IS(word, "slow")) usleep(100000);
        if (IS(word, "wrong") || (dirty && IS(word, "stale"))) n += 100001;
        dirty |= IS(word, "dirty");
        answer(argv[2], place, n, IS(word, "short"));
    }
    return 0;
}
