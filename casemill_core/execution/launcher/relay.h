/* The launcher's inner loop: copies a program's output, and answers its reads if it is paced. */
#ifndef CASEMILL_RELAY_H
#define CASEMILL_RELAY_H

#include <poll.h>

#include "pacer.h"

#define OTHER_FILES 4
#define LARGE_PIPE_BYTES (1 << 20)

typedef struct {
  int pipe, file, ended;
  int64_t printed, allowed;
  int64_t backlogs; /* How often the pipe was found full, so that the program may have waited. */
  int error;
  int64_t left_at; /* When relay_wait last returned. */
} RelayState;

/* Copy what the pipe holds. It stops just past `allowed`, so that an excess shows. */
static inline void relay_copy(RelayState *relay) {
  static char piece[PIECE_BYTES];
  for (int turn = 0; turn <= LARGE_PIPE_BYTES / PIECE_BYTES; turn++) {
    if (relay->printed > relay->allowed || relay->error) return;
    const ssize_t length = read(relay->pipe, piece, sizeof piece);
    relay->ended = length == 0;
    if (length <= 0) return;
    const ssize_t kept = smaller(length, relay->allowed - relay->printed);
    relay->printed += length;
    errno = ENOSPC;
    if (write(relay->file, piece, kept) != kept) relay->error = errno;
    if (length < PIECE_BYTES) return;
    if (!relay->backlogs++) fcntl(relay->pipe, F_SETPIPE_SZ, LARGE_PIPE_BYTES);
  }
}

/* Work until `deadline`, a fault, or news on one of `others`. Returns a bit for each with news.
 * `pacer` may be NULL, and entries of `others` -1. */
static inline int relay_wait(RelayState *relay, Pacer *pacer, const int *others, int64_t deadline) {
  /* Reports are polled first, so that output which came before one is never seen after it. */
  struct pollfd files[2 + OTHER_FILES] = {{-1, POLLIN, 0}, {-1, POLLIN, 0}};
  if (pacer) files[0].fd = pacer->listener;
  for (int index = 0; index < OTHER_FILES; index++)
    files[2 + index] = (struct pollfd){others[index], POLLIN, 0};
  int64_t now = clock_ns(CLOCK_MONOTONIC);
  if (pacer && relay->left_at) pacer_resume(pacer, now - relay->left_at, poll(files, 1, 0) > 0);

  int news = 0;
  do {
    files[1].fd = relay->ended ? -1 : relay->pipe;
    const int milliseconds = (int)(larger(0, deadline - now + 999999) / 1000000);
    const int ready = poll(files, 2 + OTHER_FILES, milliseconds);
    now = clock_ns(CLOCK_MONOTONIC);
    if (ready <= 0) continue;
    if (files[1].revents) {
      const int64_t before = relay->printed;
      relay_copy(relay);
      /* The last case ends with its output. What follows is the runtime's exit. */
      if (pacer && pacer->reached == pacer->cases && relay->printed > before)
        pacer_measure(pacer, relay->printed);
    }
    if (files[0].revents & POLLIN) pacer_answer(pacer, relay->printed);
    else if (files[0].revents) files[0].fd = -1;
    for (int index = 0; index < OTHER_FILES; index++)
      news |= (files[2 + index].revents != 0) << index;
  } while (!news && now < deadline && !relay->error && relay->printed <= relay->allowed &&
           !(pacer && pacer->gave_up));
  relay->left_at = clock_ns(CLOCK_MONOTONIC);
  return news;
}

#endif
