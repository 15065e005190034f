//go:build !linux

package testenv

import (
	"os"
	"syscall"
)

// childAttributes has nothing to ask for: only Linux can tie a child's life to
// its parent's.
func childAttributes() *syscall.SysProcAttr { return nil }

func peakBytes(*os.ProcessState) int64 { return 0 }
