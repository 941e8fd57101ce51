package temporalserver

import (
	"context"
	"log/slog"
	"os"
	"sync/atomic"

	"go.temporal.io/server/common/log/tag"
)

// serverLog passes on the server's errors. Its other lines, and the errors that its
// parts report about each other while they start and stop, show only at debug level.
type serverLog struct {
	log     *slog.Logger
	serving atomic.Bool
}

func (l *serverLog) write(level slog.Level, message string, tags []tag.Tag) {
	if !l.log.Enabled(context.Background(), level) {
		return
	}
	attrs := make([]slog.Attr, len(tags))
	for i, t := range tags {
		attrs[i] = slog.Any(t.Key(), t.Value())
	}
	l.log.LogAttrs(context.Background(), level, "temporal: "+message, attrs...)
}

func (l *serverLog) Debug(string, ...tag.Tag) {}

func (l *serverLog) Info(message string, tags ...tag.Tag) { l.write(slog.LevelDebug, message, tags) }

func (l *serverLog) Warn(message string, tags ...tag.Tag) { l.write(slog.LevelDebug, message, tags) }

func (l *serverLog) Error(message string, tags ...tag.Tag) {
	if !l.serving.Load() {
		l.Warn(message, tags...)
		return
	}
	l.write(slog.LevelError, message, tags)
}

func (l *serverLog) DPanic(message string, tags ...tag.Tag) { l.Error(message, tags...) }

func (l *serverLog) Panic(message string, tags ...tag.Tag) {
	l.write(slog.LevelError, message, tags)
	panic(message)
}

func (l *serverLog) Fatal(message string, tags ...tag.Tag) {
	l.write(slog.LevelError, message, tags)
	os.Exit(1)
}
