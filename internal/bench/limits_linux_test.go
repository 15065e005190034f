package bench_test

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"flashsale/internal/testenv"
	"flashsale/internal/testenv/excess"
)

// cappedShop is a node that dies if it maps over 1 GB of writable memory, which is stricter than a cap on what is resident.
func cappedShop(b *testing.B) *testenv.Node {
	node := testenv.Real(b).Start()
	if err := unix.Prlimit(node.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: 1 << 30, Max: 1 << 30}, nil); err != nil {
		b.Fatal(err)
	}
	node.Admin().UpsertSkus(testenv.NewSku("shoe", 10_000_000), testenv.NewSku("book", 1).With("description", strings.Repeat("x", 1<<20)))
	return node
}

func descriptions(megabytes int) string {
	return `{ sku(id: "book") {` + excess.Each(megabytes, "a%[1]d: description") + "} }"
}

// rawRequests is every request that is over a limit, as it goes on the wire.
func rawRequests() (requests []excess.Request, wire [][]byte) {
	requests = append(excess.Requests(), excess.Request{Name: "huge reply", Query: descriptions(200), Code: "OVER_LIMIT"})
	for _, request := range requests {
		wire = append(wire, rawPost(request.Body()))
	}
	return requests, wire
}

func rawPost(body string) []byte {
	return fmt.Appendf(nil, "POST /graphql HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}

// refusalOf times a request from its first byte to the end of the reply, which may come before it has all been sent.
func refusalOf(node *testenv.Node, request []byte) (code string, took time.Duration, _ error) {
	conn, err := net.Dial("tcp", node.Addr)
	if err != nil {
		return "", 0, err
	}
	defer conn.Close()
	began := time.Now()
	_ = conn.SetDeadline(began.Add(testenv.Patience))
	go func() { _, _ = conn.Write(request) }()
	var reply bytes.Buffer
	err = readReply(bufio.NewReader(conn), &reply)
	return orderOutcome(reply.Bytes()), time.Since(began), err
}

func reportOrdersAndPeak(b *testing.B, node *testenv.Node, ordering running) {
	orders := ordering.stop().only(b, "CONFIRMED")
	b.ReportMetric(orders.rate("CONFIRMED"), "orders/s")
	b.ReportMetric(orders.millis(0.99), "order-p99-ms")
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", node.PID()))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes float64
	if _, scanErr := fmt.Sscan(rest, &kilobytes); scanErr != nil {
		b.Fatal(err, scanErr)
	}
	b.ReportMetric(kilobytes/1024, "peak-RSS-MB")
}

func steadyOrders(b *testing.B, node *testenv.Node) running {
	orders := orderLoad("shoe", node)
	orders.connections = 16
	return orders.start(b)
}

// BenchmarkRefusals sends each request that is over a limit ten times, one at a time, while buyers order.
func BenchmarkRefusals(b *testing.B) {
	node := cappedShop(b)
	requests, wire := rawRequests()
	ordering := steadyOrders(b, node)
	var slowest time.Duration
	var slowestName string
	for range 10 {
		for i, request := range requests {
			code, took, err := refusalOf(node, wire[i])
			if err != nil || code != request.Code {
				b.Fatalf("%s: %.200s, %v", request.Name, code, err)
			}
			if took > slowest {
				slowest, slowestName = took, request.Name
			}
		}
	}
	b.Log("the slowest was", slowestName)
	b.ReportMetric(slowest.Seconds()*1000, "slowest-refusal-ms")
	reportOrdersAndPeak(b, node, ordering)
}

// BenchmarkFloodOfRefusals has 64 clients send them without a pause for ten seconds, and 200 more ask for 16 MB each and never read it.
func BenchmarkFloodOfRefusals(b *testing.B) {
	node := cappedShop(b)
	requests, wire := rawRequests()
	ordering, end := steadyOrders(b, node), time.Now().Add(10*time.Second)
	for range 200 {
		conn, err := net.Dial("tcp", node.Addr)
		if err != nil {
			b.Fatal(err)
		}
		defer conn.Close()
		_, _ = conn.Write(rawPost(excess.Request{Query: descriptions(16)}.Body()))
	}
	var clients errgroup.Group
	var refusals atomic.Int64
	for client := range 64 {
		clients.Go(func() error {
			for n := client; time.Now().Before(end); n++ {
				i := n % len(requests)
				if code, _, err := refusalOf(node, wire[i]); err != nil || (code != requests[i].Code && code != "UNAVAILABLE") {
					return fmt.Errorf("%s: %.200s, %w", requests[i].Name, code, err)
				}
				refusals.Add(1)
			}
			return nil
		})
	}
	if err := clients.Wait(); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(refusals.Load())/10, "refusals/s")
	reportOrdersAndPeak(b, node, ordering)
}
