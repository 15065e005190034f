package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var errNotInstalled = errors.New("not installed")

// RequireReal skips the test unless an SQL and a Redis server are installed.
// With CI=true it fails instead, so that a broken image cannot pass by running
// nothing.
func RequireReal(t testing.TB) {
	t.Helper()
	require(t, findSQL)
	require(t, findRedis)
}

func require(t testing.TB, find func() (string, error)) string {
	t.Helper()
	path, err := find()
	if errors.Is(err, errNotInstalled) && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	return must(t, path, err)
}

func findSQL() (string, error) {
	return findServer("FLASHSALE_TEST_MYSQLD", "mariadbd", "mysqld")
}

func findRedis() (string, error) {
	return findServer("FLASHSALE_TEST_REDIS_SERVER", "redis-server", "valkey-server")
}

// findServer does not fall back or skip when the variable names a missing
// program: whoever set it wants that engine tested.
func findServer(variable string, names ...string) (string, error) {
	named := os.Getenv(variable)
	if named == "" {
		return findProgram([]string{"", "/usr/sbin"}, names...)
	}
	path, err := exec.LookPath(named)
	if err != nil {
		return "", fmt.Errorf("%s: %w", variable, err)
	}
	return filepath.Abs(path)
}

// findProgram looks in each of dirs in turn, where "" stands for PATH.
func findProgram(dirs []string, names ...string) (string, error) {
	for _, dir := range dirs {
		for _, name := range names {
			if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("%s: %w", strings.Join(names, " or "), errNotInstalled)
}
