/* Landlock and capabilities. The numbers are spelled out, since older headers lack them. */
#ifndef CASEMILL_CONFINEMENT_H
#define CASEMILL_CONFINEMENT_H

#include <fcntl.h>
#include <linux/capability.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NR_LANDLOCK_CREATE_RULESET 444
#define NR_LANDLOCK_ADD_RULE 445
#define NR_LANDLOCK_RESTRICT_SELF 446
#define LANDLOCK_READ 12 /* Files and folders. */

static inline int landlock_abi(void) { return (int)syscall(NR_LANDLOCK_CREATE_RULESET, 0, 0, 1); }

/* A rule set that denies these rights to files and these `scopes`, until rules are added. */
static inline int new_ruleset(uint64_t rights, uint64_t scopes) {
  const uint64_t handled[] = {rights, 0, scopes};
  return (int)syscall(NR_LANDLOCK_CREATE_RULESET, handled, sizeof handled, 0);
}

static inline int add_rule(int ruleset, int fd, uint64_t rights) {
  const struct __attribute__((packed)) { uint64_t rights; int32_t fd; } beneath = {rights, fd};
  return (int)syscall(NR_LANDLOCK_ADD_RULE, ruleset, 1, &beneath, 0);
}

/* Come under a rule set, with this process's own part of /proc added to it. */
static inline int restrict_self(int ruleset) {
  const int own = open("/proc/self", O_PATH | O_CLOEXEC);
  return add_rule(ruleset, own, LANDLOCK_READ) || syscall(NR_LANDLOCK_RESTRICT_SELF, ruleset, 0);
}

/* Once new privileges are forbidden, not even root gets them back by starting a program. */
static inline int drop_capabilities(void) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct none[2] = {{0}};
  return (int)syscall(SYS_capset, &header, none);
}

#endif
