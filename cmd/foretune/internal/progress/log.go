package progress

import (
	"context"
	"log/slog"
	"slices"
)

// Logger returns a logger that writes records of at least the given level as plain lines.
func (c *Console) Logger(least slog.Level) *slog.Logger {
	return slog.New(handler{console: c, least: least})
}

type handler struct {
	console *Console
	least   slog.Level
	attrs   []slog.Attr
}

func (h handler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.least }

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs = slices.Concat(h.attrs, attrs)
	return h
}

// WithGroup ignores groups, which only programs need.
func (h handler) WithGroup(string) slog.Handler { return h }

func (h handler) Handle(_ context.Context, record slog.Record) error {
	message := record.Message
	if record.Level >= slog.LevelWarn {
		message = "warning: " + message
	}
	record.AddAttrs(h.attrs...)
	separator := " ("
	for attr := range record.Attrs {
		message += separator + attr.Key + ": " + attr.Value.Resolve().String()
		separator = ", "
	}
	if record.NumAttrs() > 0 {
		message += ")"
	}
	h.console.Printf("%s", message)
	return nil
}
