package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// startLimit allows for crash recovery, or migrations under -race, on a busy
// machine. A process that exits is noticed at once.
const startLimit = 90 * time.Second

// Process is a node or a store's server. It keeps its ports, its data and its
// log when it is ended and started again.
type Process struct {
	t       testing.TB // Nil for the shared SQL server, which no test may control.
	name    string
	logDir  string
	command func() *exec.Cmd
	probe   func(context.Context) error // Nil once the process serves.
	current atomic.Pointer[child]
}

// Start starts the process again and waits until it serves.
func (p *Process) Start() {
	p.t.Helper()
	if err := p.TryStart(); err != nil {
		p.t.Fatal(err)
	}
}

// TryStart is Start with an error, which includes the end of the log.
func (p *Process) TryStart() error {
	if err := p.launch(); err != nil {
		return err
	}
	return p.TryWaitReady()
}

// WaitReady waits until a process that is starting serves.
func (p *Process) WaitReady() {
	p.t.Helper()
	if err := p.TryWaitReady(); err != nil {
		p.t.Fatal(err)
	}
}

// TryWaitReady is WaitReady with an error, which includes the end of the log.
func (p *Process) TryWaitReady() error {
	c := p.current.Load()
	err := poll(startLimit, func() error {
		if !c.running() {
			return nil
		}
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		return p.probe(ctx)
	})
	if !c.running() {
		return fmt.Errorf("%s ended while starting (%v):\n%s", p.name, c.cmd.ProcessState, tail(p.Log()))
	}
	if err != nil {
		return fmt.Errorf("%s is not ready: %w\n%s", p.name, err, tail(p.Log()))
	}
	return nil
}

// Kill ends the process with SIGKILL, as a crash would, and waits until it is
// gone. It does nothing to one that has ended.
func (p *Process) Kill() {
	if c := p.current.Load(); c != nil {
		c.kill()
	}
}

// Stop sends SIGTERM and returns the exit error, which is nil for status 0.
func (p *Process) Stop() error {
	c := p.current.Load()
	c.signal(syscall.SIGTERM)
	c.resume()
	return c.wait(startLimit)
}

// Restart kills the process if it still runs, then starts it. For a graceful
// restart, call Stop first.
func (p *Process) Restart() {
	p.t.Helper()
	p.Kill()
	p.Start()
}

// Pause freezes the process. Its sockets stay open, so to others it is hung.
func (p *Process) Pause() { p.current.Load().pause() }

// Resume undoes Pause.
func (p *Process) Resume() { p.current.Load().resume() }

// Running reports whether the process exists, paused or not.
func (p *Process) Running() bool {
	c := p.current.Load()
	return c != nil && c.running()
}

// PID returns the process id of the latest run.
func (p *Process) PID() int { return p.current.Load().cmd.Process.Pid }

// Stdout returns the standard output of all runs so far.
func (p *Process) Stdout() string { return p.read("stdout") }

// Log returns the standard error of all runs so far.
func (p *Process) Log() string { return p.read("stderr") }

func (p *Process) launch() error {
	if p.Running() {
		return fmt.Errorf("%s is already running", p.name)
	}
	// Files rather than pipes: a process never blocks on its log, and a long
	// run does not fill the test's memory.
	stdout, err := p.openLog("stdout")
	if err != nil {
		return err
	}
	defer func() { _ = stdout.Close() }()
	stderr, err := p.openLog("stderr")
	if err != nil {
		return err
	}
	defer func() { _ = stderr.Close() }()

	cmd := p.command()
	cmd.Stdout, cmd.Stderr = stdout, stderr
	c, err := spawn(cmd)
	if err != nil {
		return fmt.Errorf("start %s: %w", p.name, err)
	}
	p.current.Store(c)
	return nil
}

func (p *Process) openLog(name string) (*os.File, error) {
	return os.OpenFile(filepath.Join(p.logDir, name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
}

func (p *Process) read(name string) string {
	text, err := os.ReadFile(filepath.Join(p.logDir, name))
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func tail(log string) string {
	lines := strings.Split(strings.TrimSpace(log), "\n")
	return strings.Join(lines[max(0, len(lines)-40):], "\n")
}
