"""What the store raises. Messages never hold a password."""


class StoreError(Exception):
    """The database refused to work: a full disk, a damaged file, an unknown schema."""


class UnreachableError(StoreError):
    """The database cannot be reached, or is busy. Trying again later may work."""


class DiskFullError(StoreError):
    """There is no room to write. A smaller write may still work."""


class BadUrlError(StoreError):
    """The URL names no supported database."""


class PrivilegeError(StoreError):
    """The database user lacks a privilege."""


class UnstorableError(StoreError):
    """The database can never hold this value: it is too large, or outside its encoding."""


class UploadLostError(UnreachableError):
    """An upload was silent for so long that its data was cleared away."""


class KeyTakenError(StoreError):
    """Another job was accepted under this idempotency key."""


class JobGoneError(StoreError):
    def __init__(self) -> None:
        super().__init__("the job was deleted while it was being read")


class BundleGoneError(StoreError):
    def __init__(self) -> None:
        super().__init__("the uploaded files were removed while they were needed; send them again")
