// How many primes there are up to n, for each case. Nearly all of its time is start-up.
#include <algorithm>
#include <cstdio>
#include <vector>

int main() {
  const int limit = 40000000;
  std::vector<char> composite(limit + 1);
  std::vector<int> primes;
  for (long long p = 2; p <= limit; p++) {
    if (composite[p]) continue;
    primes.push_back(p);
    for (long long multiple = p * p; multiple <= limit; multiple += p) composite[multiple] = 1;
  }
  int cases, n;
  if (scanf("%d", &cases) != 1) return 1;
  while (cases-- && scanf("%d", &n) == 1)
    printf("%d\n", int(std::upper_bound(primes.begin(), primes.end(), n) - primes.begin()));
}
