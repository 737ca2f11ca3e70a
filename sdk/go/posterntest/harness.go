// Package posterntest runs capabilities in unit tests: with Postern's rules for matching, modes and
// errors, and a store and a cluster in memory.
package posterntest

import (
	"context"
	"fmt"
	"net"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"

	postern "postern.dev/sdk"
	"postern.dev/sdk/internal/authoring"
	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/pb"
	"postern.dev/sdk/internal/reads"
	"postern.dev/sdk/internal/transport"
)

const (
	// Enough that no test waits for a place.
	concurrency = 1024
	// An OnReady hook may go on until the backend stops, so the wait for it must end.
	readyWait = time.Second
)

// Subject is a *postern.Backend or a *postern.Capability.
type Subject = authoring.Source

// Harness is a backend under test. Every call has the time that Backend.Timeout gives. Objects are
// typed, or have apiVersion and kind: unstructured, a map, or JSON text. A malformed one ends the test.
type Harness struct {
	t       testing.TB
	engine  *engine.Engine
	cluster *cluster
	lock    sync.Mutex
	runs    map[string]uint64
}

// New starts a backend and its OnReady hooks, and waits up to a second for those to return. What would
// stop the program fails the test. What Postern checks in a description is left to `postern test`.
func New(t testing.TB, subject Subject) *Harness {
	t.Helper()
	program, err := authoring.Compile(subject, "")
	if err != nil {
		t.Fatal(err)
	}
	h := &Harness{t: t, cluster: &cluster{objects: map[key]*stored{}}, runs: map[string]uint64{}}
	empty := func(context.Context, *transport.Replicas, *pb.ClusterKind) *reads.Copy { return reads.Empty() }
	h.engine = engine.New(t.Context(), program, h.serveWatcher(), concurrency, empty)
	h.engine.Cluster, h.cluster.engine = h.cluster, h.engine
	for _, capability := range program.Description.Capabilities {
		h.engine.AwaitStore(t.Context(), capability.Name)
	}
	announced := make(chan struct{})
	go func() {
		defer close(announced)
		h.engine.AnnounceReady(t.Context(), func(err error) { t.Error(err) })
	}()
	t.Cleanup(func() { <-announced })
	select {
	case <-announced:
	case <-time.After(readyWait):
	}
	return h
}

// serveWatcher joins the real clients to a store and a cluster in memory, without a socket.
func (h *Harness) serveWatcher() *transport.Replicas {
	listener, server := bufconn.Listen(1<<16), grpc.NewServer(grpc.MaxRecvMsgSize(64<<20))
	pb.RegisterStoreServer(server, &memory{entries: map[[2]string]*pb.Entry{}})
	pb.RegisterOperatorServer(server, h.cluster)
	go func() { _ = server.Serve(listener) }() // It ends when it is stopped.
	h.t.Cleanup(server.Stop)
	conn, err := grpc.NewClient("passthrough:///memory", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
	h.must(err)
	replicas := &transport.Replicas{All: []transport.Replica{{URL: "memory", ClientConn: conn}}}
	h.t.Cleanup(replicas.Close)
	return replicas
}

// Context is like the one that a capability's callbacks get, to test the functions that they call.
func (h *Harness) Context(capability string) context.Context {
	return engine.WithScope(h.t.Context(), engine.Scope{Engine: h.engine, Capability: capability})
}

// Store is a capability's store, to prepare or to inspect.
func (h *Harness) Store(capability string) *postern.Store {
	return postern.StoreFrom(h.Context(capability))
}

func (h *Harness) timed() (context.Context, context.CancelFunc) {
	return context.WithTimeout(h.t.Context(), time.Duration(h.engine.Description.Settings.TimeoutSeconds)*time.Second)
}

func (h *Harness) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(fmt.Errorf("posterntest: %w", err))
	}
}
