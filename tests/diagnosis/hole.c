/* hole-of-black, with the fault that argv[1] names. Most strike only where the side is 7. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SIDE = 104, FAR = 1 << 20 };
static char grid[SIDE][SIDE];
static int m, steps[SIDE][SIDE], queue[SIDE * SIDE];
static const char *fault;

static int is(const char *name) { return !strcmp(fault, name); }

static int distance_to_goal(int row, int column) {
  static const int DR[] = {1, -1, 0, 0}, DC[] = {0, 0, 1, -1};
  int head = 0, tail = 0;
  for (int r = 0; r < m; r++)
    for (int c = 0; c < m; c++) steps[r][c] = FAR;
  steps[row][column] = 0;
  queue[tail++] = row * SIDE + column;
  while (head < tail) {
    int r = queue[head] / SIDE, c = queue[head++] % SIDE;
    for (int k = 0; k < 4; k++) {
      int y = r + DR[k], x = c + DC[k];
      if (y < 0 || x < 0 || y >= m || x >= m || grid[y][x] == 'X' || steps[y][x] != FAR) continue;
      steps[y][x] = steps[r][c] + 1;
      queue[tail++] = y * SIDE + x;
    }
  }
  return steps[m - 1][m - 1];
}

static int recurse(int depth) {
  volatile char frame[1000];
  frame[0] = 1;
  return depth ? recurse(depth - 1) + frame[0] : 0;
}

static void leave_child(const char *pid_file) {
  pid_t child = fork();
  if (!child) {
    setsid();
    for (;;) pause();
  }
  FILE *file = fopen(pid_file, "a");
  fprintf(file, "%d\n", child);
  fclose(file);
}

static void misbehave(const char *pid_file) {
  if (is("segfault")) raise(SIGSEGV);
  if (is("exit")) fputs("gave up \033[31m\n", stderr), exit(3);
  if (is("silent")) exit(0);
  if (is("binary")) fwrite("\0\377\033[2J", 1, 6, stdout);
  if (is("deep")) recurse(100000);
  if (is("child") || is("hang")) leave_child(pid_file);
  while (is("hang")) pause();
  while (is("flood")) puts("yyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyy");
  if (is("memory")) {
    volatile char *block = malloc(200 << 20);
    for (int at = 0; at < 200 << 20; at += 4096) block[at] = 1;
  }
}

int main(int argc, char **argv) {
  int a, b, before = 0;
  fault = argc > 1 ? argv[1] : "";
  for (; scanf("%d", &m) == 1 && m; before = m) {
    for (int r = 0; r < m; r++)
      if (scanf("%s", grid[r]) != 1) return 1;
    if (scanf("%d %d", &a, &b) != 2) return 1;
    if (is("all") && m >= 8) {
      const char *faults[] = {"segfault", "exit", "flood", "silent", "binary", "memory"};
      fault = faults[m - 8];
      misbehave("/dev/null");
      fault = "all";
    }
    if (m == 7) misbehave(argc > 2 ? argv[2] : "/dev/null");
    if (is("stale-crash") && before == 7) abort();
    int walker = distance_to_goal(0, 0), hole = distance_to_goal(a, b);
    int wins = walker < hole || (is("tie") && walker == hole && walker < FAR);
    if (is("stale") && before == 7) walker++;
    if (is("mixed")) walker += before == 7 || m == 4;
    if (wins) printf("%d\n", walker);
    else puts("Wodex lost the game!");
    if (is("spaced")) puts("");
  }
}
