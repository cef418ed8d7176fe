/* Hands a program its input one case at a time, and times each case.
 *
 * Standard input is a pipe, and the kernel reports every read of it before it happens (filters.h).
 * A read of the empty pipe is answered with the next piece. A case comes in two pieces: up to its
 * first byte that is no space, and the rest. Its time starts when the rest is asked for, because
 * scanf("%d\n") looks at the next case's first byte before it solves the one that it has.
 * The first piece goes with the end of the case before, so that a case costs one report.
 */
#ifndef CASEMILL_PACER_H
#define CASEMILL_PACER_H

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>

#include "filters.h"

#define PIECE_BYTES (64 << 10)
/* SECCOMP_IOCTL_NOTIF_SET_FLAGS with SYNC_WAKE_UP, of Linux 6.6: switch on the same core. */
#define WAKE_ON_THIS_CORE _IOW('!', 4, uint64_t)

typedef struct { int64_t ran, waited; } Schedstat;
typedef struct { int64_t wall, cpu; Schedstat reader, launcher; } Moment;

typedef struct {
  int listener, input, read_end, write_end, own_schedstat;
  int64_t size, cases;
  const int64_t *bounds; /* Where each case starts, and then the tail. */
  /* Entry 0 is of the start-up, and entry i of the i-th case. */
  int64_t *nanoseconds, *cpu_nanoseconds, *printed;

  int64_t position, reached; /* Bytes written to the pipe, and cases begun by the program. */
  int64_t released;          /* Cases whose rest is in the pipe or beyond it. */
  int opened;                /* The next case's first piece has been written: 2 if unasked. */
  int unasked;               /* The pipe holds a piece that no read has asked for yet. */
  int drained;               /* The last read was large enough to empty the pipe. */
  int gave_up;
  int writes_files;
  int64_t window_start, window_stop; /* The part of the input that pacer_feed holds. */

  int reader, reader_schedstat; /* The thread that read last. */
  clockid_t cpu_clock;
  Moment began, latest;
  int64_t excused; /* Time since `began` in which the program waited for the launcher. */
  Schedstat launcher_at_return;
  int64_t reads_at_return;

  /* Where reads put their bytes shows whether a program reads ahead; pacing.py judges. */
  int64_t reads, appended, topped_up, printed_while_appending;
  uint64_t last_start, last_stop, last_limit;
  int64_t last_printed;
} Pacer;

