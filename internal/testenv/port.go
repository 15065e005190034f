package testenv

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"testing"
)

const (
	loopback = "127.0.0.1"

	// These lie below the ephemeral ports of Linux and macOS, so no outgoing
	// connection can take the port of a server that is down for a moment.
	firstPort = 12000
	lastPort  = 32000
)

// forkMu keeps listeners from closing during a fork. Until its exec, a child
// holds a copy of every socket, which would keep a closed port in use.
var forkMu sync.Mutex

// FreePort reserves a loopback TCP port until the test ends.
func FreePort(t testing.TB) int {
	t.Helper()
	port, release, err := reservePort()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(release)
	return port
}

// reservePort holds the UDP port of the same number as its claim. Every test
// binary sees the claim, it leaves the TCP port free for a child process, and
// the kernel drops it if this process dies.
func reservePort() (port int, release func(), err error) {
	forkMu.Lock()
	defer forkMu.Unlock()
	for range 1000 {
		port = firstPort + rand.IntN(lastPort-firstPort)
		claim, err := net.ListenPacket("udp", address(port))
		if err != nil {
			continue
		}
		release = func() { _ = claim.Close() }
		probe, err := net.Listen("tcp", address(port))
		if err != nil {
			release()
			continue
		}
		_ = probe.Close()
		return port, release, nil
	}
	return 0, nil, errors.New("no free loopback port")
}

func address(port int) string {
	return net.JoinHostPort(loopback, strconv.Itoa(port))
}
