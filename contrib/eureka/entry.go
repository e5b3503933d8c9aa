package eureka

import (
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// An entry is the body of a registration.
type entry struct {
	ID         string            `json:"instanceId"`
	App        string            `json:"app"`
	HostName   string            `json:"hostName"`
	IPAddr     string            `json:"ipAddr"` // required, but it may be a name
	Status     string            `json:"status"`
	Port       entryPort         `json:"port"`
	SecurePort entryPort         `json:"securePort"`
	VIP        string            `json:"vipAddress"`
	SecureVIP  string            `json:"secureVipAddress"`
	HomePage   string            `json:"homePageUrl"`
	DataCenter map[string]string `json:"dataCenterInfo"`
	Lease      map[string]int    `json:"leaseInfo"`
	Metadata   map[string]string `json:"metadata,omitempty"`
	LastDirty  int64             `json:"lastDirtyTimestamp,string"`
}

type entryPort struct {
	Number  int  `json:"$"`
	Enabled bool `json:"@enabled,string"`
}

func newEntry(c config, app, address string) (entry, error) {
	host, number, err := advertised(address)
	if err != nil {
		return entry{}, err
	}
	// Both ports are always sent, since Eureka takes a missing plain one for 7001, enabled.
	scheme, plain, secure := "http", entryPort{number, true}, entryPort{443, false}
	if c.secure {
		scheme, plain, secure = "https", entryPort{80, false}, entryPort{number, true}
	}
	if c.zone != "" {
		c.metadata["zone"] = c.zone
	}
	renewal := int(math.Ceil(c.refresh.Seconds()))
	return entry{
		ID:  fmt.Sprintf("%s:%s:%d", host, app, number),
		App: strings.ToUpper(app), VIP: app, SecureVIP: app, Status: "UP",
		HostName: host, IPAddr: host, Port: plain, SecurePort: secure,
		HomePage:   scheme + "://" + net.JoinHostPort(host, strconv.Itoa(number)) + "/",
		DataCenter: map[string]string{"@class": "com.netflix.appinfo.InstanceInfo$DefaultDataCenterInfo", "name": "MyOwn"},
		Lease:      map[string]int{"renewalIntervalInSecs": renewal, "durationInSecs": max(90, 3*renewal)},
		Metadata:   c.metadata,
	}, nil
}

// The address stays out of the error, since a mistaken one may be a URL with a password.
var errAddress = errors.New(`eureka: the address must be "host:port" or ":port", with a port from 1 to 65535`)

// advertised returns the host and port that callers are to use.
func advertised(address string) (host string, port int, err error) {
	host, digits, err := net.SplitHostPort(address)
	number, _ := strconv.ParseUint(digits, 10, 32)
	if err != nil || number == 0 || number > math.MaxUint16 {
		return "", 0, errAddress
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host, err = ownHost()
	} else if !isHost(host) {
		err = errAddress
	}
	return host, int(number), err
}

func ownHost() (string, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return "", fmt.Errorf("eureka: give the address a host, since this machine's can't be read: %w", err)
	}
	var addresses []net.Addr
	for _, i := range interfaces {
		if i.Flags&net.FlagRunning != 0 && i.Flags&net.FlagLoopback == 0 {
			more, _ := i.Addrs()
			addresses = append(addresses, more...)
		}
	}
	return reachableHost(addresses)
}

// reachableHost returns the first IPv4 address that other machines can call, or else the first IPv6 one.
func reachableHost(addresses []net.Addr) (string, error) {
	var best netip.Addr
	for _, address := range addresses {
		prefix, _ := netip.ParsePrefix(address.String())
		if ip := prefix.Addr(); ip.IsGlobalUnicast() && (!best.IsValid() || ip.Is4() && !best.Is4()) {
			best = ip
		}
	}
	if !best.IsValid() {
		return "", errors.New("eureka: give the address a host, since this machine has none that others can call")
	}
	return best.String(), nil
}
