// The largest sum of a non-empty run of numbers, for each case.
#include <algorithm>
#include <iostream>

int main() {
  std::ios::sync_with_stdio(false);
  std::cin.tie(nullptr);
  int cases, n;
  std::cin >> cases;
  while (cases-- && std::cin >> n) {
    long long best = -1e18, run = 0, x;
    while (n-- && std::cin >> x) best = std::max(best, run = std::max(run + x, x));
    std::cout << best << "\n";
  }
}
