package api_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"flashsale/internal/testenv"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	noError(t, err)
	return string(text)
}

// project is a frontend's folder, with the packages of .ci/package.json and the scripts of testdata.
type project struct {
	t   *testing.T
	dir string
}

func newProject(t *testing.T) project {
	t.Helper()
	packages, err := filepath.Abs("../../.ci/node_modules")
	noError(t, err)
	_, noNode := exec.LookPath("node")
	_, noPackages := os.Stat(filepath.Join(packages, "graphql-http"))
	if err := errors.Join(noNode, noPackages); err != nil && os.Getenv("CI") != "true" {
		t.Skipf("needs Node and `npm ci --prefix .ci`: %v", err)
	}
	p := project{t, t.TempDir()}
	noError(t, os.CopyFS(p.dir, os.DirFS("testdata")))
	noError(t, os.Symlink(packages, filepath.Join(p.dir, "node_modules")))
	p.write("package.json", `{"type": "module"}`)
	return p
}

func (p project) write(name, text string) {
	p.t.Helper()
	noError(p.t, os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600))
}

// node runs a script that has to succeed, and gives what it printed.
func (p project) node(args ...string) string {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), 4*testenv.Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, "node", args...)
	command.Dir, command.Stdout, command.Stderr = p.dir, &stdout, &stderr
	if err := command.Run(); err != nil {
		p.t.Fatalf("%s: %v\n%s%s", args[0], err, &stdout, &stderr)
	}
	return string(bytes.TrimSpace(stdout.Bytes()))
}
