package hystrixhttp

import (
	"errors"
	"net/url"
	"strconv"
	"strings"
)

// An entry is one string of a list of instances, such as "10.0.0.7:8080 priority=1 weight=5".
type entry struct {
	address          string
	priority, weight uint16
}

// The entry stays out of these errors, since a mistaken one may be a URL with a password.
var (
	errNotAddress = errors.New("it is not a host with an optional port")
	errNotRanking = errors.New("only priority=N and weight=N, from 0 to 65535, may follow its address")
)

func parseEntry(text string) (entry, error) {
	address, rest, _ := strings.Cut(text, " ")
	if !isAddress(address) {
		return entry{}, errNotAddress
	}
	e := entry{address: address, weight: 1}
	for field := range strings.FieldsSeq(rest) {
		name, value, _ := strings.Cut(field, "=")
		switch n, err := strconv.ParseUint(value, 10, 16); {
		case err == nil && name == "priority":
			e.priority = uint16(n)
		case err == nil && name == "weight":
			e.weight = uint16(n)
		default:
			return entry{}, errNotRanking
		}
	}
	return e, nil
}

// String leaves out what is the default.
func (e entry) String() string {
	text := e.address
	if e.priority != 0 {
		text += " priority=" + strconv.Itoa(int(e.priority))
	}
	if e.weight != 1 {
		text += " weight=" + strconv.Itoa(int(e.weight))
	}
	return text
}

// isAddress reports whether s is a host with an optional port, and nothing more.
func isAddress(s string) bool {
	u, err := url.Parse("//" + strings.ReplaceAll(s, "%", "%25"))
	return err == nil && u.Host == s && u.Hostname() != ""
}
