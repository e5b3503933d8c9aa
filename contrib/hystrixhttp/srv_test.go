package hystrixhttp_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
)

// A zone is DNS records in memory. A host's value is its addresses, "fail" or "hang".
type zone struct {
	mu      sync.Mutex
	records []*net.SRV
	err     error
	hosts   map[string]string
}

// set takes records as "priority target:port", and perhaps a weight.
func (z *zone) set(err error, hosts map[string]string, records ...string) *zone {
	z.mu.Lock()
	defer z.mu.Unlock()
	z.err, z.hosts, z.records = err, hosts, nil
	for _, text := range records {
		r := &net.SRV{}
		_, _ = fmt.Sscan(strings.ReplaceAll(text, ":", " "), &r.Priority, &r.Target, &r.Port, &r.Weight)
		z.records = append(z.records, r)
	}
	return z
}

func (z *zone) LookupSRV(context.Context, string, string, string) (string, []*net.SRV, error) {
	z.mu.Lock()
	defer z.mu.Unlock()
	return "", z.records, z.err
}

func (z *zone) LookupNetIP(ctx context.Context, _, host string) (ips []netip.Addr, _ error) {
	z.mu.Lock()
	value := z.hosts[host]
	z.mu.Unlock()
	switch value {
	case "hang":
		<-ctx.Done()
		return nil, ctx.Err()
	case "", "fail":
		return nil, &net.DNSError{Name: host, IsNotFound: value == ""}
	}
	for ip := range strings.FieldsSeq(value) {
		ips = append(ips, netip.MustParseAddr(ip))
	}
	return ips, nil
}

// overTheWire returns Go's own resolver, with every connection going to the zone, which has name's records.
func (z *zone) overTheWire(name string) *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		client, server := net.Pipe()
		go func() {
			defer func() { _ = server.Close() }()
			var size uint16
			_ = binary.Read(server, binary.BigEndian, &size)
			query := make([]byte, size)
			if _, err := io.ReadFull(server, query); err == nil && size > 0 {
				reply := z.reply(ctx, name, query)
				_, _ = server.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...))
			}
		}()
		return client, nil
	}}
}

// reply answers a query in the format of RFC 1035.
func (z *zone) reply(ctx context.Context, name string, query []byte) []byte {
	const header, typeA, typeAAAA, typeSRV, noSuchName = 12, 1, 28, 33, 3
	asked, end := "", header
	for ; query[end] > 0; end += 1 + int(query[end]) {
		asked += string(query[end+1:][:query[end]]) + "."
	}
	kind, code := query[end+2], byte(0)
	var answers [][]byte
	ips, err := z.LookupNetIP(ctx, "ip", asked)
	if kind == typeSRV && asked == name {
		for _, r := range z.records {
			data, _ := binary.Append(nil, binary.BigEndian, []uint16{r.Priority, r.Weight, r.Port})
			for label := range strings.FieldsFuncSeq(r.Target, func(c rune) bool { return c == '.' }) {
				data = append(append(data, byte(len(label))), label...)
			}
			answers = append(answers, append(data, 0))
		}
	} else if err != nil {
		code = noSuchName
	}
	for _, ip := range ips {
		if kind == typeA && ip.Is4() || kind == typeAAAA && ip.Is6() {
			answers = append(answers, ip.AsSlice())
		}
	}
	reply := append([]byte{query[0], query[1], 0x85, 0x80 | code, 0, 1, 0, byte(len(answers)), 0, 0, 0, 0}, query[header:end+5]...)
	for _, data := range answers {
		reply = append(append(reply, 0xc0, header, 0, kind, 0, 1, 0, 0, 0, 0, 0, byte(len(data))), data...)
	}
	return reply
}

