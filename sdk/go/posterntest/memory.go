package posterntest

import (
	"context"
	"strconv"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"postern.dev/sdk/internal/pb"
	"postern.dev/sdk/internal/store"
)

// memory is a store with one client, which learns of every change from the answers to its own writes
// and reads only its copy.
type memory struct {
	pb.UnimplementedStoreServer
	lock sync.Mutex
	// entries are by capability and key.
	entries map[[2]string]*pb.Entry
	version uint64
}

type keyed interface {
	GetCapability() string
	GetKey() string
	GetDryRun() bool
}

func (m *memory) Subscribe(_ *pb.SubscribeRequest, stream pb.Store_SubscribeServer) error {
	err := stream.Send(&pb.SubscribeResponse{Reset_: true, Complete: true})
	<-stream.Context().Done()
	return err
}

func (m *memory) Set(_ context.Context, request *pb.SetRequest) (*pb.SetResponse, error) {
	entry, err := m.write(request, func(*pb.Entry) (*pb.Entry, error) { return expiring(&request.Value, request.TtlMillis), nil })
	return &pb.SetResponse{Entry: entry}, err
}

func (m *memory) Remove(_ context.Context, request *pb.RemoveRequest) (*pb.RemoveResponse, error) {
	entry, err := m.write(request, func(*pb.Entry) (*pb.Entry, error) { return &pb.Entry{}, nil })
	return &pb.RemoveResponse{Entry: entry}, err
}

func (m *memory) CompareAndSet(_ context.Context, request *pb.CompareAndSetRequest) (*pb.CompareAndSetResponse, error) {
	var swapped bool
	entry, err := m.write(request, func(held *pb.Entry) (*pb.Entry, error) {
		if swapped = (held.Value == nil) == (request.Expected == nil) && held.GetValue() == request.GetExpected(); swapped {
			return expiring(request.Value, request.TtlMillis), nil
		}
		return held, nil
	})
	return &pb.CompareAndSetResponse{Swapped: swapped, Entry: entry}, err
}

func (m *memory) Increment(_ context.Context, request *pb.IncrementRequest) (*pb.IncrementResponse, error) {
	var sum int64
	entry, err := m.write(request, func(held *pb.Entry) (*pb.Entry, error) {
		if held.Value == nil {
			zero := "0"
			held = expiring(&zero, request.TtlMillis)
		}
		former, err := strconv.ParseInt(*held.Value, 10, 64)
		if sum = former + request.Delta; err != nil || (sum > former) != (request.Delta > 0) {
			return nil, status.Error(codes.FailedPrecondition, "the key holds no integer, or the sum would overflow")
		}
		text := strconv.FormatInt(sum, 10)
		return &pb.Entry{Value: &text, ExpiresUnixMillis: held.ExpiresUnixMillis}, nil
	})
	return &pb.IncrementResponse{Sum: sum, Entry: entry}, err
}

func (m *memory) Clear(_ context.Context, request *pb.ClearRequest) (*pb.ClearResponse, error) {
	m.lock.Lock()
	defer m.lock.Unlock()
	response := &pb.ClearResponse{Version: m.version}
	for place, entry := range m.entries {
		if place[0] == request.Capability && store.IsLive(entry) {
			if response.Removed++; !request.DryRun {
				delete(m.entries, place)
			}
		}
	}
	return response, nil
}

// write replaces a key's entry with what decide makes of it, within the default limits on one key.
func (m *memory) write(request keyed, decide func(held *pb.Entry) (*pb.Entry, error)) (*pb.Entry, error) {
	m.lock.Lock()
	defer m.lock.Unlock()
	place := [2]string{request.GetCapability(), request.GetKey()}
	held := m.entries[place]
	if !store.IsLive(held) {
		held = &pb.Entry{}
	}
	next, err := decide(held)
	if err != nil {
		return nil, err
	}
	if place[1] == "" || len(place[1]) > 1<<10 || len(next.GetValue()) > 1<<20 {
		return nil, status.Error(codes.InvalidArgument, "a key has from 1 byte to 1 KiB, and a value at most 1 MiB")
	}
	entry := &pb.Entry{Key: place[1], Value: next.Value, ExpiresUnixMillis: next.ExpiresUnixMillis}
	if !request.GetDryRun() {
		m.version++
		entry.Version, m.entries[place] = m.version, entry
	}
	return entry, nil
}

func expiring(value *string, ttlMillis uint64) *pb.Entry {
	if ttlMillis == 0 {
		return &pb.Entry{Value: value}
	}
	return &pb.Entry{Value: value, ExpiresUnixMillis: uint64(time.Now().UnixMilli()) + ttlMillis}
}
