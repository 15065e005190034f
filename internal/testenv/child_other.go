//go:build !linux

package testenv

import "syscall"

// childAttributes has nothing to ask for: only Linux can tie a child's life to
// its parent's.
func childAttributes() *syscall.SysProcAttr { return nil }
