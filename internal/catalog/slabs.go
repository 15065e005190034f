package catalog

import "strings"

const (
	slabEntries   = 512
	slabTextBytes = 64 << 10
)

// slabs cuts the index's entries and texts out of large blocks, which spares the collector. An entry
// keeps its number for as long as the node runs, so what is kept outside the heap can refer to it.
type slabs struct {
	entries []*[slabEntries]entry
	used    uint32
	texts   strings.Builder
}

func (s *slabs) newEntry() *entry {
	if s.used%slabEntries == 0 {
		s.entries = append(s.entries, new([slabEntries]entry))
	}
	e := s.entry(s.used)
	e.number, s.used = s.used, s.used+1
	return e
}

func (s *slabs) entry(number uint32) *entry {
	return &s.entries[number/slabEntries][number%slabEntries]
}

func (s *slabs) text(text string) string {
	if s.texts.Cap()-s.texts.Len() < len(text) {
		s.texts.Reset()
		s.texts.Grow(slabTextBytes)
	}
	s.texts.WriteString(text)
	return s.texts.String()[s.texts.Len()-len(text):]
}
