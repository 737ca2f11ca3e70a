// Package posterntest runs capabilities in unit tests: with Postern's rules for matching, modes and
// errors, a store in memory, and no server or cluster.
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
	"postern.dev/sdk/internal/tree"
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
	t      testing.TB
	engine *engine.Engine
	lock   sync.Mutex
	runs   map[string]uint64
}

// New checks a backend as a real start would, and starts its OnReady hooks. It waits up to a second for
// them to return. A fault fails the test.
func New(t testing.TB, subject Subject) *Harness {
	t.Helper()
	program, err := authoring.Compile(subject, "")
	if err != nil {
		t.Fatal(err)
	}
	h := &Harness{t: t, runs: map[string]uint64{}}
	empty := func(context.Context, *transport.Replicas, *pb.ClusterKind) *reads.Copy { return reads.Empty() }
	h.engine = engine.New(t.Context(), program, h.serveStore(), concurrency, empty)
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

// serveStore joins the real client to a store in memory, without a socket.
func (h *Harness) serveStore() *transport.Replicas {
	listener, server := bufconn.Listen(1<<16), grpc.NewServer()
	pb.RegisterStoreServer(server, &memory{entries: map[[2]string]*pb.Entry{}})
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

// Insert puts an object where postern.Read finds it.
func (h *Harness) Insert(object any) {
	h.t.Helper()
	document, kind := h.document(object)
	local := h.engine.Reads[engine.ReadKey(kind.Group, kind.Version, kind.Name)]
	if local == nil {
		h.t.Fatalf("call postern.Reads for %s on the capability, to insert one", kind.Name)
	}
	local.Put(&pb.ClusterObject{
		Namespace: tree.Text(document, "metadata", "namespace"), Name: tree.Text(document, "metadata", "name"), Json: []byte(tree.Key(document)),
	})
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
