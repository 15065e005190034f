package testenv

import "syscall"

// childAttributes has the kernel end a child when the test binary dies without
// its cleanups, as it does on a timeout or a panic.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
