package testenv

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

const commandLimit = 3 * time.Minute

// crashMark finds what the Go runtime prints when a program goes wrong.
var crashMark = regexp.MustCompile(`(?m)DATA RACE|panic:|^fatal error:`)

// Result is what a command left behind.
type Result struct {
	Stdout string
	Stderr string
	Code   int
	// PeakBytes is the most memory that it held; 0 except on Linux.
	PeakBytes int64
}

// Run runs a command of the product, such as "audit", with the shop's
// settings. A crash or a hang fails the test; an exit status does not.
func (s *Shop) Run(args ...string) Result {
	s.t.Helper()
	var stdout, stderr strings.Builder
	cmd := s.command(s.resolveWithPorts(nil), args)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	var exit *exec.ExitError
	if err := runToEnd(cmd, commandLimit); err != nil && !errors.As(err, &exit) {
		s.t.Fatalf("run %q: %v\n%s", args, err, tail(stderr.String()))
	}
	reportCrash(s.t, "command "+strings.Join(args, " "), stderr.String())
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode(), PeakBytes: peakBytes(cmd.ProcessState)}
}

// MustRun runs a command that has to succeed, and returns its standard output
// without the space around it.
func (s *Shop) MustRun(args ...string) string {
	s.t.Helper()
	result := s.Run(args...)
	if result.Code != 0 {
		s.t.Fatalf("run %q: exit status %d\n%s\n%s", args, result.Code, tail(result.Stdout), tail(result.Stderr))
	}
	return strings.TrimSpace(result.Stdout)
}

// resolveWithPorts gives commands ports as well as nodes, so that nothing a
// test runs listens on the product's default ones.
func (s *Shop) resolveWithPorts(opts []Option) options {
	s.t.Helper()
	ports := []Option{Env(settingAddr, address(FreePort(s.t))), Env(settingOpsAddr, address(FreePort(s.t)))}
	o := resolve(ports, s.options, opts)
	if o.binary == "" {
		if !mainCalled {
			s.t.Fatal("call testenv.Main from TestMain: it is what runs the product")
		}
		self, err := os.Executable()
		o.binary = must(s.t, self, err)
	}
	return o
}

func (s *Shop) command(o options, args []string) *exec.Cmd {
	// A developer's own settings may point at stores that matter.
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "FLASHSALE_") })
	// A -race binary otherwise sleeps for a second before it exits.
	env = append(env, productMarker+"=1", "GORACE=atexit_sleep_ms=0", "PWD="+s.Dir)
	for name, value := range o.env {
		env = append(env, name+"="+value)
	}
	cmd := exec.Command(o.binary, args...)
	cmd.Env, cmd.Dir = env, s.Dir
	return cmd
}

func reportCrash(t testing.TB, name, log string) {
	t.Helper()
	if at := crashMark.FindStringIndex(log); at != nil {
		t.Errorf("%s crashed or raced:\n%.8000s", name, log[at[0]:])
	}
}
