package postern

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"postern.dev/sdk/internal/telemetry"
)

// The exit status of a backend that cannot start, or that stops without a signal.
const statusFault = 2

// A backend keeps so little that Go would collect garbage every few requests, which doubles their cost. These
// bytes are never touched, and only count toward the size of the heap.
const heapFloor = 32 << 20

// Run serves until a signal comes, as the command line and the POSTERN_* and OTEL_* variables say, and
// then ends the process: with 143 after SIGTERM, or with 2 after a fault at the start. Flags that the
// program has defined with package flag are parsed too.
func (b *Backend) Run() {
	options, err := ParseOptions(flag.CommandLine, os.Args[1:])
	if err == nil && flag.NArg() > 0 {
		err = fmt.Errorf("%q is not a flag; --help lists them", flag.Arg(0))
	}
	if err != nil {
		os.Exit(report(err))
	}
	os.Exit(b.RunWith(options))
}

// RunWith is [Backend.Run] for a program that reads its own command line, and gives the exit status.
// It sets slog's default logger and, if spans are exported, OpenTelemetry's global provider.
func (b *Backend) RunWith(options Options) int {
	slog.SetDefault(telemetry.NewLogger(os.Stderr, options.LogLevel, options.LogFormat))
	defer telemetry.Export(b.spec.Name)()
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		defer runtime.KeepAlive(make([]byte, heapFloor))
	}
	signals, closedPipes := make(chan os.Signal, 2), make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	defer signal.Stop(signals)
	// Or a line logged after the supervisor's death would end the process before it has drained.
	signal.Notify(closedPipes, syscall.SIGPIPE)

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	if options.ExitWithStdin {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin) // An error means as much as the end.
			slog.Info("standard input has closed")
			stop()
		}()
	}
	served := make(chan error, 1)
	go func() { served <- b.serve(ctx, options) }()
	status := statusFault
	for signalled := false; ; signalled = true {
		select {
		case received := <-signals:
			if signalled {
				slog.Warn("stopped at once, on a second signal")
				return status
			}
			status = 128 + int(received.(syscall.Signal))
			stop()
		case err := <-served:
			if err != nil && !errors.Is(err, errCutOff) {
				return report(err)
			}
			if err == nil && options.ExitZeroOnSigterm && status == 128+int(syscall.SIGTERM) {
				status = 0
			}
			slog.Info("stopped", "status", status)
			return status
		}
	}
}

func report(err error) int {
	for fault := range strings.SplitSeq(err.Error(), "\n") {
		fmt.Fprintln(os.Stderr, "error:", fault)
	}
	return statusFault
}
