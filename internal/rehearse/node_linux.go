package rehearse

import "syscall"

// nodeAttributes keeps the terminal's Ctrl-C from the node, which still has the sale to archive,
// and has the kernel end the node if the rehearsal is killed outright.
func nodeAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
