package fleet

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command/metrics"
)

// leftOut has the fields of a snapshot that the page doesn't read.
var leftOut = []string{
	"Snapshot.Collapsers", "Command.TotalTimeHistogram", "Histogram.Buckets", "Pool.Calls", "Pool.RunTime", "Pool.TotalTime",
	"Settings.SemaphoreLimit", "Settings.PoolOverride", "Settings.MaxFallbacks", "Settings.CacheEnabled", "Settings.LogEnabled",
	"Settings.VolumeThreshold", "Settings.ErrorPercent", "Settings.Window", "Settings.Buckets",
	"Settings.ConsecutiveFailures", "Settings.SlowCall", "Settings.SlowPercent", "Settings.SleepWindow",
	"Settings.MaxSleepWindow", "Settings.Probes", "Settings.OpenOnRun", "Settings.ProbeEarly",
}

// fill gives a value to every field that isn't left out, with many zeros and repeats.
func fill(v reflect.Value, random *rand.Rand) {
	n := []int64{0, 0, 1, 1, 200, 1 << 40}[random.IntN(6)]
	switch field := v.Addr().Interface().(type) {
	case *time.Time:
		if n > 0 {
			*field = time.UnixMilli(n)
		}
	case *error:
		if n > 0 {
			*field = errors.New(fmt.Sprint("error ", n))
		}
	case *distribution:
		*field = randomLatency(random, int(min(n, 300)))
	default:
		fillKind(v, n, random)
	}
}

func fillKind(v reflect.Value, n int64, random *rand.Rand) {
	switch {
	case v.CanInt():
		v.SetInt(n)
	case v.CanUint():
		v.SetUint(uint64(n))
	case v.CanFloat():
		v.SetFloat(float64(n) / 3)
	case v.Kind() == reflect.Bool:
		v.SetBool(n > 0)
	case v.Kind() == reflect.String:
		v.SetString("\xff text"[:min(n, 6)])
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if !slices.Contains(leftOut, v.Type().Name()+"."+v.Type().Field(i).Name) {
				fill(v.Field(i), random)
			}
		}
	default:
		if v.Kind() == reflect.Slice {
			n := 1 + random.IntN(4)
			v.Set(reflect.MakeSlice(v.Type(), n, n))
		}
		for i := range v.Len() {
			fill(v.Index(i), random)
		}
	}
}

// randomLatency is shaped as a registry's is: bins on one scale, held within the least and the greatest.
func randomLatency(random *rand.Rand, calls int) (d distribution) {
	if calls == 0 {
		return d
	}
	times := make([]float64, calls)
	for i := range times {
		times[i] = 2e7 * math.Exp(0.8*random.NormFloat64())
	}
	slices.Sort(times)
	d = distribution{Count: int64(calls), Min: time.Duration(times[0]), Mean: time.Duration(times[calls/2]), Max: time.Duration(times[calls-1])}
	for _, t := range times {
		value := min(max(time.Duration(math.Exp2(math.Round(8*math.Log2(t))/8)), d.Min), d.Max)
		if len(d.Bins) == 0 || d.Bins[len(d.Bins)-1].Value != value {
			d.Bins = append(d.Bins, metrics.Bin[time.Duration]{Value: value})
		}
		d.Bins[len(d.Bins)-1].Count++
	}
	return d
}

func randomReport(seed uint64) *report {
	r := &report{name: "one", started: time.UnixMilli(1), skipped: []skip{{"a", "why"}, {"b", "why"}}}
	fill(reflect.ValueOf(&r.snapshot).Elem(), rand.New(rand.NewPCG(seed, 0)))
	r.snapshot.Time = time.UnixMilli(2)
	for i := range r.snapshot.Commands {
		r.snapshot.Commands[i].Name = fmt.Sprint("command ", i)
	}
	for i := range r.snapshot.Pools {
		r.snapshot.Pools[i].Name = fmt.Sprint("pool ", i)
		r.snapshot.Pools[i].MaxQueue--
	}
	return r
}