static inline int64_t clock_ns(clockid_t clock) {
  struct timespec now;
  return clock_gettime(clock, &now) ? -1 : (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

/* Leaves the old numbers where the thread has gone. */
static inline void read_schedstat(int fd, Schedstat *into) {
  char text[80], *rest;
  ssize_t length = pread(fd, text, sizeof text - 1, 0);
  if (length <= 0) return;
  text[length] = 0;
  into->ran = strtoll(text, &rest, 10);
  into->waited = strtoll(rest, NULL, 10);
}

static inline int64_t in_pipe(const Pacer *pacer) {
  int bytes = 0;
  ioctl(pacer->read_end, FIONREAD, &bytes);
  return bytes;
}

/* Bring the current case's entries up to now. Waits of the reader and of the launcher may overlap,
 * so what is left after both is raised to the time that the reader really ran. */
static inline void pacer_measure(Pacer *pacer, int64_t printed) {
  Moment *now = &pacer->latest, *began = &pacer->began;
  const int64_t wall = clock_ns(CLOCK_MONOTONIC) - began->wall;
  read_schedstat(pacer->reader_schedstat, &now->reader);
  read_schedstat(pacer->own_schedstat, &now->launcher);
  now->cpu = larger(now->cpu, clock_ns(pacer->cpu_clock));
  const int64_t waited = now->reader.waited - began->reader.waited + now->launcher.waited -
                         began->launcher.waited + pacer->excused;
  pacer->nanoseconds[pacer->reached] =
      smaller(wall, larger(wall - waited, now->reader.ran - began->reader.ran));
  pacer->cpu_nanoseconds[pacer->reached] = now->cpu - began->cpu;
  pacer->printed[pacer->reached] = printed;
}

/* The launcher is back after `away` ns of other work. That time, and its own waits for a core, held
 * the program up only if the program had asked for something. */
static inline void pacer_resume(Pacer *pacer, int64_t away, int asked) {
  const int64_t waited_before = pacer->launcher_at_return.waited;
  read_schedstat(pacer->own_schedstat, &pacer->launcher_at_return);
  if (asked) pacer->excused += away;
  else if (pacer->reads == pacer->reads_at_return)
    pacer->excused -= pacer->launcher_at_return.waited - waited_before;
  pacer->reads_at_return = pacer->reads;
}

/* Measure another thread from here on. What the last one ran and waited is carried over. */
static inline void pacer_follow(Pacer *pacer, int thread) {
  Moment *now = &pacer->latest, *began = &pacer->began;
  char text[512] = "";
  read_schedstat(pacer->reader_schedstat, &now->reader);
  now->cpu = larger(now->cpu, pacer->reader ? clock_ns(pacer->cpu_clock) : 0);
  const Moment before = *now;

  if (pacer->reader) close(pacer->reader_schedstat);
  snprintf(text, sizeof text, "/proc/%d/schedstat", thread);
  pacer->reader_schedstat = open(text, O_RDONLY | O_CLOEXEC);
  snprintf(text, sizeof text, "/proc/%d/status", thread);
  const int status = open(text, O_RDONLY | O_CLOEXEC);
  text[larger(0, read(status, text, sizeof text - 1))] = 0;
  close(status);
  const char *process = strstr(text, "\nTgid:");
  if (!process || clock_getcpuclockid(atoi(process + 6), &pacer->cpu_clock)) pacer->gave_up = 1;

  if (pacer->reader) {
    read_schedstat(pacer->reader_schedstat, &now->reader);
    now->cpu = clock_ns(pacer->cpu_clock);
    began->cpu += now->cpu - before.cpu;
    /* A thread that first reads during the start-up began in it, so all its waits count. */
    began->reader.waited += (pacer->reached ? now->reader.waited : 0) - before.reader.waited;
    began->reader.ran += now->reader.ran - before.reader.ran;
  }
  pacer->reader = thread;
}

static inline void pacer_start(Pacer *pacer, int pid, int64_t started) {
  ioctl(pacer->listener, WAKE_ON_THIS_CORE, 1);
  pacer->reader_schedstat = -1;
  pacer->began.wall = started;
  read_schedstat(pacer->own_schedstat, &pacer->began.launcher);
  pacer->launcher_at_return = pacer->began.launcher;
  pacer_follow(pacer, pid);
}

/* Write the next piece to the empty pipe, which is closed after the last. Returns its size. */
static inline int64_t pacer_feed(Pacer *pacer) {
  static char window[PIECE_BYTES];
  const int64_t *bounds = pacer->bounds, from = pacer->position;
  if (pacer->write_end < 0) return 0;
  while (pacer->released < pacer->cases && bounds[pacer->released + 1] == from)
    pacer->released++, pacer->opened = 0; /* Nothing is left of this case. */
  const int at_case = pacer->released < pacer->cases && from >= bounds[pacer->released];
  const int opening = at_case && !pacer->opened;
  if (at_case && pacer->opened) pacer->released++, pacer->opened = 0;

  int64_t stop = bounds[pacer->released + opening];
  if (stop <= from) stop = pacer->size;
  if (from >= pacer->window_stop) {
    pacer->window_start = from;
    pacer->window_stop = from + larger(0, pread(pacer->input, window, sizeof window, from));
  }
  const char *piece = window + (from - pacer->window_start);
  int64_t length = smaller(stop, pacer->window_stop) - from;
  for (int64_t index = 0; opening && index < length; index++)
    if ((unsigned char)piece[index] > ' ') length = index + 1, pacer->opened = 1;
  if (!opening && pacer->released < pacer->cases && from + length == bounds[pacer->released]) {
    const int64_t most = smaller(bounds[pacer->released + 1] - 1, pacer->window_stop) - from;
    int64_t index = length;
    while (index < most && (unsigned char)piece[index] <= ' ') index++;
    if (index < most) length = index + 1, pacer->opened = 2;
  }
  const int64_t wanted = length;
  if (length > 0) length = write(pacer->write_end, piece, length);
  if (length < wanted) pacer->opened = 0;
  if (opening && from + length == stop) pacer->released++, pacer->opened = 0;
  if (length <= 0 && from < pacer->size) pacer->gave_up = 1;

  pacer->position += larger(0, length);
  if (pacer->position == pacer->size) {
    pacer->released = pacer->cases;
    close(pacer->write_end);
    pacer->write_end = -1;
  }
  return larger(0, length);
}

static inline int reads_the_pipe(const Pacer *pacer, int thread) {
  char path[40];
  struct stat theirs, ours;
  snprintf(path, sizeof path, "/proc/%d/fd/0", thread);
  return !stat(path, &theirs) && !fstat(pacer->read_end, &ours) && theirs.st_ino == ours.st_ino &&
         theirs.st_dev == ours.st_dev;
}

static inline void note_buffer(Pacer *pacer, const struct seccomp_data *call, int64_t available,
                               int between_cases, int64_t printed) {
  const uint64_t start = call->args[1], limit = start + call->args[2];
  if (start != pacer->last_stop) {
    pacer->topped_up += limit == pacer->last_limit && start != pacer->last_start;
  } else {
    pacer->appended += between_cases;
    pacer->printed_while_appending += printed > pacer->last_printed;
  }
  pacer->last_start = start, pacer->last_limit = limit, pacer->last_printed = printed;
  pacer->last_stop = start + smaller(available, call->args[2]);
}

static inline void pacer_take(Pacer *pacer, const struct seccomp_notif *report, int64_t printed) {
  const struct seccomp_data *call = &report->data;
  if (call->nr != SYS_read && call->nr != SYS_readv && call->nr != SYS_lseek) {
    pacer->writes_files = 1;
    return;
  }
  if ((int)report->pid != pacer->reader) {
    if (!reads_the_pipe(pacer, report->pid)) {
      /* Once input flows, this is a later stage of a pipeline, which lags behind the first. */
      pacer->gave_up |= pacer->reads > 0;
      return;
    }
    pacer_follow(pacer, report->pid);
    pacer->drained = 0;
  }
  if (call->nr == SYS_lseek) {
    /* Libraries ask where they are, and step back at exit. Neither needs a file. */
    pacer->gave_up |= call->args[2] != SEEK_CUR || (int64_t)call->args[1] > 0;
    return;
  }
  int64_t available = pacer->drained && !pacer->unasked ? 0 : in_pipe(pacer);
  const int between_cases =
      !available && (pacer->opened == 2 || pacer->position == pacer->bounds[pacer->released]);
  pacer->gave_up |= pacer->unasked && !available;
  pacer->unasked = 0;
  pacer->reads++;
  if (!available) available = pacer_feed(pacer);
  pacer->drained = call->nr == SYS_read && call->args[2] >= (uint64_t)available;
  if (call->nr == SYS_read) note_buffer(pacer, call, available, between_cases, printed);
  while (pacer->reached < pacer->released) {
    pacer_measure(pacer, printed);
    pacer->reached++;
    pacer->began = pacer->latest;
    pacer->began.wall = clock_ns(CLOCK_MONOTONIC);
    pacer->excused = 0;
  }
}

/* Deal with one report, and let the call go on. */
static inline void pacer_answer(Pacer *pacer, int64_t printed) {
  struct seccomp_notif report = {0};
  if (ioctl(pacer->listener, SECCOMP_IOCTL_NOTIF_RECV, &report)) {
    pacer->gave_up |= errno != ENOENT && errno != EINTR;
    return;
  }
  pacer_take(pacer, &report, printed);
  struct seccomp_notif_resp answer = {.id = report.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
  if (!pacer->gave_up && ioctl(pacer->listener, SECCOMP_IOCTL_NOTIF_SEND, &answer)) {
    pacer->gave_up |= errno != ENOENT && errno != EINTR;
    pacer->drained = 0; /* A signal came between, and the call will be made again. */
  }
}

#endif