func TestSRVReadsRecordsThroughGosResolver(t *testing.T) {
	captureLog(t)
	hosts := map[string]string{
		"n1.node.dc1.consul.": "127.0.0.1", "7f000002.addr.dc1.consul.": "127.0.0.2",
		"127-0-0-3.orders.shop.svc.cluster.local.": "127.0.0.3", "orders-0.orders.shop.svc.cluster.local.": "127.0.0.4 ::1",
	}
	for name, c := range map[string]struct{ records, want []string }{
		"orders.service.consul.": {
			[]string{"1 n1.node.dc1.consul.:81", "1 n1.node.dc1.consul.:82", "1 7f000002.addr.dc1.consul.:81"},
			[]string{"127.0.0.1:81", "127.0.0.1:82", "127.0.0.2:81"},
		},
		"_http._tcp.orders.shop.svc.cluster.local.": {
			[]string{"0 127-0-0-3.orders.shop.svc.cluster.local.:80", "0 orders-0.orders.shop.svc.cluster.local.:80"},
			[]string{"127.0.0.3:80", "127.0.0.4:80", "[::1]:80"},
		},
		"weighted.test.": {
			[]string{"1 n1.node.dc1.consul.:81 0", "1 n1.node.dc1.consul.:82 10"},
			[]string{"127.0.0.1:81 weight=0", "127.0.0.1:82 weight=10"},
		},
		"invalid.test.": {[]string{"1 a<b.test.:80", "1 gone.test.:80", "1 n1.node.dc1.consul.:80"}, []string{"127.0.0.1:80"}},
		"none.test.":    {[]string{"0 .:0"}, nil},
	} {
		r := new(zone).set(nil, hosts, c.records...).overTheWire(name)
		list, err := hystrixhttp.SRV(name, hystrixhttp.Resolver(r)).First().Single(t.Context())
		require.NoError(t, err)
		assert.Equal(t, c.want, list, name)
	}
}

func TestSRVFollowsChangesAndOutlastsFailures(t *testing.T) {
	type hosts = map[string]string
	well := hosts{"a.": "127.0.0.1", "b.": "127.0.0.2", "c.": "127.0.0.3"}
	all := []string{"20 c.:3", "10 B.:2", "10 a:1", "10 a.:1", "0 .:9", "0 c.:0"}
	inWorld(t, "HTTP1", func(w *world) {
		captureLog(w.T)
		z := new(zone).set(errors.New("no such host"), nil)
		b := hystrixhttp.NewBalancer(w.Context(), w.reg, "service", hystrixhttp.SRV("service.test", hystrixhttp.Resolver(z)))
		client := w.client(hystrixhttp.Balance(b))
		assert.ErrorIs(w, w.get(client, "http://service").err, hystrixhttp.ErrNoInstances)
		for _, step := range []struct {
			name    string
			err     error
			hosts   hosts
			records []string
			want    string
		}{
			{"every priority", nil, well, all, "127.0.0.1:1 127.0.0.2:2 127.0.0.3:3"},
			{"a failed look-up", errors.New("timeout"), well, nil, "127.0.0.1:1 127.0.0.2:2 127.0.0.3:3"},
			{"no records", nil, well, nil, "127.0.0.1:1 127.0.0.2:2 127.0.0.3:3"},
			{"no target exists", nil, nil, all, "127.0.0.1:1 127.0.0.2:2 127.0.0.3:3"},
			{"a target fails", nil, hosts{"a.": "fail", "b.": "127.0.0.4"}, all, "127.0.0.1:1 127.0.0.4:2"},
			{"a target hangs", nil, hosts{"a.": "hang", "b.": "127.0.0.2"}, all, "127.0.0.1:1 127.0.0.2:2"},
			{"a target is gone", nil, hosts{"b.": "127.0.0.2", "c.": "127.0.0.3"}, all, "127.0.0.2:2 127.0.0.3:3"},
			{"the next priority", nil, hosts{"c.": "127.0.0.3"}, all, "127.0.0.3:3"},
			{"no such service", nil, well, []string{"0 .:0"}, ""},
			{"some records are invalid", errors.New("invalid names"), well, []string{"1 a.:1"}, "127.0.0.1:1"},
		} {
			z.set(step.err, step.hosts, step.records...)
			pass(time.Minute)
			assert.Equal(w, step.want, strings.Join(b.Instances(), " "), step.name)
		}
		w.serve("127.0.0.1:1", answer(200, "a"))
		assert.Equal(w, ok("a"), w.get(client, "http://service"))
	})
}

