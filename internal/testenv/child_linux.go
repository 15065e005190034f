package testenv

import (
	"os"
	"syscall"
)

// childAttributes has the kernel end a child when the test binary dies without
// its cleanups, as it does on a timeout or a panic.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}

// peakBytes is the most memory that an ended child held. Linux counts the test binary's own peak before the child began.
func peakBytes(state *os.ProcessState) int64 { return state.SysUsage().(*syscall.Rusage).Maxrss << 10 }
