package link

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/redis/go-redis/v9"
)

// Writable reports whether every partition's server takes writes.
func (l *Link) Writable() error {
	probes := make([]*Call, l.Partitions)
	for p := range probes {
		probes[p] = Command("set", l.Probe(p), 1, "px", 1000)
	}
	err := l.Try(probes...)
	if cluster, ok := l.client.(*redis.ClusterClient); ok && err != nil {
		// A dead master sends no redirect, so the client would not learn of its successor.
		cluster.ReloadState(context.Background())
	}
	return err
}

// Identity names the server processes that hold the deployment's keys.
// It changes when one restarts or fails over, and so may have lost writes.
func (l *Link) Identity() (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	servers, err := l.masters(ctx)
	if err != nil {
		return "", err
	}
	runIDs, errs := make([]string, len(servers)), make([]error, len(servers))
	var asking sync.WaitGroup
	for i, server := range servers {
		asking.Go(func() {
			info := server.InfoMap(ctx, "server")
			// A server that refuses INFO has no identity. The beat still shows if it goes back in time.
			if _, refused := errors.AsType[redis.Error](info.Err()); !refused {
				runIDs[i], errs[i] = info.Item("Server", "run_id"), info.Err()
			}
		})
	}
	asking.Wait()
	slices.Sort(runIDs)
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, runIDs))), errors.Join(errs...)
}

func (l *Link) masters(ctx context.Context) ([]redis.Cmdable, error) {
	cluster, ok := l.client.(*redis.ClusterClient)
	if !ok {
		return []redis.Cmdable{l.client}, nil
	}
	byAddress := map[string]redis.Cmdable{}
	for p := range l.Partitions {
		master, err := cluster.MasterForKey(ctx, l.Probe(p))
		if err != nil {
			return nil, err
		}
		byAddress[master.Options().Addr] = master
	}
	return slices.Collect(maps.Values(byAddress)), nil
}
