// An ordinary contest solution. It knows nothing of casemill.
#include <iostream>
#include <vector>
using namespace std;

const long long MOD = 1000000007, FAR = 1LL << 60;

int main() {
  ios::sync_with_stdio(false);
  int cases;
  cin >> cases;
  for (int number = 1; number <= cases; number++) {
    int n, m;
    cin >> n >> m;
    vector<long long> toll(n), cost(n, FAR), routes(n, 0);
    vector<vector<int>> roads(n);
    for (auto &t : toll) cin >> t;
    for (int u, v; m-- && cin >> u >> v;) roads[u - 1].push_back(v - 1);

    cost[0] = toll[0];
    routes[0] = 1;
    for (int u = 0; u < n; u++) {
      if (cost[u] == FAR) continue;
      for (int v : roads[u]) {
        if (cost[u] + toll[v] < cost[v]) cost[v] = cost[u] + toll[v], routes[v] = 0;
        if (cost[u] + toll[v] == cost[v]) routes[v] = (routes[v] + routes[u]) % MOD;
      }
    }
    cout << "Case #" << number << ": ";
    if (cost[n - 1] == FAR) cout << "IMPOSSIBLE\n";
    else cout << cost[n - 1] << " " << routes[n - 1] << "\n";
  }
}
