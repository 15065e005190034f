package link

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"

	"flashsale/internal/metrics"
)

// Script is a Lua script with a name for the metrics.
type Script struct{ name, source, hash string }

// NewScript prepares a script.
func NewScript(name, source string) *Script {
	return &Script{name, source, redis.NewScript(source).Hash()}
}

// Call is one command or script, and after it has run, its reply.
type Call struct {
	// Reply is nil if the call failed, or if Redis answered nil.
	Reply any
	Err   error
	// Then, if set, is given the reply of a call that succeeded.
	Then func(reply any)

	name   string
	script *Script
	keys   []string
	args   []any
}

// Command is a plain command.
func Command(name string, args ...any) *Call {
	return &Call{name: name, args: append([]any{name}, args...)}
}

// Call is one run of the script.
func (s *Script) Call(keys []string, args ...any) *Call {
	return &Call{name: s.name, script: s, keys: keys, args: args}
}

// Run sends the calls in one round trip. After any error but ErrDown, each call may or may not have run.
// It takes no context: a batch serves many requests, and is short in any case.
func (l *Link) Run(calls ...*Call) error {
	if len(calls) == 0 {
		return nil
	}
	period := l.Period()
	if !period.Up {
		return ErrDown
	}
	err := l.Try(calls...)
	if err != nil {
		l.Fail(period, err)
	}
	return err
}

// Try is Run past the breaker.
func (l *Link) Try(calls ...*Call) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	// A script that Redis has forgotten did not run, so it is safe to send again, whole.
	if forgotten := l.send(ctx, calls, false); len(forgotten) > 0 {
		l.send(ctx, forgotten, true)
	}
	var err error
	for _, call := range calls {
		err = cmp.Or(err, call.Err)
		if call.Err == nil && call.Then != nil {
			call.Then(call.Reply)
		}
	}
	return err
}

func (l *Link) send(ctx context.Context, calls []*Call, withSource bool) (forgotten []*Call) {
	pipe := l.client.Pipeline()
	commands := make([]*redis.Cmd, len(calls))
	for i, call := range calls {
		metrics.RedisCalls.WithLabelValues(call.name).Inc()
		switch {
		case call.script == nil:
			commands[i] = pipe.Do(ctx, call.args...)
		case withSource:
			commands[i] = pipe.Eval(ctx, call.script.source, call.keys, call.args...)
		default:
			commands[i] = pipe.EvalSha(ctx, call.script.hash, call.keys, call.args...)
		}
	}
	_, pipeErr := pipe.Exec(ctx)
	for i, call := range calls {
		call.Reply, call.Err = commands[i].Result()
		switch {
		case errors.Is(call.Err, redis.Nil):
			call.Err = nil
		case call.Err == nil && call.Reply == nil:
			call.Err = pipeErr // The pipeline failed before it came to this call.
		case redis.HasErrorPrefix(call.Err, "NOSCRIPT"):
			forgotten = append(forgotten, call)
		}
	}
	return forgotten
}

// Slots splits SKU ids into groups whose cached copies one command may name together.
func (l *Link) Slots(ids []string, most int) [][]string {
	groups := make([][]string, l.Partitions)
	for _, id := range ids {
		groups[l.Partition(id)] = append(groups[l.Partition(id)], id)
	}
	var chunks [][]string
	for _, group := range groups {
		chunks = slices.AppendSeq(chunks, slices.Chunk(group, most))
	}
	return chunks
}
