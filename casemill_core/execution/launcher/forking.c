/* The loop of a warm interpreter; see warm_python.py.
 *
 * It is in C because a fork, and its parent too, pays for each page that it touches, and this
 * loop in Python touches seventy more. It keeps to the stable ABI, so the programs' Python loads it.
 */
#define Py_LIMITED_API 0x03080000
#include <Python.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "confinement.h"

#define CHANNEL 1
#define TRIGGER 2
#define MOST_FILES 4
/* As the C library forks, but the child is the launcher's. So it is measured and ended like any
 * other program. */
#define FORK_FLAGS (CLONE_PARENT | CLONE_CHILD_CLEARTID | CLONE_CHILD_SETTID | SIGCHLD)

/* Where the C library keeps this thread's id. */
static int *thread_id;

/* A run is a fork's id, then marshalled words. It comes with three streams and perhaps a rule set. */
static PyObject *take_run(void) {
  static struct { int pid; char words[64 << 10]; } run;
  union { struct cmsghdr header; char room[CMSG_SPACE(MOST_FILES * sizeof(int))]; } control;
  const int *files = (const int *)CMSG_DATA(&control.header);
  struct iovec whole = {&run, sizeof run};
  prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
  prctl(PR_SET_DUMPABLE, 1, 0, 0, 0);
  for (;;) {
    struct msghdr message = {.msg_iov = &whole, .msg_iovlen = 1,
                             .msg_control = &control, .msg_controllen = sizeof control};
    const ssize_t length = recvmsg(CHANNEL, &message, 0);
    if (length <= 0 || message.msg_controllen == 0) raise(SIGKILL);
    const int count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
    /* Any other is the run of a fork that was killed before it had read it. */
    const int is_own = run.pid == getpid();
    for (int index = 0; index < count; index++) {
      if (is_own && (index < 3 ? dup2(files[index], index)
                               : syscall(NR_LANDLOCK_RESTRICT_SELF, files[index], 0)) < 0)
        return PyErr_SetFromErrno(PyExc_OSError);
      close(files[index]);
    }
    if (is_own) {
      PyOS_AfterFork_Child();
      return PyBytes_FromStringAndSize(run.words, length - sizeof run.pid);
    }
  }
}

static PyObject *prepare(PyObject *module, PyObject *unused) {
  prctl(PR_GET_TID_ADDRESS, &thread_id, 0, 0, 0);
  prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
  return PyBool_FromLong(thread_id && *thread_id == getpid());
}

static PyObject *serve(PyObject *module, PyObject *unused) {
  PyOS_BeforeFork();
  for (char byte; read(TRIGGER, &byte, 1) == 1;) {
    /* The two architectures want the address in different places, and ignore the other. */
    const int pid = syscall(SYS_clone, FORK_FLAGS, NULL, NULL, thread_id, thread_id);
    if (pid == 0) return take_run();
    if (write(CHANNEL, &pid, sizeof pid) < 0) break;
  }
  _exit(0);
}

static PyObject *leave(PyObject *module, PyObject *status) {
  fflush(NULL);
  _exit(PyLong_AsLong(status));
}

static PyMethodDef functions[] = {
    {"prepare", prepare, METH_NOARGS, "Hide this process from its forks. False if it cannot fork."},
    {"serve", serve, METH_NOARGS, "Returns only in a fork, with its streams set and its words."},
    {"leave", leave, METH_O, "Flush the C library's streams, and exit at once."},
    {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "forking", NULL, 0, functions};

PyMODINIT_FUNC PyInit_forking(void) { return PyModuleDef_Init(&definition); }
