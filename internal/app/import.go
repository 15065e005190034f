package app

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"flashsale/internal/catalog"
	"flashsale/internal/embedded"
	"flashsale/internal/gate"
	"flashsale/internal/outbox"
	"flashsale/internal/store"
)

// AttachOrCreate is Attach for a shop that may never have been served, and reports whether it is new.
// With scratch, an empty shop in a temporary folder stands in for a new one, so that nothing is left behind.
func AttachOrCreate(ctx context.Context, config StoreConfig, scratch bool) (stores *Stores, isNew bool, err error) {
	stores, err = Attach(ctx, config)
	if isNew = store.IsUnmigrated(err) || (config.Embedded() && errors.Is(err, fs.ErrNotExist)); !isNew {
		return stores, false, err
	}
	if scratch {
		folder, failure := os.MkdirTemp("", "flashsale-")
		if failure != nil {
			return nil, true, failure
		}
		config = StoreConfig{Folder: embedded.Folder(folder)}
		defer func() {
			if remove := func() error { return os.RemoveAll(folder) }; err != nil {
				err = errors.Join(err, remove())
			} else {
				stores.closers = append([]func() error{remove}, stores.closers...)
			}
		}()
	}
	if err := Migrate(ctx, config); err != nil {
		return nil, true, err
	}
	stores, err = Attach(ctx, config)
	return stores, true, err
}

// Commit makes an import's changes, and sees to it that running nodes show them.
func (s *Stores) Commit(ctx context.Context, plan *catalog.Import, progress func(written int)) (*catalog.Import, error) {
	if !plan.Small() {
		return plan.CommitLarge(ctx, s.SQL, s.Monitor, progress)
	}
	// For this one transaction the command is a node that serves nobody.
	gates := gate.New(s.Monitor.Link, s.Monitor)
	n := &node{Stores: s, hook: outbox.NewHook(s.SQL, s.Monitor, gates)}
	// The command cannot know the nodes' policy, and this one gives Redis's copies the shortest life.
	n.catalog = catalog.New(s.SQL, s.Monitor, gates, n.hook, catalog.PolicyNone)
	if err := s.Monitor.Connect(ctx); err != nil {
		return nil, SettingError("REDIS_URL", err)
	}
	defer n.stop()
	n.run(s.Monitor.Run)
	n.run(n.hook.Run)
	return plan.CommitSmall(ctx, n.catalog)
}