func TestSRVListsTheRestWhenOneOfManyTargetsHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := captureLog(t)
		hosts, records := map[string]string{}, []string{}
		for n := range 200 {
			hosts[fmt.Sprintf("h%d.", n)], records = fmt.Sprintf("127.0.0.%d", n), append(records, fmt.Sprintf("1 h%d.:80", n))
		}
		hosts["h0."] = "hang"
		source := hystrixhttp.SRV("service.test", hystrixhttp.Resolver(new(zone).set(nil, hosts, records...)))
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		defer cancel()
		var sizes []int
		for list, err := range source.Values(ctx) {
			if err == nil {
				sizes = append(sizes, len(list))
			}
		}
		assert.Equal(t, []int{199}, sizes)
		assert.Equal(t, 1, strings.Count(log.String(), "part of a look-up"))
	})
}

func TestSRVsFirstListDoesNotWaitForANameThatHangs(t *testing.T) {
	for hung, want := range map[string][]string{
		"":      {"0s [127.0.0.1:1 priority=10 127.0.0.2:2 priority=10 127.0.0.3:3 priority=20]"},
		"c.":    {"100ms [127.0.0.1:1 127.0.0.2:2]"},
		"b.":    {"100ms [127.0.0.1:1 priority=10 127.0.0.3:3 priority=20]"},
		"a. b.": {"100ms [127.0.0.3:3]"},
	} {
		synctest.Test(t, func(t *testing.T) {
			captureLog(t)
			hosts := map[string]string{"a.": "127.0.0.1", "b.": "127.0.0.2", "c.": "127.0.0.3"}
			for host := range strings.FieldsSeq(hung) {
				hosts[host] = "hang"
			}
			assert.Equal(t, want, listsInAMinute(t, new(zone).set(nil, hosts, "20 c.:3", "10 b.:2", "10 a.:1")), hung)
		})
	}
}

func TestSRVListsASlowNameAsSoonAsItCan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := captureLog(t)
		z := new(zone).set(nil, map[string]string{"a.": "hang", "b.": "127.0.0.2"}, "10 a.:1", "20 b.:2")
		time.AfterFunc(time.Millisecond, func() { z.set(nil, map[string]string{"a.": "127.0.0.1", "b.": "127.0.0.2"}, "10 a.:1", "20 b.:2") })
		assert.Equal(t, []string{"100ms [127.0.0.2:2]", "100ms [127.0.0.1:1 priority=10 127.0.0.2:2 priority=20]"}, listsInAMinute(t, z))
		assert.Empty(t, log.String())
	})
}

// listsInAMinute returns each list that SRV sends, after its time.
func listsInAMinute(t *testing.T, z *zone) (got []string) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	began := time.Now()
	for list, err := range hystrixhttp.SRV("service.test", hystrixhttp.Resolver(z)).Values(ctx) {
		if err == nil {
			got = append(got, fmt.Sprint(time.Since(began), list))
		}
	}
	return got
}

func TestSRVNeedsANameAndAResolverOfSRVRecords(t *testing.T) {
	assert.PanicsWithValue(t, `hystrixhttp: SRV needs a name, got ""`, func() { hystrixhttp.SRV("") })
	assert.PanicsWithValue(t, "hystrixhttp: SRV needs a Resolver with a LookupSRV method, got hystrixhttp_test.resolver", func() {
		hystrixhttp.SRV("service.test", hystrixhttp.Resolver(resolver(nil)))
	})
}
