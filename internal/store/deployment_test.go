package store

import (
	"errors"
	"path/filepath"
	"testing"
)

func TestABeatDoesNotCoverUpARestoredBackup(t *testing.T) {
	s, err := OpenSQLite(filepath.Join(t.TempDir(), "shop.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if err := errors.Join(s.Migrate(t.Context()), s.Found(t.Context(), 1)); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		name           string
		from, to, want int64
	}{
		{"a first beat", 0, 10, 10},
		{"one that another node has overtaken", 0, 5, 10},
		{"one from a beat that the database has lost", 20, 30, 10},
		{"a later one", 10, 30, 30},
	} {
		err := s.RaiseBeat(t.Context(), step.from, step.to)
		if pulse, readErr := s.Pulse(t.Context()); pulse.Beat != step.want || err != nil || readErr != nil {
			t.Errorf("%s left %d, want %d: %v, %v", step.name, pulse.Beat, step.want, err, readErr)
		}
	}
}
