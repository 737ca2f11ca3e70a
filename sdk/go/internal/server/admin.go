package server

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"time"

	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/transport"
)

const ownMetrics = `# HELP postern_callbacks_overdue Callbacks that run on although their deadline has passed.
# TYPE postern_callbacks_overdue gauge
postern_callbacks_overdue %d
# HELP go_goroutines Goroutines that exist.
# TYPE go_goroutines gauge
go_goroutines %d
`

// StartAdmin serves probes and metrics until it is closed. It is ready until ctx ends. metrics may be nil.
func StartAdmin(ctx context.Context, listen string, metrics http.Handler) (io.Closer, error) {
	address, err := transport.ListenAddress(listen)
	if err != nil {
		return nil, err
	}
	listener, err := transport.Listen("admin", address)
	if err != nil {
		return nil, err
	}
	if metrics == nil {
		metrics = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
			fmt.Fprintf(w, ownMetrics, engine.Overdue(), runtime.NumGoroutine())
		})
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", metrics)
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if ctx.Err() != nil {
			http.Error(w, "stopping", http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(w, "ok")
		}
	})
	admin := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	go func() { _ = admin.Serve(listener) }() // It ends when it is closed.
	return admin, nil
}
