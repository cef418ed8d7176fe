#include <algorithm>
#include <iostream>

int main() {  // For each case, the largest sum of a non-empty run of numbers.
  int cases, n;
  std::cin >> cases;
  for (int number = 1; number <= cases && std::cin >> n; number++) {
    long long best = -1e18, run = 0, x;
    while (n-- && std::cin >> x) best = std::max(best, run = std::max(run + x, x));
    std::cout << "Case #" << number << ": " << best << "\n";
  }
}
