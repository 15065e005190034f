package testenv

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
)

// child is one run of a program.
type child struct {
	cmd    *exec.Cmd
	paused atomic.Bool
	done   chan struct{}
	err    error // Set before done closes.
}

func spawn(cmd *exec.Cmd) (*child, error) {
	cmd.SysProcAttr = childAttributes()
	cmd.WaitDelay = time.Second
	c := &child{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The parent-death signal fires when the forking thread ends, not the
		// process, so that thread is kept for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		forkMu.Lock()
		err := cmd.Start()
		forkMu.Unlock()
		started <- err
		if err == nil {
			c.err = cmd.Wait()
			close(c.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return c, nil
}

// runToEnd runs cmd and returns its exit error.
func runToEnd(cmd *exec.Cmd, limit time.Duration) error {
	c, err := spawn(cmd)
	if err != nil {
		return err
	}
	return c.wait(limit)
}

func (c *child) running() bool {
	select {
	case <-c.done:
		return false
	default:
		return true
	}
}

// signal reports whether the process was still there to receive sig.
func (c *child) signal(sig syscall.Signal) bool {
	return c.cmd.Process.Signal(sig) == nil
}

// wait returns the exit error, and kills a process that outlasts limit.
func (c *child) wait(limit time.Duration) error {
	select {
	case <-c.done:
		return c.err
	case <-time.After(limit):
		c.kill()
		return fmt.Errorf("%s was killed after %v: %w", c.cmd.Path, limit, ErrTimeout)
	}
}

func (c *child) kill() {
	c.signal(syscall.SIGKILL)
	<-c.done
}

// pause returns once every thread has stopped. The signal alone takes effect
// later, and a request sent straight after it could still be answered.
func (c *child) pause() {
	if c.paused.Swap(true) || !c.signal(syscall.SIGSTOP) {
		return
	}
	for {
		_, err := syscall.Wait4(c.cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
		if !errors.Is(err, syscall.EINTR) {
			return
		}
	}
}

func (c *child) resume() {
	if c.paused.Swap(false) {
		c.signal(syscall.SIGCONT)
	}
}
