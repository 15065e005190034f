package rehearse_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"flashsale/internal/testenv"
)

// longRehearsal returns while the rehearsal waits an hour for its holds, with the process id of its node.
func longRehearsal(t *testing.T) (rehearsal *testenv.Node, node int, temp string) {
	temp = t.TempDir()
	args := small("--abandon=100", "--report", filepath.Join(temp, "report.html"))
	rehearsal = testenv.Embedded(t, testenv.Env("TMPDIR", temp)).Start(testenv.Args(args...), testenv.NoWait())
	testenv.Eventually(t, testenv.Patience, func() error {
		if log := rehearsal.Log(); !strings.Contains(log, "Waiting for") {
			return errors.New(log)
		}
		return nil
	})
	statuses, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range statuses {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", rehearsal.PID())) {
			node, _ = strconv.Atoi(filepath.Base(filepath.Dir(path)))
			return rehearsal, node, temp
		}
	}
	t.Fatal("the rehearsal has no child")
	return
}

// checkGone takes a zombie for gone, since not every container's first process reaps orphans.
func checkGone(pid int) error {
	if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)); err == nil && !strings.Contains(string(status), "zombie") {
		return fmt.Errorf("process %d still runs", pid)
	}
	return nil
}

func end(t *testing.T, pid int, signal syscall.Signal, rehearsal *testenv.Node) {
	t.Helper()
	if err := syscall.Kill(pid, signal); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, testenv.Patience, func() error {
		if rehearsal.Running() {
			return errors.New("the rehearsal still runs")
		}
		return nil
	})
}

func TestCtrlCLeavesNothing(t *testing.T) {
	rehearsal, node, temp := longRehearsal(t)
	end(t, rehearsal.PID(), syscall.SIGINT, rehearsal)
	if err := checkGone(node); err != nil {
		t.Error(err)
	}
	mustMatch(t, rehearsal.Log(), "interrupted")
	mustBeEmpty(t, temp)
}

func TestTheNodeDiesWithAKilledRehearsal(t *testing.T) {
	rehearsal, node, _ := longRehearsal(t)
	rehearsal.Kill()
	testenv.Eventually(t, testenv.Patience, func() error { return checkGone(node) })
}

func TestTheRehearsalEndsWithItsNode(t *testing.T) {
	rehearsal, node, temp := longRehearsal(t)
	end(t, node, syscall.SIGKILL, rehearsal)
	mustMatch(t, rehearsal.Log(), `scratch node ended \(signal: killed\)`)
	mustBeEmpty(t, temp)
}
