package telemetry

import (
	"context"
	"log/slog"
	"os"

	"go.opentelemetry.io/otel/trace"
)

// NewLogger writes lines of json or text. The format auto is text on a terminal.
func NewLogger(file *os.File, level slog.Level, format string) *slog.Logger {
	info, err := file.Stat()
	isTerminal := err == nil && info.Mode()&os.ModeCharDevice != 0
	if format == "text" || format != "json" && isTerminal {
		return slog.New(traced{slog.NewTextHandler(file, &slog.HandlerOptions{Level: level})})
	}
	names := map[string]string{slog.TimeKey: "timestamp", slog.MessageKey: "message"}
	rename := func(groups []string, attribute slog.Attr) slog.Attr {
		if name, ok := names[attribute.Key]; ok && len(groups) == 0 {
			attribute.Key = name
		}
		return attribute
	}
	return slog.New(traced{slog.NewJSONHandler(file, &slog.HandlerOptions{Level: level, ReplaceAttr: rename})})
}

// traced adds the trace's id to a line that is logged with a context.
type traced struct{ slog.Handler }

func (t traced) Handle(ctx context.Context, record slog.Record) error {
	if span := trace.SpanContextFromContext(ctx); span.HasTraceID() {
		record = record.Clone()
		record.AddAttrs(slog.String("trace_id", span.TraceID().String()))
	}
	return t.Handler.Handle(ctx, record)
}

func (t traced) WithAttrs(attributes []slog.Attr) slog.Handler {
	return traced{t.Handler.WithAttrs(attributes)}
}

func (t traced) WithGroup(name string) slog.Handler { return traced{t.Handler.WithGroup(name)} }
