package dashboard

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
)

// A source is what a registry and a fleet do differently, beyond giving snapshots.
type source interface {
	// addSettings adds what is set, and where. name is the circuit that u has details of, if any.
	addSettings(u *update, name string)
	// control returns an error that says why, if an order would have no effect.
	control(*http.Request, *order, *recorder) error
}

var (
	errBreakerOff = errors.New("its breaker is disabled, so that would do nothing")
	errNotForced  = errors.New("it isn't forced, so there is nothing to release")
)

type registrySource struct {
	reg *command.Registry
	mu  sync.Mutex // keeps the steps of two orders apart
}

func (s *registrySource) instances() ([]Instance, error) {
	return []Instance{{Snapshot: s.reg.Snapshot()}}, nil
}

func (s *registrySource) addSettings(u *update, name string) {
	if u.Detail != nil {
		u.Detail.addSettings(s.reg.Settings(name))
	}
}

func (s *registrySource) control(_ *http.Request, o *order, r *recorder) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	circuit := s.reg.Breaker(o.name)
	if circuit == nil {
		return errNoCircuit
	}
	settings := circuit.Settings()
	switch forcing := forcingOf(&settings); {
	case o.action == "release" && !settings.ForceOpen && !settings.ForceClosed:
		return errNotForced
	case o.action == "release":
		return errors.Join(s.apply(o), s.stillForced(o))
	case forcing == breakerOff:
		return errBreakerOff
	case o.action == "reset" && forcing != "":
		return fmt.Errorf("it is %s, which a reset doesn't change; release it first", forcing)
	case o.action == "reset":
		return s.reset(o.name, r)
	case o.action == "force-open" && forcing == forcedOpen, o.action == "force-closed" && forcing == forcedClosed:
		return fmt.Errorf("it is already %s", forcing)
	}
	return s.apply(o)
}

// apply goes by name, which sets forceClosed before it turns forceOpen off.
func (s *registrySource) apply(o *order) (err error) {
	for _, property := range slices.Sorted(maps.Keys(o.change.Set)) {
		err = errors.Join(err, s.reg.Set(property, o.change.Set[property]))
	}
	for _, property := range o.change.Unset {
		err = errors.Join(err, s.reg.Unset(property))
	}
	return err
}

// reset takes in the command's keys, as forcing does.
func (s *registrySource) reset(name string, r *recorder) error {
	err := errors.New("it is closed and has counted no errors, so there is nothing to reset")
	for _, c := range s.reg.Snapshot().Commands {
		if c.Name != name && c.KeyOf != name || !isShut(&c) && c.Health.Errors+c.Health.ErrorsInARow+c.Health.Slow == 0 {
			continue
		}
		if circuit := s.reg.Breaker(c.Name); circuit != nil && forcingOf(&c.Settings.Breaker) == "" {
			circuit.Reset()
			r.note(breaker.Change{Name: c.Name, At: time.Now(), Reason: breaker.WasReset}) // the breaker tells only of a change of state
			err = nil
		}
	}
	return err
}

// stillForced tells of forcing by an option or a loaded property. Release doesn't
// override that, since the override would hide every later change to the source.
func (s *registrySource) stillForced(o *order) error {
	for _, setting := range s.reg.Settings(o.name) {
		if (setting.Property == o.open || setting.Property == o.closed) && setting.Value == "true" {
			return fmt.Errorf("it is still forced by %s; change it there", originOf(setting))
		}
	}
	return nil
}

type fleetSource struct{ Fleet }

func (s fleetSource) addSettings(u *update, _ string) {
	var properties []Property
	properties, u.Revision = s.Properties()
	for _, p := range properties {
		u.Properties = append(u.Properties, propertyView{p.Name, p.Value, p.Author, unixMillis(p.Time), unixMillis(p.Expires), p.Note})
	}
}

// control lets a circuit be forced again, since that sets a new expiry.
func (s fleetSource) control(req *http.Request, o *order, r *recorder) error {
	properties, _ := s.Properties()
	isSet := slices.ContainsFunc(properties, func(p Property) bool { return p.Name == o.open || p.Name == o.closed })
	switch forcing, everywhere, known := r.forcingOf(o.name); {
	case o.action == "release" && isSet:
	case !known:
		return errNoCircuit
	case o.action == "reset":
		return errors.New("breakers are local, so a fleet's can't be reset")
	case o.action == "release" && (forcing == forcedOpen || forcing == forcedClosed):
		return errors.New("another property, or its instances' own settings, force it; change it there")
	case o.action == "release":
		return errNotForced
	case forcing == breakerOff && everywhere:
		return errBreakerOff
	}
	return s.Change(req, o.change)
}

func (r *recorder) forcingOf(name string) (how string, everywhere, known bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.circuits[name]
	if c == nil {
		return "", false, false
	}
	how, n := c.forcing()
	return how, n == len(c.own), true
}
