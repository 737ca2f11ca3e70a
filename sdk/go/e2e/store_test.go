package e2e

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	postern "postern.dev/sdk"
	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/pb"
	"postern.dev/sdk/internal/transport"
	"postern.dev/sdk/posterntest"
)

// startStore runs the embedded store, with its file in a folder.
func startStore(t *testing.T, folder, address string, variables ...string) *process {
	module := filepath.Join(folder, "postern.yaml")
	check(os.WriteFile(module, []byte("{apiVersion: postern.dev/v1, kind: Module, metadata: {name: store}}"), 0o600))
	p := start(t, binary(t, "serve", "-p", module, "--listen", "127.0.0.1:0", "--store-listen", address,
		"--store-file", filepath.Join(folder, "store")), variables...)
	p.address("admission")
	return p
}

// openStore serves a backend in this process, and gives its store once that can be read.
func openStore(t *testing.T, watcher string, own identity) *postern.Store {
	options, ready, ended := postern.DefaultOptions(), make(chan *postern.Store, 1), make(chan error)
	if options.Listen, options.Watcher = "127.0.0.1:0", watcher; own != "" {
		options.GRPCCert, options.GRPCKey, options.GRPCCA = own.cert(), own.key(), own.ca()
	}
	c := postern.NewCapability("c").WithStore().OnReady(func(ctx context.Context) error { ready <- postern.StoreFrom(ctx); return nil })
	go func() { ended <- postern.NewBackend("b", c).Serve(t.Context(), options) }()
	t.Cleanup(func() { equal(t, <-ended, nil) })
	return receive(t, ready)
}

func receive[V any](t *testing.T, channel <-chan V) (value V) {
	t.Helper()
	select {
	case value = <-channel:
	case <-time.After(patience):
		t.Fatal("nothing came")
	}
	return value
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func valueOf(store *postern.Store, key string) string {
	value, found, err := store.Get(context.Background(), key)
	if check(err); !found {
		return "absent"
	}
	return value
}

func TestTheRealStoreAndTheOneInMemoryAgree(t *testing.T) {
	t.Parallel()
	address, ctx := freeAddress(), t.Context()
	startStore(t, t.TempDir(), address)
	for _, store := range []*postern.Store{openStore(t, "http://"+address, ""), posterntest.New(t, postern.NewCapability("c").WithStore()).Store("c")} {
		for _, value := range []string{"A", "B", "", strings.Repeat("<", 1<<20), "A"} {
			check(store.Set(ctx, "key", value))
			equal(t, valueOf(store, "key") == value, true)
		}
		equal(t, must(store.CompareAndSet(ctx, "key", nil, new("C"))), false)
		equal(t, must(store.CompareAndSet(ctx, "key", new("A"), nil)), true)
		equal(t, valueOf(store, "key"), "absent")
		check(store.Remove(ctx, "key"))
		equal(t, must(store.CompareAndSet(ctx, "key", nil, new("text"))), true)
		equal(t, must(store.Increment(ctx, "count", -2)), -2)
		_, err := store.Increment(ctx, "key", 1)
		is(t, err, postern.ErrStoreUnfit)
		is(t, store.Set(ctx, "", "a"), postern.ErrStoreInvalid)
		is(t, store.Set(ctx, "a", "\xff"), postern.ErrStoreInvalid)
		is(t, store.Set(ctx, "a", strings.Repeat("a", 1<<20+1)), postern.ErrStoreInvalid)
		equal(t, must(store.List(ctx, "co")), map[string]string{"count": "-2"})
		equal(t, must(store.Clear(ctx)), 2)
		equal(t, must(store.List(ctx, "")), map[string]string{})
		check(store.Expiring(50*time.Millisecond).Set(ctx, "brief", "a"))
		eventually(t, "the key expires", func() bool { return valueOf(store, "brief") == "absent" })
	}
}

func TestReplicasShareAStoreThatOutlastsAnOutageAndARotation(t *testing.T) {
	t.Parallel()
	first, second := newAuthority(t), newAuthority(t)
	address, folder, ctx := freeAddress(), t.TempDir(), t.Context()
	server := startStore(t, folder, address, first.issue("watcher").variables()...)
	own := first.issue("admin")
	one, other := openStore(t, "https://"+address, own), openStore(t, "https://"+address, own)
	check(one.Set(ctx, "early", "1"))
	changes := must(other.Subscribe(ctx))
	equal(t, receive(t, changes), postern.Change{Key: "early", Value: "1"})

	server.kill()
	eventually(t, "writes fail", func() bool { return errors.Is(one.Set(ctx, "lost", "1"), postern.ErrStoreUnavailable) })
	equal(t, valueOf(other, "early"), "1")
	own.become(second.issue("admin"))
	startStore(t, folder, address, second.issue("watcher").variables()...)
	eventually(t, "writes work", func() bool { return one.Remove(ctx, "early") == nil })
	equal(t, receive(t, changes), postern.Change{Key: "early", Removed: true})

	var writers sync.WaitGroup
	for i := range 100 {
		writers.Go(func() { must([]*postern.Store{one, other}[i%2].Increment(ctx, "count", 1)) })
	}
	writers.Wait()
	eventually(t, "both have the sum", func() bool { return valueOf(one, "count") == "100" && valueOf(other, "count") == "100" })
}

// failingWatcher ends every call with UNAVAILABLE.
func failingWatcher(t *testing.T, trailer metadata.MD) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		if method, _ := grpc.MethodFromServerStream(stream); strings.HasSuffix(method, "Subscribe") {
			<-stream.Context().Done()
		}
		stream.SetTrailer(trailer)
		return status.Error(codes.Unavailable, "not now")
	}))
	go server.Serve(listener)
	t.Cleanup(server.Stop)
	return "http://" + listener.Addr().String()
}

