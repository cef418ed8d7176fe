/* Seccomp filters: one that reports reads of standard input, and one that guards the sandbox. */
#ifndef CASEMILL_FILTERS_H
#define CASEMILL_FILTERS_H

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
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
#define NR_IO_URING_SETUP 425
#define NR_MEMFD_SECRET 447
/* Calls from this number up are x32's aliases of the others. */
#define FIRST_FOREIGN_CALL 0x40000000

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP_IF(value, equal, unequal) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, equal, unequal)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW RETURN(SECCOMP_RET_ALLOW)
#define ABSENT RETURN(SECCOMP_RET_ERRNO | ENOSYS)
#define REFUSE RETURN(SECCOMP_RET_ERRNO | EPERM)
#define HIDE(call) SKIP_IF(call, 0, 1), ABSENT
#define BY_FIRST_ARGUMENT(call, value, equal, unequal) \
  SKIP_IF(call, 0, 4), LOAD(args[0]), SKIP_IF(value, 0, 1), equal, unequal
#define REPORT_STDIN(call) BY_FIRST_ARGUMENT(call, 0, RETURN(SECCOMP_RET_USER_NOTIF), ALLOW)

static inline int install_filter(struct sock_filter *rules, size_t bytes, unsigned flags) {
  struct sock_fprog program = {(unsigned short)(bytes / sizeof *rules), rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)) return -1;
  return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

/* Returns the file on which each read of, or seek in, standard input is reported; or -1.
 * SPEC_ALLOW keeps older kernels from slowing the program with a Spectre mitigation. */
static inline int report_reads(void) {
  struct sock_filter rules[] = {
      LOAD(arch), SKIP_IF(OWN_ARCH, 1, 0), ALLOW,
      LOAD(nr), REPORT_STDIN(SYS_read), REPORT_STDIN(SYS_readv), REPORT_STDIN(SYS_lseek),
      ALLOW,
  };
  return install_filter(rules, sizeof rules,
                        SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW);
}

/* Closes what namespaces leave open. It holds for this process and all that it starts. */
static inline int guard_calls(void) {
  struct sock_filter rules[] = {
      LOAD(arch), SKIP_IF(OWN_ARCH, 1, 0), ABSENT,
      LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_FOREIGN_CALL, 0, 1), ABSENT,
      /* Objects that outlive a run, or hold memory that no process is charged for. */
      HIDE(SYS_add_key), HIDE(SYS_keyctl), HIDE(SYS_request_key), HIDE(SYS_shmget),
      HIDE(SYS_msgget), HIDE(SYS_semget), HIDE(SYS_mq_open), HIDE(SYS_memfd_create),
      HIDE(NR_MEMFD_SECRET),
      /* Ways into other processes, and large parts of the kernel that no solution needs. */
      HIDE(SYS_ptrace), HIDE(SYS_process_vm_readv), HIDE(SYS_process_vm_writev), HIDE(SYS_bpf),
      HIDE(SYS_perf_event_open), HIDE(SYS_userfaultfd), HIDE(NR_IO_URING_SETUP), HIDE(SYS_unshare),
      HIDE(SYS_syslog),
      /* Some families, such as vsock, ignore the network namespace. */
      BY_FIRST_ARGUMENT(SYS_socket, AF_UNIX, ALLOW, REFUSE),
      BY_FIRST_ARGUMENT(SYS_socketpair, AF_UNIX, ALLOW, REFUSE),
      /* The launcher has the program's user id, which is all that prlimit asks for. */
      BY_FIRST_ARGUMENT(SYS_prlimit64, 0, ALLOW, REFUSE),
      ALLOW,
  };
  return install_filter(rules, sizeof rules, 0);
}

#else

static inline int report_reads(void) { return errno = ENOSYS, -1; }
static inline int guard_calls(void) { return errno = ENOSYS, -1; }

#endif
#endif
