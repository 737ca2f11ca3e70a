// Package e2e tests backends against the real postern binary, which POSTERN_TEST_BINARY names.
package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"
)

const patience = 2 * time.Minute

// TestMain lets the test binary be its own backends, which spares linking a program for each.
func TestMain(m *testing.M) {
	if name := os.Getenv("TEST_BACKEND"); name != "" {
		backends[name]().Run()
	}
	os.Exit(m.Run())
}

type process struct {
	*exec.Cmd
	t      *testing.T
	ended  chan struct{}
	lock   sync.Mutex
	output bytes.Buffer
}

func (p *process) Write(text []byte) (int, error) {
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.output.Write(text)
}

func (p *process) log() string {
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.output.String()
}

// start runs a command until the test ends.
func start(t *testing.T, command *exec.Cmd, variables ...string) *process {
	t.Helper()
	p := &process{Cmd: command, t: t, ended: make(chan struct{})}
	p.Stdout, p.Stderr, p.Env = p, p, append(os.Environ(), variables...)
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	go func() { _ = p.Wait(); close(p.ended) }()
	t.Cleanup(func() {
		if p.kill(); t.Failed() {
			t.Logf("%v:\n%s", p.Args, p.log()[max(0, len(p.log())-4000):])
		}
	})
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill()
	<-p.ended
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// exits waits for the end, and gives the output.
func (p *process) exits(status int) string {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(5 * patience):
	}
	if got := p.ProcessState.ExitCode(); got != status {
		p.t.Fatalf("%v: got the status %d, want %d", p.Args, got, status)
	}
	return p.log()
}

func (p *process) logs(text string) {
	p.t.Helper()
	eventually(p.t, "the log has "+text, func() bool { return strings.Contains(p.log(), text) })
}

func (p *process) address(listener string) (address string) {
	p.t.Helper()
	eventually(p.t, "it listens for "+listener, func() bool {
		for line := range strings.Lines(p.log()) {
			var event struct{ Message, Listener, Address string }
			if json.Unmarshal([]byte(line), &event) == nil && event.Message == "listening" && event.Listener == listener {
				address = event.Address
			}
		}
		if p.hasEnded() {
			p.t.Fatalf("%v has ended", p.Args)
		}
		return address != ""
	})
	return address
}

func binary(t *testing.T, arguments ...string) *exec.Cmd {
	path := os.Getenv("POSTERN_TEST_BINARY")
	if path == "" {
		t.Fatal("set POSTERN_TEST_BINARY to the postern binary")
	}
	return exec.Command(path, arguments...)
}

func startBackend(t *testing.T, name string, variables ...string) *process {
	t.Helper()
	return start(t, backendCommand(), append([]string{"TEST_BACKEND=" + name}, variables...)...)
}

func backendCommand() *exec.Cmd {
	return exec.Command(must(os.Executable()), "--listen", "127.0.0.1:0")
}

// freeAddress is for a server that others must name before it starts.
func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

func equal[V any](t *testing.T, got, want V) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func contains(t *testing.T, value any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text := fmt.Sprint(value); !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func must[V any](value V, err error) V {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
