// Squares a number, and spends 0.2 s of processor time on each case.
#include <cstdio>
#include <ctime>

int main() {
  int cases;
  long long n;
  if (scanf("%d", &cases) != 1) return 1;
  for (int number = 1; number <= cases && scanf("%lld", &n) == 1; number++) {
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 5;)
      for (volatile int spin = 0; spin < 100000;) spin = spin + 1;
    printf("Case #%d: %lld\n", number, n * n);
  }
}
