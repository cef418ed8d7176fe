/* Seccomp filters: one that reports reads of standard input, one that guards both sandboxes, and
 * one that reports a confined program's calls to broker.py. */
#ifndef CASEMILL_FILTERS_H
#define CASEMILL_FILTERS_H

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__x86_64__)
#define OWN_ARCH AUDIT_ARCH_X86_64
#elif defined(__aarch64__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define OWN_ARCH AUDIT_ARCH_AARCH64
#endif

#ifdef OWN_ARCH

/* Newer calls have one number on every architecture, which older headers lack. */
#define NR_PIDFD_SEND_SIGNAL 424
#define NR_IO_URING_SETUP 425
#define NR_CLONE3 435
#define NR_OPENAT2 437
#define NR_MEMFD_SECRET 447
/* From here on are fchmodat2, setxattrat and whatever Linux adds next; then x32's aliases. */
#define FIRST_UNKNOWN_CALL 451

/* arm64 has only the successors of these calls. */
#ifdef SYS_open
#define LEGACY(...) __VA_ARGS__,
#else
#define LEGACY(...)
#endif

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP_IF(value, equal, unequal) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, equal, unequal)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW RETURN(SECCOMP_RET_ALLOW)
#define ABSENT RETURN(SECCOMP_RET_ERRNO | ENOSYS)
#define REFUSE RETURN(SECCOMP_RET_ERRNO | EPERM)
#define REPORT RETURN(SECCOMP_RET_USER_NOTIF)
#define MASK(bits) BPF_STMT(BPF_ALU | BPF_AND | BPF_K, bits)
#define ON(call, action) SKIP_IF(call, 0, 1), action
#define HIDE(call) ON(call, ABSENT)
#define IGNORE(call) ON(call, RETURN(SECCOMP_RET_ERRNO))
#define UNSUPPORTED(call) ON(call, RETURN(SECCOMP_RET_ERRNO | ENOTSUP))
#define BY_BITS(call, argument, bits, value, equal, unequal) \
  SKIP_IF(call, 0, 5), LOAD(args[argument]), MASK(bits), SKIP_IF(value, 0, 1), equal, unequal
#define BY_FIRST_ARGUMENT(call, value, equal, unequal) \
  SKIP_IF(call, 0, 4), LOAD(args[0]), SKIP_IF(value, 0, 1), equal, unequal
#define ONLY_ON_ITSELF(call) BY_FIRST_ARGUMENT(call, 0, ALLOW, REFUSE)
/* For a call whose first two arguments are a kind of id, and an id. */
#define ONLY_ON_ITS_PROCESS(call, kind) \
  SKIP_IF(call, 0, 6), LOAD(args[0]), SKIP_IF(kind, 0, 3), LOAD(args[1]), SKIP_IF(0, 0, 1), \
  ALLOW, REFUSE
/* Landlock checks no right of a file that is opened for neither reading nor writing, and before
 * ABI 3 it lets a file that may only be read be truncated. */
#define OPENING(call, flags) \
  SKIP_IF(call, 0, 9), LOAD(args[flags]), MASK(O_ACCMODE | O_TRUNC), SKIP_IF(O_TRUNC, 5, 0), \
  MASK(O_ACCMODE), SKIP_IF(O_ACCMODE, 3, 0), SKIP_IF(O_RDWR, 0, 1), REPORT, ALLOW, REFUSE
/* A datagram can be sent to any address, with no `connect`. */
#define ONLY_STREAMS(call) BY_BITS(call, 1, 0xF & ~4, SOCK_STREAM, ALLOW, REFUSE)
#define REPORT_STDIN(call) BY_FIRST_ARGUMENT(call, 0, REPORT, ALLOW)
#define REPORT_CREATING(call, flags) BY_BITS(call, flags, O_CREAT, 0, ALLOW, REPORT)

static inline int install_filter(struct sock_filter *rules, size_t bytes, unsigned flags) {
  struct sock_fprog program = {(unsigned short)(bytes / sizeof *rules), rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)) return -1;
  return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

/* Returns the file on which each read of, or seek in, standard input is reported, and each opening
 * that may create a file; or -1.
 * SPEC_ALLOW keeps older kernels from slowing the program with a Spectre mitigation. */
