package config

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/internal/stream"
	"github.com/rxhystrix/hystrix/observable"
)

// Watch is [LoadFile], and then loads the file again whenever it changes, until ctx ends or
// the subscription is unsubscribed. If the first load fails, nothing is watched.
//
// It reads the path each [Interval], so it follows a file that is rewritten, renamed over,
// or swapped behind a symbolic link, as a Kubernetes ConfigMap is. A change counts once two
// reads in a row agree, or five if the file has lost its final newline. A writer that
// stalls for longer at a valid point can't be told from one that has finished, so prefer a
// rename.
//
// While the file is invalid, empty or missing, the last good settings stay; to drop them
// all, leave only a comment. [OnReload] is told once of each reload, and of each fault that
// lasts for two reads.
func Watch(ctx context.Context, reg *command.Registry, path string, options ...Option) (*observable.Subscription, error) {
	w := &watcher{options: collect(options), reg: reg, path: path}
	w.settled = w.read()
	if w.settled.err != nil {
		return nil, w.settled.err
	}
	if err := w.load(reg, path, w.settled.text); err != nil {
		return nil, err
	}
	w.latest = w.settled
	return observable.Create(w.poll).Subscribe(ctx, observable.Observer[error]{
		OnNext: func(err error) { w.report(ctx, err) },
		OnError: func(err error) {
			if ctx.Err() == nil {
				w.report(ctx, inSource(path, fmt.Errorf("it is no longer watched: %w", err)))
			}
		},
	}), nil
}

type watcher struct {
	*options
	reg  *command.Registry
	path string

	settled snapshot // what was last loaded or refused
	latest  snapshot
	reads   int // in a row that have given latest
}

// A snapshot is the result of one read.
type snapshot struct {
	text string
	err  error
}

func (s snapshot) equal(other snapshot) bool {
	return s.text == other.text && fmt.Sprint(s.err) == fmt.Sprint(other.err)
}

func (w *watcher) read() snapshot {
	text, err := readFile(w.path)
	return snapshot{text, err}
}

// poll sends the result of each reload.
func (w *watcher) poll(ctx context.Context, next func(error) bool) error {
	// A ticker would let two reads follow each other at once after a slow reload.
	timer := time.NewTimer(w.interval)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-timer.C:
		}
		if w.changed(w.read()) && !next(w.reload()) {
			return nil
		}
		timer.Reset(w.interval)
	}
}

// changed reports whether the file has settled in a new state.
func (w *watcher) changed(now snapshot) bool {
	if !now.equal(w.latest) {
		w.latest, w.reads = now, 0
	}
	if now.equal(w.settled) {
		return false
	}
	if w.reads++; w.reads < w.readsNeeded() {
		return false
	}
	w.settled = now
	return true
}

// readsNeeded gives more time to a writer that seems to have stalled in the middle
// of a line, where a timeout of 5000 may read as 5.
func (w *watcher) readsNeeded() int {
	endedCleanly := w.settled.text == "" || strings.HasSuffix(w.settled.text, "\n")
	if text := w.latest.text; endedCleanly && text != "" && !strings.HasSuffix(text, "\n") {
		return 5
	}
	return 2
}

func (w *watcher) reload() error {
	switch {
	case w.settled.err != nil:
		return w.settled.err
	case strings.TrimSpace(w.settled.text) == "":
		return inSource(w.path, errors.New("it is empty; to drop all its settings, leave a comment in it"))
	}
	return w.load(w.reg, w.path, w.settled.text)
}

func (w *watcher) report(ctx context.Context, err error) {
	switch {
	case w.onReload != nil:
		stream.LogLost(ctx, stream.Try(func() { w.onReload(err) }), slog.String("file", w.path))
	case err != nil:
		slog.ErrorContext(ctx, "hystrix: settings were not reloaded, and the last good ones stay", "error", err)
	default:
		slog.InfoContext(ctx, "hystrix: settings were reloaded", "file", w.path)
	}
}
