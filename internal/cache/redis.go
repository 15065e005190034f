package cache

import (
	_ "embed"
	"encoding/json"
	"strconv"
	"strings"

	"flashsale/internal/link"
)

// keysAtOnce bounds one MGET or script.
const keysAtOnce = 500

var (
	//go:embed put.lua
	putSource string
	putScript = link.NewScript("put", putSource)
)

func (c *Cache[V]) readRedis(ids []string, _ map[string]int64, period *link.Period, into map[string]*V) error {
	began := uptime()
	var reads, deletes []*link.Call
	for _, group := range c.link.Slots(ids, keysAtOnce) {
		keys := make([]any, len(group))
		for i, id := range group {
			keys[i] = c.link.Cached(c.kind.Name, period.Epoch, id)
		}
		read := link.Command("mget", keys...)
		read.Then = func(reply any) {
			values, _ := reply.([]any)
			for i, value := range values {
				text, stored := value.(string)
				doc := c.kind.decode(group[i], text)
				switch {
				case doc != nil && c.local.fill(doc, period, began):
					into[group[i]] = doc
					c.redis.hits.Inc()
				case doc == nil && stored && !strings.HasPrefix(text, leasePrefix):
					deletes = append(deletes, link.Command("del", keys[i]))
					c.redis.errors.Inc()
				default:
					c.redis.misses.Inc()
				}
			}
		}
		reads = append(reads, read)
	}
	if err := c.link.Run(reads...); err != nil {
		c.redis.errors.Add(float64(len(ids)))
		return err
	}
	_ = c.link.Run(deletes...) // What is not deleted now will be by the next reader.
	return nil
}

func (c *Cache[V]) put(docs []*V, period *link.Period) []*link.Call {
	byID, ids := make(map[string]*V, len(docs)), make([]string, len(docs))
	for i, doc := range docs {
		ids[i], _ = c.kind.Identify(doc)
		byID[ids[i]] = doc
	}
	var calls []*link.Call
	for _, group := range c.link.Slots(ids, keysAtOnce) {
		args := make([]any, 0, 2*len(group))
		for _, id := range group {
			args = append(args, c.kind.encode(byID[id]), c.kind.lifetime().Milliseconds())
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
