#include <cstdio>
int main() {
    char reply[16];
    for (long low = 0, high = 1L << 30;;) {
        long guess = (low + high) / 2;
        std::printf("%ld\n", guess);
        std::fflush(stdout);
        if (std::scanf("%15s", reply) != 1 || reply[0] == 'c') return 0;
        if (reply[0] == 'h') low = guess + 1;
        else high = guess - 1;
    }
}
