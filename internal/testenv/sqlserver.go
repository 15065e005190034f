package testenv

import (
	"bytes"
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/go-sql-driver/mysql"
)

const sqlUser = "flashsale"

// SQLServer is a private MariaDB or MySQL. It flushes its commits as the
// engine does by default, since the tests make claims about durability and
// the benchmarks about its cost.
type SQLServer struct {
	*Process
	Addr string
	// DB has every privilege and no default database.
	DB *sql.DB

	password    string
	dir         string
	releasePort func()
}

// StartSQL starts a server for this test alone, with extra arguments such as
// "--default-time-zone=+09:00". It skips or fails as RequireReal does.
func StartSQL(t testing.TB, args ...string) *SQLServer {
	t.Helper()
	server, err := startSQL(require(t, findSQL), args)
	if err != nil {
		t.Fatal(err)
	}
	server.t = t
	t.Cleanup(server.remove)
	return server
}

func startSQL(program string, extra []string) (_ *SQLServer, err error) {
	port, release, err := reservePort()
	if err != nil {
		return nil, err
	}
	s := &SQLServer{Process: &Process{}, Addr: address(port), password: rand.Text(), releasePort: release}
	defer func() {
		if err != nil {
			s.remove()
		}
	}()
	if s.dir, err = os.MkdirTemp("", "flashsale-sql-"); err != nil {
		return nil, err
	}
	if s.DB, err = s.open(""); err != nil {
		return nil, err
	}
	args, err := s.install(program)
	if err != nil {
		return nil, err
	}
	args = append(args,
		"--bind-address="+loopback, "--port="+strconv.Itoa(port), "--skip-name-resolve",
		"--socket=sql.sock", // Relative to the data, since a socket's path has to be short.
		"--max-connections=1000",
		"--max-connect-errors=1000000", // Proxies cut handshakes, which must not get the host blocked.
	)
	s.Process = &Process{
		name:    "SQL server " + s.Addr,
		logDir:  s.dir,
		command: func() *exec.Cmd { return exec.Command(program, slices.Concat(args, extra)...) },
		probe:   s.DB.PingContext,
	}
	if err := s.TryStart(); err != nil {
		return nil, err
	}
	return s, nil
}

// install makes the data folder and returns the arguments that go with it.
func (s *SQLServer) install(program string) ([]string, error) {
	// The name proves nothing: MariaDB installs itself as mysqld too.
	version, err := exec.Command(program, "--no-defaults", "--version").Output()
	if err != nil {
		return nil, fmt.Errorf("%s --version: %w", program, err)
	}
	// Servers that share a tmpdir delete each other's temporary tables.
	args := []string{"--no-defaults", "--datadir=" + filepath.Join(s.dir, "data"), "--tmpdir=" + s.dir}
	installer, installArgs, serveArgs := program, []string{"--initialize-insecure"}, []string{"--mysqlx=OFF"}
	if bytes.Contains(version, []byte("MariaDB")) {
		bin := filepath.Dir(program)
		dirs := []string{bin, filepath.Join(bin, "../bin"), filepath.Join(bin, "../scripts"), ""}
		if installer, err = findProgram(dirs, "mariadb-install-db", "mysql_install_db"); err != nil {
			return nil, err
		}
		installArgs, serveArgs = []string{"--skip-test-db"}, nil
	}
	if os.Geteuid() == 0 {
		args = append(args, "--user=root")
	}

	var output bytes.Buffer
	cmd := exec.Command(installer, slices.Concat(args, installArgs)...)
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := runToEnd(cmd, startLimit); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", installer, err, tail(output.String()))
	}

	// The engines set root up differently; an account of our own works on both.
	account := fmt.Sprintf("'%s'@'%s'", sqlUser, loopback)
	script := fmt.Sprintf("CREATE USER IF NOT EXISTS %s IDENTIFIED BY '%s';\nGRANT ALL ON *.* TO %[1]s WITH GRANT OPTION;\n", account, s.password)
	initFile := filepath.Join(s.dir, "init.sql")
	if err := os.WriteFile(initFile, []byte(script), 0o600); err != nil {
		return nil, err
	}
	return slices.Concat(args, serveArgs, []string{"--init-file=" + initFile}), nil
}

func (s *SQLServer) dsn(addr, database string) string {
	return fmt.Sprintf("%s:%s@tcp(%s)/%s", sqlUser, s.password, addr, database)
}

func (s *SQLServer) open(database string) (*sql.DB, error) {
	config, err := mysql.ParseDSN(s.dsn(s.Addr, database) + "?parseTime=true&interpolateParams=true&time_zone=%27%2B00%3A00%27")
	if err != nil {
		return nil, err
	}
	config.Logger = &mysql.NopLogger{} // Broken connections are expected here.
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

func (s *SQLServer) remove() {
	s.Kill()
	if s.DB != nil {
		_ = s.DB.Close()
	}
	_ = os.RemoveAll(s.dir)
	s.releasePort()
}
