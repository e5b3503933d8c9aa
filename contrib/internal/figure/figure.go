// Package figure is the one list of what hystrixprom and hystrixotel export.
package figure

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/rxhystrix/hystrix/command/metrics"
)

// A Name has one spelling for each system's conventions.
type Name struct{ Prometheus, OTel string }

// A Kind says how a figure moves, and whether it adds up.
type Kind int

// The kinds.
const (
	Counter Kind = iota // only rises
	Level               // rises and falls, and adds up across a fleet
	Gauge               // doesn't add up
)

// A Figure is one metric.
type Figure struct {
	Name
	Kind   Kind
	Unit   string // as OpenTelemetry writes it
	Help   string
	Labels []Name
	// Read gives each of the figure's series in a snapshot, those at zero too.
	Read func(*metrics.Snapshot, Emit)
}

// Emit takes one series, with a value for each of its figure's labels.
type Emit func(value float64, labels ...string)

// The labels.
var (
	Command   = Name{"command", "hystrix.command.name"}
	Group     = Name{"group", "hystrix.group.name"}
	Pool      = Name{"pool", "hystrix.pool.name"}
	Collapser = Name{"collapser", "hystrix.collapser.name"}
	Outcome   = Name{"outcome", "hystrix.call.outcome"}
	Fallback  = Name{"result", "hystrix.fallback.result"}
	Limit     = Name{"limit", "hystrix.rejection.limit"}

	isolation = Name{"isolation", "hystrix.command.isolation"}
	source    = Name{"source", "hystrix.value.source"}
	state     = Name{"state", "hystrix.circuit.state"}
	reason    = Name{"reason", "hystrix.limit.reason"}
	override  = Name{"override", "hystrix.circuit.override"}
)

// Text returns a user's name as a label's value: valid UTF-8, of bounded length, and
// different for different names. Nearly all names stay as they are.
func Text(name string) string {
	switch {
	case len(name) > 256:
		sum := sha256.Sum256([]byte(name))
		return fmt.Sprintf("%q...%x", name[:128], sum[:16])
	case !utf8.ValidString(name), strings.HasPrefix(name, `"`):
		return strconv.Quote(name)
	}
	return name
}

// A subject is what a figure is about: a command, a pool or a collapser.
type subject[T any] struct {
	label Name
	list  func(*metrics.Snapshot) []T
	name  func(*T) string
}

// split returns a figure with any number of series for each subject, told apart by labels.
func (s subject[T]) split(kind Kind, name Name, unit, help string, read func(*T, Emit), labels ...Name) Figure {
	return Figure{name, kind, unit, help, append([]Name{s.label}, labels...), func(snapshot *metrics.Snapshot, emit Emit) {
		list := s.list(snapshot)
		for i := range list {
			text := Text(s.name(&list[i]))
			read(&list[i], func(value float64, labels ...string) { emit(value, append([]string{text}, labels...)...) })
		}
	}}
}

// count returns a figure with one series for each subject.
func (s subject[T]) count(kind Kind, name Name, unit, help string, read func(*T) int64) Figure {
	return s.split(kind, name, unit, help, func(v *T, emit Emit) { emit(float64(read(v))) })
}
