// Package reads keeps local copies of the kinds that a backend reads, fed by the watcher.
package reads

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/status"

	"postern.dev/sdk/internal/freshness"
	"postern.dev/sdk/internal/pb"
	"postern.dev/sdk/internal/transport"
)

// The first snapshot may be on its way just after the start.
const firstSnapshotWait = 2 * time.Second

// objects is JSON by namespace, then name.
type objects map[string]map[string][]byte

func (o objects) apply(message *pb.SubscribeKindResponse) {
	for _, gone := range message.Removed {
		if delete(o[gone.Namespace], gone.Name); len(o[gone.Namespace]) == 0 {
			delete(o, gone.Namespace)
		}
	}
	for _, object := range message.Objects {
		if o[object.Namespace] == nil {
			o[object.Namespace] = map[string][]byte{}
		}
		o[object.Namespace][object.Name] = object.Json
	}
}

// Copy is one kind's objects. After a break, it stays as it was until the next snapshot is whole.
type Copy struct {
	kind   *pb.ClusterKind
	synced chan struct{}
	lock   sync.RWMutex
	// objects is nil until the first snapshot is whole, and fault says why.
	objects   objects
	fault     error
	freshness freshness.Freshness
}

// Empty gives a copy that only Apply fills.
func Empty() *Copy { return &Copy{objects: objects{}} }

// Follow keeps a copy until ctx ends. The watcher may be nil.
func Follow(ctx context.Context, watcher *transport.Replicas, kind *pb.ClusterKind) *Copy {
	if watcher == nil {
		return &Copy{kind: kind, fault: errors.New("set POSTERN_WATCHER to the watcher's URL")}
	}
	c := &Copy{kind: kind, synced: make(chan struct{}), fault: errors.New("the watcher has not answered")}
	go watcher.Follow(ctx, kind.Resource, func(replica transport.Replica, working func()) error {
		err := c.subscribe(ctx, replica, working)
		c.lock.Lock()
		defer c.lock.Unlock()
		c.fault = errors.New(status.Convert(err).Message())
		return err
	})
	return c
}

func (c *Copy) subscribe(ctx context.Context, replica transport.Replica, working func()) error {
	stream, err := pb.NewClusterClient(replica).SubscribeKind(ctx, &pb.SubscribeKindRequest{Kind: c.kind, Heartbeats: true})
	if err != nil {
		return err
	}
	var snapshot objects
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		if working(); message.SnapshotStart {
			snapshot = objects{}
		}
		if snapshot == nil {
			c.Apply(message)
		} else if snapshot.apply(message); message.SnapshotEnd {
			c.replace(snapshot)
			snapshot = nil
		}
		if snapshot == nil {
			c.freshness.Renew(message.Freshness)
		}
	}
}

// Apply adds, replaces and removes objects.
func (c *Copy) Apply(message *pb.SubscribeKindResponse) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.objects != nil {
		c.objects.apply(message)
	}
}

func (c *Copy) replace(snapshot objects) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.objects == nil {
		close(c.synced)
	}
	c.objects = snapshot
}

// Get gives one object, or nil.
func (c *Copy) Get(ctx context.Context, namespace, name string) (found []byte, err error) {
	err = c.read(ctx, func() { found = c.objects[namespace][name] })
	return found, err
}

// List gives the objects of one namespace, or with "" of all, in the order of their names.
func (c *Copy) List(ctx context.Context, namespace string) (found [][]byte, err error) {
	err = c.read(ctx, func() {
		namespaces := []string{namespace}
		if namespace == "" {
			namespaces = slices.Sorted(maps.Keys(c.objects))
		}
		for _, namespace := range namespaces {
			for _, name := range slices.Sorted(maps.Keys(c.objects[namespace])) {
				found = append(found, c.objects[namespace][name])
			}
		}
	})
	return found, err
}

func (c *Copy) read(ctx context.Context, choose func()) error {
	if c.synced != nil {
		select {
		case <-c.synced:
		case <-ctx.Done():
		case <-time.After(firstSnapshotWait):
		}
	}
	c.lock.RLock()
	defer c.lock.RUnlock()
	if c.objects == nil {
		return fmt.Errorf("%s cannot be read yet: %w", c.kind.Resource, c.fault)
	}
	if err := c.freshness.Check(ctx, c.kind.GetKind()); err != nil {
		return err
	}
	choose()
	return nil
}
