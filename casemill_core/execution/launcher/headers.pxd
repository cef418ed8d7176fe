from libc.stdint cimport int64_t, uint64_t

cdef extern from "casemill_core/execution/launcher/spawn.h" nogil:
    ctypedef struct Spawn:
        char **paths
        char **words
        char **environment
        const char *folder
        int streams[3]
        int listener_socket, user_namespace, processes, ruleset, reports_signals
        int64_t file_bytes
        int error, pacing_refused

    struct seccomp_data:
        unsigned long long args[6]

    struct seccomp_notif:
        uint64_t id
        int pid
        seccomp_data data

    int spawn_program(Spawn *spawn)
    int guard_calls()
    const char *next_call(int listener, seccomp_notif *call)
    void answer_call(int listener, uint64_t id, long result, bint go_on)
    int give_file(int listener, uint64_t id, int fd, int number, int flags)
    int landlock_abi()
    int new_ruleset(uint64_t rights, uint64_t scopes)
    int add_rule(int ruleset, int fd, uint64_t rights)
    int drop_capabilities()
    void adopt_orphans()
    bint share_memory(int first, int second)

cdef extern from "casemill_core/execution/launcher/relay.h" nogil:
    ctypedef struct Pacer:
        int listener, input, read_end, write_end, own_schedstat, reader_schedstat
        int64_t size, cases, position, reached
        int64_t *bounds
        int64_t *nanoseconds
        int64_t *cpu_nanoseconds
        int64_t *printed
        int unasked, gave_up, writes_files, reader
        int64_t reads, appended, topped_up, printed_while_appending

    ctypedef struct RelayState:
        int pipe, file, error
        int64_t printed, allowed, backlogs

    void pacer_start(Pacer *pacer, int pid, int64_t started)
    void pacer_measure(Pacer *pacer, int64_t printed)
    int64_t pacer_feed(Pacer *pacer)
    int64_t in_pipe(const Pacer *pacer)
    void relay_copy(RelayState *relay)
    int relay_wait(RelayState *relay, Pacer *pacer, const int *others, int64_t deadline)
