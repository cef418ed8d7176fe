#include <cstdio>
int main() {
    long long n, x, sum = 0;
    if (std::scanf("%lld", &n) != 1) return 1;
    while (n-- && std::scanf("%lld", &x) == 1) sum += x;
    std::printf("%lld\n", sum);
}