// If this fails for a field that is new in package metrics, give it a column in report.go, or add it to leftOut.
func TestEveryFieldIsCarriedExactly(t *testing.T) {
	for seed := range uint64(50) {
		got, err := decodeReport(randomReport(seed).encode())
		require.NoError(t, err)
		require.Equal(t, randomReport(seed), got, "seed %d", seed)
	}
}

func TestColumnsOfLaterReleasesAreSkipped(t *testing.T) {
	later := &coder{out: randomReport(1).encode()}
	rows := []int{1, 2, 3}
	later.rows("command", 1, func(int) {
		count(later, "recent.", "TELEPORTED", &rows[0])
		count(later, "recent.", "a_new_outcome", &rows[1])
	})
	table(later, "quota", &rows, maxRows, func(n *int) { count(later, "", "share", n) })
	got, err := decodeReport(later.out)
	require.NoError(t, err)
	assert.Equal(t, randomReport(1), got)
}

func TestAReportThatIsCutShortOrMakesNoSenseIsRefused(t *testing.T) {
	whole := randomReport(1).encode()
	for n := 0; n < len(whole); n += 7 {
		_, err := decodeReport(whole[:n])
		require.Error(t, err, "%d of %d bytes", n, len(whole))
	}
	for name, spoil := range map[string]func(*metrics.Snapshot){
		"NaN":          func(s *metrics.Snapshot) { s.Commands[0].Fading = math.NaN() },
		"infinity":     func(s *metrics.Snapshot) { s.Commands[0].Fading = math.Inf(1) },
		"a name twice": func(s *metrics.Snapshot) { s.Commands = append(s.Commands, s.Commands[0]) },
		"many rows":    func(s *metrics.Snapshot) { s.Pools = make([]metrics.Pool, maxRows+1) },
	} {
		r := randomReport(1)
		spoil(&r.snapshot)
		_, err := decodeReport(r.encode())
		assert.ErrorIs(t, err, errMalformed, name)
	}
}

func TestATextThatRepeatsCountsTowardTheLimitEachTime(t *testing.T) {
	const rows = 200
	r := randomReport(1)
	r.skipped = make([]skip, rows)
	c := &coder{out: r.encode()}
	reason := strings.Repeat("x", 2*maxReportLength/rows)
	c.rows("skipped", 1, func(int) { text(c, "", "reason", &reason) })
	_, err := decodeReport(c.out)
	assert.ErrorIs(t, err, errMalformed)
}

// BenchmarkDecodeReport reads what an instance with 50 busy commands publishes.
func BenchmarkDecodeReport(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 0))
	r := &report{name: "one", snapshot: metrics.Snapshot{Time: time.Now()}}
	for i := range 50 {
		name := fmt.Sprintf("inventory.GetItem%02d", i)
		c := metrics.Command{Name: name, Group: name, Pool: name, Window: time.Second, RunTime: randomLatency(random, 300), TotalTime: randomLatency(random, 300)}
		c.Slots.Limit, c.Slots.Reason, c.Recent.Calls, c.Total.Calls = 10, "idle", random.Int64N(100), random.Int64N(1e6)
		r.snapshot.Commands, r.snapshot.Pools = append(r.snapshot.Commands, c), append(r.snapshot.Pools, metrics.Pool{Name: name, PoolStats: c.Slots})
	}
	data := r.encode()
	b.ReportAllocs()
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		if _, err := decodeReport(data); err != nil {
			b.Fatal(err)
		}
	}
}

func FuzzDecodeReport(f *testing.F) {
	f.Add(randomReport(1).encode())
	f.Add(randomReport(2).encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := decodeReport(data)
		if err != nil {
			return
		}
		for _, c := range r.snapshot.Commands {
			require.GreaterOrEqual(t, min(c.Recent.Calls, c.RunTime.Count, int64(c.Window), int64(c.RunTime.Percentile(50))), int64(0))
		}
		_, err = decodeReport(r.encode())
		require.NoError(t, err)
	})
}
