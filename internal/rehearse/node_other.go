//go:build !linux

package rehearse

import "syscall"

// nodeAttributes leaves the node with the terminal, since only Linux can tie its life to the rehearsal's.
func nodeAttributes() *syscall.SysProcAttr { return nil }