// unsyncedStore has a copy that follows nothing, so that only its own calls choose among the watchers.
func unsyncedStore(t *testing.T, watchers string) *postern.Store {
	replicas := must(transport.Security{}.Dial(watchers))
	t.Cleanup(replicas.Close)
	ended, end := context.WithCancel(t.Context())
	end()
	program := &engine.Program{Description: &pb.DescribeResponse{Capabilities: []*pb.Capability{{Name: "c", UsesStore: true}}}}
	return postern.StoreFrom(engine.WithScope(t.Context(), engine.Scope{Engine: engine.New(ended, program, replicas, 1, nil), Capability: "c"}))
}

func TestAWriteMovesOnOnlyIfItWasNotMade(t *testing.T) {
	t.Parallel()
	address, ctx := freeAddress(), t.Context()
	startStore(t, t.TempDir(), address)
	// It takes connections and closes them, so no call is ever sent.
	closing := must(net.Listen("tcp", "127.0.0.1:0"))
	defer closing.Close()
	go func() {
		for conn, err := closing.Accept(); err == nil; conn, err = closing.Accept() {
			conn.Close()
		}
	}()
	real, down := ",http://"+address, "http://"+closing.Addr().String()
	refusing, broken := failingWatcher(t, metadata.Pairs("postern-not-made", "true")), failingWatcher(t, nil)
	equal(t, must(unsyncedStore(t, down+","+refusing+real).Increment(ctx, "count", 1)), 1)

	store := unsyncedStore(t, broken+real)
	_, err := store.Increment(ctx, "count", 1)
	is(t, err, postern.ErrStoreAmbiguous)
	equal(t, must(store.Increment(ctx, "count", 1)), 2)
	equal(t, valueOf(unsyncedStore(t, broken+real), "count"), "2")
	equal(t, must(unsyncedStore(t, broken+real).List(ctx, "")), map[string]string{"count": "2"})
	_, _, err = unsyncedStore(t, down).Get(ctx, "count")
	is(t, err, postern.ErrStoreUnavailable)
}
