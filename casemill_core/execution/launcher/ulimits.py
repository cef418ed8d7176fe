"""The resource limits that programs inherit, which are the same whatever the caller's are."""

import resource

_UNLIMITED = resource.RLIM_INFINITY
# Each with its flag of `ulimit`, the soft limit that programs get, and the least that is no harm.
_WANTED = {
    resource.RLIMIT_STACK: ("-s", 512 << 20, 512 << 20),
    resource.RLIMIT_NOFILE: ("-n", 1024, 1024),
    resource.RLIMIT_NPROC: ("-u", _UNLIMITED, 1024),
    resource.RLIMIT_AS: ("-v", _UNLIMITED, _UNLIMITED),
    resource.RLIMIT_DATA: ("-d", _UNLIMITED, _UNLIMITED),
    resource.RLIMIT_CPU: ("-t", _UNLIMITED, _UNLIMITED),
    resource.RLIMIT_FSIZE: ("-f", _UNLIMITED, _UNLIMITED),
}


def set_limits() -> None:
    """As far as the hard limits allow."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    raise_hard_limits()
    for kind, (_, soft, _) in _WANTED.items():
        hard = resource.getrlimit(kind)[1]
        resource.setrlimit(kind, (hard if _is_below(hard, soft) else soft, hard))


def raise_hard_limits() -> list[str]:
    """Returns the `ulimit` flags of those that stay too low; only root may raise one."""
    too_low = []
    for kind, (flag, _, least) in _WANTED.items():
        soft, hard = resource.getrlimit(kind)
        try:
            if _is_below(hard, least):
                resource.setrlimit(kind, (soft, least))
        except (ValueError, OSError):
            too_low.append(flag)
    return too_low


def _is_below(limit: int, other: int) -> bool:
    return limit != _UNLIMITED and (other == _UNLIMITED or limit < other)