static inline int report_reads(void) {
  struct sock_filter rules[] = {
      LOAD(arch), SKIP_IF(OWN_ARCH, 1, 0), ALLOW,
      LOAD(nr), REPORT_STDIN(SYS_read), REPORT_STDIN(SYS_readv), REPORT_STDIN(SYS_lseek),
      REPORT_CREATING(SYS_openat, 2), LEGACY(REPORT_CREATING(SYS_open, 1), ON(SYS_creat, REPORT))
      ALLOW,
  };
  return install_filter(rules, sizeof rules,
                        SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW);
}

/* Closes what namespaces or Landlock leave open. It holds for this process and all it starts. */
static inline int guard_calls(void) {
  struct sock_filter rules[] = {
      LOAD(arch), SKIP_IF(OWN_ARCH, 1, 0), ABSENT,
      LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_UNKNOWN_CALL, 0, 1), ABSENT,
      /* Objects that outlive a run, are other users', or hold memory that nobody is charged for. */
      HIDE(SYS_add_key), HIDE(SYS_keyctl), HIDE(SYS_request_key), HIDE(SYS_shmget), HIDE(SYS_shmat),
      HIDE(SYS_shmctl), HIDE(SYS_msgget), HIDE(SYS_msgsnd), HIDE(SYS_msgrcv), HIDE(SYS_msgctl),
      HIDE(SYS_semget), HIDE(SYS_semop), HIDE(SYS_semtimedop), HIDE(SYS_semctl), HIDE(SYS_mq_open),
      HIDE(SYS_mq_unlink), HIDE(SYS_memfd_create), HIDE(NR_MEMFD_SECRET),
      /* Ways into other processes, and large parts of the kernel that no solution needs. */
      HIDE(SYS_ptrace), HIDE(SYS_process_vm_readv), HIDE(SYS_process_vm_writev), HIDE(SYS_bpf),
      HIDE(SYS_perf_event_open), HIDE(SYS_userfaultfd), HIDE(NR_IO_URING_SETUP), HIDE(SYS_unshare),
      HIDE(SYS_syslog), HIDE(SYS_inotify_add_watch), HIDE(SYS_fanotify_init),
      HIDE(NR_PIDFD_SEND_SIGNAL),
      /* Their flags are out of a filter's sight, and callers fall back on the older calls. */
      HIDE(NR_CLONE3), HIDE(NR_OPENAT2),
      BY_BITS(SYS_clone, 0, CLONE_NEWUSER, 0, ALLOW, REFUSE),
      /* Some families, such as vsock, ignore the network namespace. */
      BY_FIRST_ARGUMENT(SYS_socket, AF_UNIX, ALLOW, REFUSE),
      BY_FIRST_ARGUMENT(SYS_socketpair, AF_UNIX, ALLOW, REFUSE),
      /* Others have the program's user id, which is all that these ask for. */
      ONLY_ON_ITSELF(SYS_prlimit64), ONLY_ON_ITSELF(SYS_sched_setaffinity),
      ONLY_ON_ITSELF(SYS_sched_setscheduler), ONLY_ON_ITSELF(SYS_sched_setparam),
      ONLY_ON_ITSELF(SYS_sched_setattr), ONLY_ON_ITS_PROCESS(SYS_setpriority, 0),
      ONLY_ON_ITS_PROCESS(SYS_ioprio_set, 1),
      /* A file's owner is sent signals, and a lease holds up whoever writes the file. */
      SKIP_IF(SYS_fcntl, 0, 6), LOAD(args[1]), SKIP_IF(F_SETOWN, 3, 0), SKIP_IF(F_SETOWN_EX, 2, 0),
      SKIP_IF(F_SETLEASE, 1, 0), ALLOW, REFUSE,
      UNSUPPORTED(SYS_setxattr), UNSUPPORTED(SYS_lsetxattr), UNSUPPORTED(SYS_fsetxattr),
      UNSUPPORTED(SYS_removexattr), UNSUPPORTED(SYS_lremovexattr), UNSUPPORTED(SYS_fremovexattr),
      UNSUPPORTED(SYS_getxattr), UNSUPPORTED(SYS_lgetxattr), UNSUPPORTED(SYS_listxattr),
      UNSUPPORTED(SYS_llistxattr),
      /* Only those of terminals and pipes, and the launcher's own on a listener. Others change a
       * file that is open for reading. */
      SKIP_IF(SYS_ioctl, 0, 6), LOAD(args[1]), MASK(0xFF00), SKIP_IF('T' << 8, 1, 0),
      SKIP_IF(SECCOMP_IOC_MAGIC << 8, 0, 1), ALLOW, RETURN(SECCOMP_RET_ERRNO | ENOTTY),
      ALLOW,
  };
  return install_filter(rules, sizeof rules, SECCOMP_FILTER_FLAG_SPEC_ALLOW);
}

