package postgres

import "syscall"

// inheritedPath reaches the folder through the handle that the server inherits, so
// that the folders above it, such as root's home, can stay closed to its user.
func inheritedPath(string) string { return "/proc/self/fd/3" }

// endWithParent has the server shut down cleanly if we are killed.
func endWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGINT }
