package cache

import (
	_ "embed"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"flashsale/internal/link"
)

const (
	// keysAtOnce and largestShared bound one round trip, since one that runs out of time takes the link down for orders too.
	keysAtOnce    = 500
	largestShared = 32 << 10

	// absent stands in Redis for a document that SQL does not have, for absenceLife or until one is put over it.
	absent      = " absent"
	absenceLife = time.Second
)

var (
	//go:embed put.lua
	putSource string
	putScript = link.NewScript("put", putSource)
)

func (c *Cache[V]) readRedis(ids []string, r reading[V]) error {
	for chunk := range slices.Chunk(ids, keysAtOnce) {
		if err := c.mget(chunk, r); err != nil {
			c.redis.errors.Add(float64(len(chunk)))
			return err
		}
	}
	return nil
}

func (c *Cache[V]) mget(ids []string, r reading[V]) error {
	began := uptime()
	var reads, deletes []*link.Call
	for _, group := range c.link.Slots(ids, keysAtOnce) {
		keys := make([]any, len(group))
		for i, id := range group {
			keys[i] = c.link.Cached(c.kind.Name, r.period.Epoch, id)
		}
		read := link.Command("mget", keys...)
		read.Then = func(reply any) {
			values, _ := reply.([]any)
			for i, value := range values {
				text, stored := value.(string)
				switch {
				case stored && !c.takeIn(group[i], text, r, began):
					deletes = append(deletes, link.Command("del", keys[i]))
					c.redis.errors.Inc()
				case c.kind.answers(r.found, Want{group[i], r.least[group[i]]}):
					c.redis.hits.Inc()
				default:
					c.redis.misses.Inc()
				}
			}
		}
		reads = append(reads, read)
	}
	if err := c.link.Run(reads...); err != nil {
		return err
	}
	_ = c.link.Run(deletes...) // What is not deleted now will be by the next reader.
	return nil
}

// takeIn uses a value from Redis unless it is outdated, and reports whether it could be read at all.
func (c *Cache[V]) takeIn(id, text string, r reading[V], began time.Duration) (readable bool) {
	if prefix, isAbsence := strings.CutSuffix(text, absent); isAbsence {
		version, err := strconv.ParseInt(prefix, 10, 64)
		if err == nil && version >= r.least[id] {
			r.found[id] = nil
		}
		return err == nil
	}
	doc := c.kind.decode(id, text)
	if doc == nil {
		return strings.HasPrefix(text, leasePrefix)
	}
	if current := c.local.fill(doc, r.period, began); current != nil {
		r.found[id] = current
	}
	return true
}

// value is what Redis is to hold under one key.
type value struct {
	text []byte
	life time.Duration
}

// absence says that SQL had no document after this version was committed. So it is no answer for one who knows of a later version.
func absence(version int64) value {
	return value{append(strconv.AppendInt(nil, version, 10), absent...), absenceLife}
}

// addValue leaves out a very large document, which each node reads from SQL for itself.
func (k Kind[V]) addValue(values map[string]value, doc *V) {
	if id, _ := k.Identify(doc); k.Size(doc) <= largestShared {
		values[id] = value{k.encode(doc), k.lifetime()}
	}
}

func (c *Cache[V]) put(ids []string, values map[string]value, period *link.Period) []*link.Call {
	var calls []*link.Call
	for _, group := range c.link.Slots(ids, keysAtOnce) {
		args := make([]any, 0, 2*len(group))
		for _, id := range group {
			args = append(args, values[id].text, values[id].life.Milliseconds())
		}
		calls = append(calls, putScript.Call(c.keys(group, period), args...))
	}
	return calls
}

func (c *Cache[V]) keys(ids []string, period *link.Period) []string {
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = c.link.Cached(c.kind.Name, period.Epoch, id)
	}
	return keys
}

// encode puts the version in front, where the script can read it without parsing JSON.
func (k Kind[V]) encode(doc *V) []byte {
	document, _ := json.Marshal(doc) // Documents hold nothing that can fail.
	return append(append(strconv.AppendInt(make([]byte, 0, len(document)+20), k.version(doc), 10), ' '), document...)
}

// decode gives nil for anything but a document with this id.
func (k Kind[V]) decode(id, value string) *V {
	prefix, document, _ := strings.Cut(value, " ")
	doc := new(V)
	if json.Unmarshal([]byte(document), doc) != nil {
		return nil
	}
	if storedID, version := k.Identify(doc); storedID != id || version <= 0 || strconv.FormatInt(version, 10) != prefix {
		return nil
	}
	return doc
}