#define FILE_CALLS(X) \
  X(fchmod), X(fchmodat), X(utimensat), X(truncate), X(connect), X(linkat), X(unlinkat), \
  LEGACY(X(chmod), X(link), X(unlink))
#define SIGNAL_CALLS(X) X(kill), X(tkill), X(tgkill), X(rt_sigqueueinfo), X(rt_tgsigqueueinfo),

/* Returns the file on which a confined program's calls are reported, or -1. */
static inline int report_calls(int signals) {
#define REPORTED(name) ON(SYS_##name, REPORT)
#define REPORTED_SIGNAL(name) \
  ON(SYS_##name, RETURN(signals ? SECCOMP_RET_USER_NOTIF : SECCOMP_RET_ALLOW))
  struct sock_filter rules[] = {
      LOAD(nr), /* guard_calls has refused other architectures. */
      OPENING(SYS_openat, 2), LEGACY(OPENING(SYS_open, 1))
      FILE_CALLS(REPORTED) SIGNAL_CALLS(REPORTED_SIGNAL)
      ONLY_STREAMS(SYS_socket), ONLY_STREAMS(SYS_socketpair),
      /* A listener of its own would be asked first, once the launcher's is gone. */
      BY_BITS(SYS_seccomp, 1, SECCOMP_FILTER_FLAG_NEW_LISTENER, 0, ALLOW, REFUSE),
      /* All its processes stay in one group, so that one signal ends them. */
      IGNORE(SYS_setsid), IGNORE(SYS_setpgid),
      IGNORE(SYS_fchown), IGNORE(SYS_fchownat), LEGACY(IGNORE(SYS_chown), IGNORE(SYS_lchown))
      LEGACY(HIDE(SYS_utime), HIDE(SYS_utimes), HIDE(SYS_futimesat))
      ALLOW,
  };
  return install_filter(rules, sizeof rules,
                        SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW);
}

/* Take a report, and return the name of the broker's method for it. NULL, with EPIPE if none can
 * come any more. */
static inline const char *next_call(int listener, struct seccomp_notif *call) {
#define NAMED(name) {SYS_##name, #name}
#define NAMED_SIGNAL(name) {SYS_##name, "signal"}
  static const struct { int number; const char *name; } names[] = {
      NAMED(openat), LEGACY(NAMED(open)) FILE_CALLS(NAMED) SIGNAL_CALLS(NAMED_SIGNAL)};
  struct pollfd file = {listener, POLLIN, 0};
  poll(&file, 1, 0);
  if (!(file.revents & POLLIN)) return errno = file.revents & POLLHUP ? EPIPE : EAGAIN, NULL;
  *call = (struct seccomp_notif){0};
  if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, call)) return NULL;
  int index = 0;
  while (names[index].number != call->data.nr) index++;
  return names[index].name;
}

#else

static inline int report_reads(void) { return errno = ENOSYS, -1; }
static inline int guard_calls(void) { return errno = ENOSYS, -1; }
static inline int report_calls(int signals) { return errno = ENOSYS, -1; }
static inline const char *next_call(int listener, void *call) { return errno = ENOSYS, NULL; }

#endif

/* `result` is the call's own, or minus an errno; unless the call is to `go_on`. */
static inline void answer_call(int listener, __u64 id, long result, int go_on) {
  struct seccomp_notif_resp answer = {id, result < 0 ? 0 : result, result < 0 ? (int)result : 0,
                                      go_on ? SECCOMP_USER_NOTIF_FLAG_CONTINUE : 0};
  ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

/* Put an open file into the process that made a call, as `number` unless that is -1. */
static inline int give_file(int listener, __u64 id, int fd, int number, int flags) {
  struct { __u64 id; __u32 sets_number, fd, number, flags; } added = {
      id, number >= 0, fd, number >= 0 ? number : 0, flags};
  return ioctl(listener, _IOW(SECCOMP_IOC_MAGIC, 3, added), &added);
}

#endif
