# Lets the service of docker-compose.yml accept uploaded code, and its workers run it:
#   docker compose -f docker-compose.yml -f docker-compose.code.yml up --build
#
# The workers' containers lose three of Docker's guards, because bubblewrap cannot make its sandbox
# under them. Uploaded code stays behind that sandbox and its own system call filter, but whatever
# got out of it would meet a weaker container, and the database's password. For strangers' code,
# give these workers a machine of their own. See docs/uploaded-code.md.
#
# This file has been read by Compose, but never run by a Docker engine.
services:
  api:
    environment:
      CASEMILL_ALLOW_CODE: ${CASEMILL_ALLOW_CODE:-1}

  worker:
    build:
      context: .
      target: code
    environment:
      CASEMILL_ALLOW_CODE: ${CASEMILL_ALLOW_CODE:-1}
    # They still run as a user who is not root, with no capability and no way to gain one.
    security_opt:
      # The default filter of system calls forbids new user and mount namespaces.
      - seccomp=unconfined
      # The default AppArmor profile forbids mounting.
      - apparmor=unconfined
      # The kernel mounts no new /proc while Docker hides parts of the container's own.
      - systempaths=unconfined
    # A hard bound behind the sandbox's ceilings, for one slot: its memory, scratch disk and output.
    mem_limit: ${WORKER_MEMORY:-4g}
    healthcheck:
      # A new worker builds a test program in each language before it reports.
      start_period: 120s
