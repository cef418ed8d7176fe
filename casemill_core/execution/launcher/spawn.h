/* Starts a program by vfork, which costs a tenth of a fork of the launcher. */
#ifndef CASEMILL_SPAWN_H
#define CASEMILL_SPAWN_H

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "confinement.h"
#include "filters.h"

#define SANDBOX_OPEN_FILES 1024

typedef struct {
  char **paths; /* Where the executable may be, in order. The three lists end in NULL. */
  char **words;
  char **environment;
  const char *folder;
  int streams[3];
  int listener_socket; /* Gets the file of reports. -1 unless the run is paced or confined. */
  int user_namespace;  /* -1 unless it is isolated, and then `processes` holds. */
  int processes;
  int ruleset; /* -1 unless it is confined, and then the next two hold. */
  int reports_signals;
  int64_t file_bytes;
  /* Set by the child, which shares this memory until it has become the program. */
  volatile int error, pacing_refused;
} Spawn;

static inline int send_file(int socket, int fd) {
  union { struct cmsghdr header; char room[CMSG_SPACE(sizeof fd)]; } control = {0};
  struct iovec byte = {(void *)"", 1};
  struct msghdr message = {.msg_iov = &byte, .msg_iovlen = 1,
                           .msg_control = &control, .msg_controllen = sizeof control};
  control.header.cmsg_level = SOL_SOCKET;
  control.header.cmsg_type = SCM_RIGHTS;
  control.header.cmsg_len = CMSG_LEN(sizeof fd);
  memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
  return sendmsg(socket, &message, 0) == 1 ? 0 : -1;
}

static inline int cap_resource(int resource, rlim_t most) {
  struct rlimit limit;
  if (getrlimit(resource, &limit)) return -1;
  if (most < limit.rlim_max) limit.rlim_max = most;
  limit.rlim_cur = limit.rlim_max;
  return setrlimit(resource, &limit);
}

/* With no memory limit, a runaway program should die before the worker does. */
static inline int offer_to_oom_killer(void) {
  int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
  return fd >= 0 && write(fd, "1000", 4) == 4;
}

/* Returns only on failure, with an errno. */
static __attribute__((noinline)) int become_program(Spawn *spawn) {
  const int confined = spawn->ruleset >= 0, isolated = spawn->user_namespace >= 0;
  setpgid(0, 0); /* It stays in the launcher's session, where it is found if that is killed. */
  if (!isolated) offer_to_oom_killer();
  if (isolated && (setns(spawn->user_namespace, CLONE_NEWUSER) ||
                   cap_resource(RLIMIT_NPROC, spawn->processes)))
    return errno;
  if ((isolated || confined) && cap_resource(RLIMIT_NOFILE, SANDBOX_OPEN_FILES)) return errno;
  if (confined && (cap_resource(RLIMIT_FSIZE, spawn->file_bytes) || restrict_self(spawn->ruleset)))
    return errno;
  prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
  for (int number = 0; number < 3; number++)
    if (dup2(spawn->streams[number], number) < 0) return errno;
  if (chdir(spawn->folder)) return errno;
  if (spawn->listener_socket >= 0) {
    int listener = confined ? report_calls(spawn->reports_signals) : report_reads();
    if (listener < 0 || send_file(spawn->listener_socket, listener)) {
      spawn->pacing_refused = !confined;
      return errno;
    }
  }
  int error = ENOENT;
  for (char **path = spawn->paths; *path; path++) {
    execve(*path, spawn->words, spawn->environment);
    if (error == ENOENT && errno != ENOTDIR) error = errno;
  }
  return error;
}

/* The child's id, or -1. If `error` is set, the child has already exited. */
static __attribute__((noinline)) int spawn_program(Spawn *spawn) {
  spawn->error = spawn->pacing_refused = 0;
  pid_t pid = vfork();
  if (pid == 0) {
    spawn->error = become_program(spawn);
    _exit(127);
  }
  if (pid < 0) spawn->error = errno;
  return pid;
}

static inline void adopt_orphans(void) { prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); }

/* True between a vfork and its exec, when two processes have one memory. */
static inline int share_memory(int first, int second) {
  const int KCMP_VM = 1;
  return syscall(SYS_kcmp, first, second, KCMP_VM, 0, 0) == 0;
}

#endif
