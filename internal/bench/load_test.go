package bench_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httputil"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

// longestLoad ends a load that nothing else has.
const longestLoad = 5 * time.Minute

// load is a crowd of connections, each of which sends its next request when it has the last one's reply.
// It speaks HTTP itself, because net/http's client would take much of the CPU from the node under test.
type load struct {
	// nodes share the connections equally.
	nodes       []*testenv.Node
	connections int
	// The load ends after count requests, after duration or at stop, whichever is first. Zero sets no bound.
	count    int
	duration time.Duration
	// request gives the token, which may be empty, and the JSON body of the nth request. A body that begins with "?" is a GET's query string.
	request func(n int) (token, body string)
	// outcome names a reply for the tally, and must not keep it. It is orderOutcome if nil.
	outcome func(reply []byte) string
}

// tally is what a load saw.
type tally struct {
	outcomes map[string]int
	// latencies are in rising order.
	latencies []time.Duration
	elapsed   time.Duration
}

// rate is the replies a second that had this outcome.
func (t tally) rate(outcome string) float64 {
	return float64(t.outcomes[outcome]) / t.elapsed.Seconds()
}

// millis is the latency that this share of the requests met.
func (t tally) millis(share float64) float64 {
	return t.latencies[int(share*float64(len(t.latencies)-1))].Seconds() * 1000
}

// only fails the benchmark unless there were replies, and each had one of these outcomes.
func (t tally) only(b testing.TB, outcomes ...string) tally {
	b.Helper()
	expected := 0
	for _, outcome := range outcomes {
		expected += t.outcomes[outcome]
	}
	if expected == 0 || expected != len(t.latencies) {
		b.Fatalf("outcomes are %v, want only %v", t.outcomes, outcomes)
	}
	return t
}

// run plays the load to its end.
func (l load) run(b testing.TB) tally {
	b.Helper()
	return l.start(b).wait()
}

// running is a load under way.
type running struct {
	// wait gives the tally once the load has ended.
	wait   func() tally
	cancel context.CancelFunc
}

// stop lets the requests under way finish, and gives the tally.
func (r running) stop() tally {
	r.cancel()
	return r.wait()
}

func (l load) start(b testing.TB) running {
	if l.duration == 0 {
		l.duration = longestLoad
	}
	if l.outcome == nil {
		l.outcome = orderOutcome
	}
	ctx, cancel := context.WithTimeout(b.Context(), l.duration)
	var (
		next    atomic.Int64
		workers sync.WaitGroup
		mu      sync.Mutex
		failure error
	)
	total, began := tally{outcomes: map[string]int{}}, time.Now()
	for i := range l.connections {
		workers.Go(func() {
			part, err := l.drive(ctx, l.nodes[i%len(l.nodes)].Addr, &next)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				failure = err
			}
			for outcome, n := range part.outcomes {
				total.outcomes[outcome] += n
			}
			total.latencies, total.elapsed = append(total.latencies, part.latencies...), time.Since(began)
		})
	}
	return running{cancel: cancel, wait: func() tally {
		b.Helper()
		workers.Wait()
		cancel()
		if failure != nil {
			b.Fatal(failure)
		}
		slices.Sort(total.latencies)
		return total
	}}
}

func (l load) drive(ctx context.Context, addr string, next *atomic.Int64) (tally, error) {
	part := tally{outcomes: map[string]int{}}
	conn, err := (&net.Dialer{Timeout: testenv.Patience}).DialContext(context.WithoutCancel(ctx), "tcp", addr)
	if err != nil {
		return part, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(l.duration + testenv.Patience))
	reader := bufio.NewReader(conn)
	var request []byte
	var reply bytes.Buffer
	for ctx.Err() == nil {
		n := int(next.Add(1)) - 1
		if l.count > 0 && n >= l.count {
			break
		}
		token, body := l.request(n)
		request = appendRequest(request[:0], token, body)
		sent := time.Now()
		if _, err := conn.Write(request); err != nil {
			return part, err
		}
		if err := readReply(reader, &reply); err != nil {
			return part, err
		}
		part.latencies = append(part.latencies, time.Since(sent))
		part.outcomes[l.outcome(reply.Bytes())]++
	}
	return part, nil
}

func appendRequest(request []byte, token, body string) []byte {
	if strings.HasPrefix(body, "?") {
		request, body = fmt.Appendf(request, "GET /graphql%s HTTP/1.1\r\nHost: localhost\r\n", body), ""
	} else {
		request = fmt.Appendf(request, "POST /graphql HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n", len(body))
	}
	if token != "" {
		request = fmt.Appendf(request, "Authorization: Bearer %s\r\n", token)
	}
	return append(append(request, "\r\n"...), body...)
}

// readReply leaves the body in reply, whatever the status.
func readReply(reader *bufio.Reader, reply *bytes.Buffer) error {
	reply.Reset()
	length := -1
	for {
		line, err := reader.ReadSlice('\n')
		if err != nil {
			return err
		}
		if len(line) == len("\r\n") {
			break
		}
		if value, ok := bytes.CutPrefix(line, []byte("Content-Length: ")); ok {
			length, _ = strconv.Atoi(string(bytes.TrimSpace(value)))
		}
	}
	if length >= 0 {
		_, err := io.CopyN(reply, reader, int64(length))
		return err
	}
	_, err := reply.ReadFrom(httputil.NewChunkedReader(reader))
	_, trailerErr := reader.Discard(len("\r\n"))
	return errors.Join(err, trailerErr)
}

// orderOutcome is a reply's first error code, or else its order's status.
func orderOutcome(reply []byte) string {
	for _, field := range [...]string{`"code":"`, `"status":"`} {
		if _, rest, found := bytes.Cut(reply, []byte(field)); found {
			value, _, _ := bytes.Cut(rest, []byte(`"`))
			return string(value)
		}
	}
	return string(reply)
}

var buyersSoFar atomic.Int64

// orderLoad orders one unit of a SKU at a time, each for a buyer who has not been seen before.
func orderLoad(sku string, nodes ...*testenv.Node) load {
	return load{nodes: nodes, connections: 256, request: func(int) (string, string) {
		buyer := buyersSoFar.Add(1)
		return nodes[0].Token(fmt.Sprintf("buyer-%08d", buyer), time.Hour), fmt.Sprintf(
			`{"query":"mutation($sku:ID!,$key:String!){placeOrder(input:{skuId:$sku,idempotencyKey:$key}){order{id status} errors{code}}}",`+
				`"variables":{"sku":%q,"key":"%036d"}}`, sku, buyer)
	}}
}

// times is the load with a count.
func (l load) times(count int) load {
	l.count = count
	return l
}

// lasting is the load with a duration.
func (l load) lasting(duration time.Duration) load {
	l.duration = duration
	return l
}
