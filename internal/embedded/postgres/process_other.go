//go:build !linux

package postgres

import "syscall"

func inheritedPath(dir string) string { return dir }

// endWithParent cannot be had here: the next start stops a server that was left over.
func endWithParent(*syscall.SysProcAttr) {}
