"""Building and running users' code under limits, with this user's rights or in a sandbox."""
