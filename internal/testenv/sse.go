package testenv

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
)

const (
	eventStream  = "text/event-stream"
	maxEventSize = 16 << 20
)

func (c *Client) subscribeSSE(ctx context.Context, query string, vars Vars) (Stream, error) {
	request, err := c.newPost(ctx, query, vars)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", eventStream)
	ctx, cancel := context.WithCancel(ctx)
	// Only the wait for the headers is bounded, not the stream.
	defer time.AfterFunc(Patience, cancel).Stop()
	reply, err := unpooled.Do(request.WithContext(ctx)) //nolint:bodyclose // hangUp closes it when the stream ends.
	if err != nil {
		cancel()
		return nil, err
	}
	hangUp := func() {
		cancel()
		_ = reply.Body.Close()
	}

	stream := newEventQueue(cancel)
	if strings.HasPrefix(reply.Header.Get("Content-Type"), eventStream) {
		go func() {
			defer hangUp()
			stream.finish(readEvents(reply.Body, stream))
		}()
		return stream, nil
	}

	// A refusal may come as a plain reply. To the test it ends the stream, as
	// it would on a WebSocket.
	defer hangUp()
	response, err := readResponse(reply)
	if err != nil {
		return nil, err
	}
	stream.finish(cmp.Or(response.Err(), fmt.Errorf("not an event stream: %.500q", response.Data)))
	return stream, nil
}

// readEvents returns how the stream ended.
func readEvents(body io.Reader, stream *eventQueue) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxEventSize)
	var kind, data string
	for lines.Scan() {
		field, value, _ := strings.Cut(lines.Text(), ":")
		switch {
		case field == "event":
			kind = strings.TrimSpace(value)
		case field == "data":
			data += value + "\n"
		case lines.Text() != "": // A keep-alive comment, or a field of no interest.
		case kind == "complete":
			return ErrComplete
		case data != "":
			var event Response
			if err := json.Unmarshal([]byte(data), &event); err != nil {
				return fmt.Errorf("broken event %.500q: %w", data, err)
			}
			stream.push(event)
			kind, data = "", ""
		}
	}
	return cmp.Or(lines.Err(), io.ErrUnexpectedEOF)
}
