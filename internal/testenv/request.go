package testenv

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Request is one SQL statement or Redis command that passed a proxy.
type Request struct {
	// Name is the Redis command or the statement's first word, in upper case.
	Name string
	// Args are what follows a Redis command's name.
	Args []string
	// Text is the statement, or the command's words with spaces between them.
	// For a proxy that knows no protocol, it is the bytes of one read.
	Text string
}

// Match picks requests. It runs under the proxy's lock, so it must not block.
type Match func(Request) bool

// Named matches requests with any of these names, in any letter case. Unlike
// Containing, Named("COMMIT") is not fooled by "READ COMMITTED".
func Named(names ...string) Match {
	return func(r Request) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, r.Name) })
	}
}

// Containing matches requests whose text has this part, in any letter case.
func Containing(part string) Match {
	part = strings.ToLower(part)
	return func(r Request) bool { return strings.Contains(strings.ToLower(r.Text), part) }
}

// Not matches what m does not.
func Not(m Match) Match {
	return func(r Request) bool { return !m(r) }
}

func matchesAll(matches []Match, r Request) bool {
	for _, match := range matches {
		if !match(r) {
			return false
		}
	}
	return true
}

// frame is a whole message from a client. Matching on these rather than on
// reads keeps a test independent of where TCP splits the bytes.
type frame struct {
	raw     []byte
	request *Request // Nil for handshakes and the like.
}

type frameReader func(*bufio.Reader) (frame, error)

func readChunk(r *bufio.Reader) (frame, error) {
	if _, err := r.Peek(1); err != nil {
		return frame{}, err
	}
	raw, err := readMore(r, nil, r.Buffered())
	return frame{raw, &Request{Text: string(raw)}}, err
}

// readSQLPacket counts a prepared statement when it is prepared, which
// database/sql does for each use unless the caller keeps the Stmt.
func readSQLPacket(r *bufio.Reader) (frame, error) {
	const headerSize, comQuery, comStmtPrepare = 4, 0x03, 0x16
	raw, err := readMore(r, nil, headerSize)
	if err != nil {
		return frame{}, err
	}
	size, sequence := int(raw[0])|int(raw[1])<<8|int(raw[2])<<16, raw[3]
	if raw, err = readMore(r, raw, size); err != nil {
		return frame{}, err
	}
	payload := raw[headerSize:]
	if sequence != 0 || size == 0 || (payload[0] != comQuery && payload[0] != comStmtPrepare) {
		return frame{raw: raw}, nil
	}
	request := &Request{Text: string(payload[1:])}
	for word := range strings.FieldsSeq(request.Text) {
		request.Name = strings.ToUpper(strings.Trim(word, "(;"))
		break
	}
	return frame{raw, request}, nil
}

// readRedisCommand reads an array of bulk strings, the only form that client
// libraries send.
func readRedisCommand(r *bufio.Reader) (frame, error) {
	raw, count, err := readRedisLength(r, nil, "*")
	if err != nil || count == 0 {
		return frame{raw: raw}, err
	}
	var words []string
	for range count {
		var size int
		if raw, size, err = readRedisLength(r, raw, "$"); err != nil {
			return frame{}, err
		}
		start := len(raw)
		if raw, err = readMore(r, raw, size+len("\r\n")); err != nil {
			return frame{}, err
		}
		words = append(words, string(raw[start:start+size]))
	}
	return frame{raw, &Request{Name: strings.ToUpper(words[0]), Args: words[1:], Text: strings.Join(words, " ")}}, nil
}

func readRedisLength(r *bufio.Reader, raw []byte, kind string) ([]byte, int, error) {
	line, err := r.ReadString('\n')
	if err != nil {
		return nil, 0, err
	}
	digits, ok := strings.CutPrefix(strings.TrimSpace(line), kind)
	length, err := strconv.Atoi(digits)
	if !ok || err != nil || length < 0 {
		return nil, 0, fmt.Errorf("not a Redis length: %q", line)
	}
	return append(raw, line...), length, nil
}

// readMore appends exactly size bytes to raw.
func readMore(r io.Reader, raw []byte, size int) ([]byte, error) {
	raw = append(raw, make([]byte, size)...)
	_, err := io.ReadFull(r, raw[len(raw)-size:])
	return raw, err
}
