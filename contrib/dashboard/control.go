package dashboard

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/rxhystrix/hystrix/internal/setting"
)

var (
	errNoCircuit = errors.New("no such circuit")
	errNoAction  = errors.New("the action must be force-open, force-closed, release or reset")
	errNoExpiry  = errors.New(`"for" must be a positive duration such as 15m, and only a fleet's forcing can expire`)
)

// An order is one press of a button.
type order struct {
	name, action string
	open, closed string // the circuit's properties
	change       Change // what the action does to them; nothing for a reset
}

func (d *dashboard) serveControl(w http.ResponseWriter, r *http.Request) {
	if err := d.crossOrigin.Check(r); err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	if !d.allow(r) {
		http.Error(w, "you may not control circuits", http.StatusForbidden)
		return
	}
	o, err := d.orderOf(r)
	if err == nil {
		err = d.control(r, o)
	}
	switch {
	case errors.Is(err, errNoCircuit):
		http.Error(w, err.Error(), http.StatusNotFound)
	case errors.Is(err, errNoAction), errors.Is(err, errNoExpiry):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case err != nil:
		http.Error(w, err.Error(), http.StatusConflict)
	default:
		slog.InfoContext(r.Context(), "hystrix: circuit controlled from the dashboard",
			"command", o.name, "action", o.action, "client", r.RemoteAddr)
		w.WriteHeader(http.StatusNoContent)
	}
}

// control takes a sample afterwards, so that each action is listed and shows at once.
func (d *dashboard) control(r *http.Request, o *order) error {
	defer d.recorder.sample()
	return d.source.control(r, o, d.recorder)
}

func (d *dashboard) orderOf(r *http.Request) (o *order, err error) {
	query := r.URL.Query()
	o = &order{name: query.Get("circuit"), action: query.Get("action")}
	o.open = setting.Property{Setting: setting.ForceOpen.Setting, Key: o.name}.String()
	o.closed = setting.Property{Setting: setting.ForceClosed.Setting, Key: o.name}.String()
	switch o.action {
	case "force-open":
		o.change = Change{Set: map[string]string{o.open: "true"}, Unset: []string{o.closed}}
	case "force-closed":
		o.change = Change{Set: map[string]string{o.closed: "true", o.open: "false"}}
	case "release":
		o.change = Change{Unset: []string{o.closed, o.open}}
	case "reset":
		return o, nil
	default:
		return nil, errNoAction
	}
	if o.change.Revision = query.Get("revision"); query.Get("for") != "" {
		if o.change.For, err = time.ParseDuration(query.Get("for")); err != nil || o.change.For <= 0 || !d.recorder.fleet {
			return nil, errNoExpiry
		}
	}
	if o.name == setting.DefaultKey {
		return nil, fmt.Errorf("a command named %q can't be forced: its properties would apply to every command", o.name)
	}
	if o.name == "" {
		return nil, errNoCircuit
	}
	_, err = setting.ParseProperty(o.closed) // the longer name: all steps work, or none
	return o, err
}
