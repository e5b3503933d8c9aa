package eureka_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

type object = map[string]any

// A registry is a Eureka server in memory, for one app. It has no cache and no peers.
type registry struct {
	mu        sync.Mutex
	instances map[string]object
	overrides map[string]string
}

func newRegistry() *registry {
	return &registry{instances: map[string]object{}, overrides: map[string]string{}}
}

func number(v any) int64 {
	n, _ := strconv.ParseInt(fmt.Sprint(v), 10, 64)
	return n
}

func (r *registry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	status, body := r.answer(req)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if body != nil {
		_ = json.NewEncoder(w).Encode(body)
	}
}

func (r *registry) answer(req *http.Request) (int, object) {
	path := append(strings.Split(strings.TrimPrefix(req.URL.Path, "/eureka/"), "/"), "", "", "")
	app, id, method := strings.ToUpper(path[1]), path[2], req.Method
	i := r.instances[id]
	switch {
	case method == http.MethodGet && req.Header.Get("Accept") != "application/json":
		return http.StatusOK, nil // XML
	case path[0] == "vips":
		return http.StatusOK, object{"applications": object{}}
	case method == http.MethodPost:
		return r.register(app, req), nil
	case id == "" && app == "ORDERS" && len(r.instances) > 0:
		return http.StatusOK, object{"application": object{"name": app, "instance": slices.Collect(maps.Values(r.instances))}}
	case i == nil:
		return http.StatusNotFound, nil
	case method == http.MethodGet:
		return http.StatusOK, object{"instance": i}
	case path[3] == "status" && method == http.MethodPut:
		i["status"], r.overrides[id] = req.FormValue("value"), req.FormValue("value")
	case path[3] == "status":
		i["status"] = "UNKNOWN"
		delete(r.overrides, id)
	case method == http.MethodDelete:
		delete(r.instances, id)
		delete(r.overrides, id)
	case i["status"] == "UNKNOWN" || number(req.FormValue("lastDirtyTimestamp")) > number(i["lastDirtyTimestamp"]):
		return http.StatusNotFound, nil
	}
	return http.StatusOK, nil
}

func (r *registry) register(app string, req *http.Request) int {
	if req.Header.Get("Content-Type") != "application/json" {
		return http.StatusUnsupportedMediaType
	}
	var body struct{ Instance object }
	_ = json.NewDecoder(req.Body).Decode(&body)
	i := body.Instance
	center, _ := i["dataCenterInfo"].(object)
	_, isObject := i["port"].(object)
	if i["hostName"] == nil || i["ipAddr"] == nil || i["app"] != app || center["@class"] == nil || center["name"] != "MyOwn" || i["port"] != nil && !isObject {
		return http.StatusBadRequest
	}
	if app != "ORDERS" {
		return http.StatusNoContent
	}
	id := i["instanceId"].(string)
	if old := r.instances[id]; i["lastDirtyTimestamp"] != nil && number(old["lastDirtyTimestamp"]) > number(i["lastDirtyTimestamp"]) {
		i = old
	}
	if override := r.overrides[id]; override != "" && i["status"] == "UP" {
		i["status"] = override
	}
	lease, _ := i["leaseInfo"].(object)
	i["leaseInfo"] = object{"registrationTimestamp": time.Now().UnixMilli()}
	for _, key := range []string{"renewalIntervalInSecs", "durationInSecs"} {
		i["leaseInfo"].(object)[key] = lease[key]
	}
	r.instances[id] = i
	return http.StatusNoContent
}

// listing is an instance on port 80 whose id is its host. Its zone follows any "-" in that.
func listing(host string) object {
	_, zone, _ := strings.Cut(host, "-")
	return object{
		"instanceId": host, "hostName": host, "status": "UP", "metadata": object{"zone": zone},
		"port": object{"$": 80, "@enabled": "true"}, "securePort": object{"$": 443, "@enabled": "false"},
		"leaseInfo": object{"registrationTimestamp": time.Now().UnixMilli()},
	}
}

// set leaves just these hosts. Those that were there keep their leases.
func (r *registry) set(hosts ...string) *registry {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.instances, func(id string, _ object) bool { return !slices.Contains(hosts, id) })
	for _, host := range hosts {
		if r.instances[host] == nil {
			r.instances[host] = listing(host)
		}
	}
	return r
}

// restart loses the registry, after which these hosts register again.
func (r *registry) restart(hosts ...string) { r.set().set(hosts...) }

func (r *registry) change(id, field string, value any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.instances[id][field] = value
}

func (r *registry) get(id string) object {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.instances[id])
}

func (r *registry) call(method, path string) {
	r.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(method, "/eureka/apps/ORDERS/"+path, nil))
}

func TestTheFakeAnswersAsTheRealServerDid(t *testing.T) {
	r, replayed := newRegistry(), 0
	for _, e := range recordings(t) {
		if e.Server != "nocache" || strings.HasPrefix(e.Name, "get-app-3") { // their set-up isn't among the recordings
			continue
		}
		req, w := httptest.NewRequest(e.Method, e.Path, strings.NewReader(e.RequestBody)), httptest.NewRecorder()
		for key, value := range e.RequestHeaders {
			req.Header.Set(key, value)
		}
		r.ServeHTTP(w, req)
		assert.Equal(t, e.Status, w.Code, e.Name)
		body, _ := io.ReadAll(w.Body)
		for _, status := range []string{"UP", "DOWN", "UNKNOWN", "OUT_OF_SERVICE"} {
			field := `"status":"` + status + `"`
			assert.Equal(t, strings.Contains(e.Body, field), strings.Contains(string(body), field), "%s: %s", e.Name, field)
		}
		replayed++
	}
	assert.Equal(t, 38, replayed)
}
