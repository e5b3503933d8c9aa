package eureka

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// maxInstances bounds the memory that a reply of tiny entries can take.
const maxInstances = 50_000

// A scalar is a JSON string, number or boolean, as text. Eureka's codecs disagree on which a field is.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(s))
	}
	if !strings.ContainsRune("{[n", rune(data[0])) {
		*s = scalar(data)
	}
	return nil
}

type port struct {
	Number  scalar `json:"$"`
	Enabled scalar `json:"@enabled"`
}

// An instance is what matters here of an entry in the registry.
type instance struct {
	ID         scalar `json:"instanceId"`
	HostName   scalar `json:"hostName"`
	Status     scalar `json:"status"`
	Port       port   `json:"port"`
	SecurePort port   `json:"securePort"`
	Metadata   struct {
		Zone scalar `json:"zone"`
	} `json:"metadata"`
	Lease struct {
		Registered scalar `json:"registrationTimestamp"`
	} `json:"leaseInfo"`
	LastDirty scalar `json:"lastDirtyTimestamp"`
}

func (i instance) id() scalar { return cmp.Or(i.ID, i.HostName) }

func (i instance) readable() bool { return i.HostName != "" && i.Status != "" }

func (i instance) secure() bool { return i.SecurePort.Enabled == "true" }

// address is where Spring would call: the host name, with the secure port if that is
// enabled. It is "" if the instance has no valid one.
func (i instance) address() string {
	p := i.Port
	if i.secure() {
		p = i.SecurePort
	}
	host := strings.Trim(string(i.HostName), "[]")
	number, err := strconv.ParseUint(string(p.Number), 10, 16)
	if err != nil || number == 0 || p.Enabled == "false" || !isHost(host) {
		return ""
	}
	return net.JoinHostPort(host, strconv.FormatUint(number, 10))
}

func isHost(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		host = ip.Zone()
		if host == "" {
			return !ip.IsUnspecified()
		}
	}
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"
	return host != "" && len(host) <= 254 && strings.Trim(host, allowed) == ""
}

// An instanceList is an array, or with the XStream codec a lone object.
type instanceList []instance

func (l *instanceList) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	switch data[0] {
	case 'n':
		return nil
	case '[':
		_, _ = decoder.Token()
	}
	for decoder.More() {
		if len(*l) == maxInstances {
			return fmt.Errorf("it has more than %d", maxInstances)
		}
		// The syntax has been checked, and a field of the wrong type is left empty.
		var i instance
		_ = decoder.Decode(&i)
		*l = append(*l, i)
	}
	return nil
}

// decodeApp reads the reply to GET /apps/NAME.
func decodeApp(body []byte) ([]instance, error) {
	var reply struct {
		Application struct {
			Name      scalar       `json:"name"`
			Instances instanceList `json:"instance"`
		} `json:"application"`
	}
	err := json.Unmarshal(body, &reply)
	list := reply.Application.Instances
	switch {
	case err != nil:
		return nil, fmt.Errorf("the reply is no list of instances: %w", err)
	case list == nil && reply.Application.Name == "":
		return nil, errors.New("the reply names no application")
	case list != nil && !slices.ContainsFunc(list, instance.readable):
		return nil, errors.New("no instance in the reply has a hostName and a status")
	}
	return list, nil
}
