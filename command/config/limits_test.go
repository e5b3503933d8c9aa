package config_test

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/config"
)

const limit = 4 << 20

// lines repeats format, which is given a line's number and that of the one before.
func lines(n int, format string) string {
	var b strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&b, format+"\n", i, i-1)
	}
	return b.String()
}

func allocated(f func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}

type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return len(p), nil
}

func TestAFileOverFourMegabytesIsRefusedUnread(t *testing.T) {
	source := &endless{}
	assert.EqualError(t, config.Load(command.NewRegistry(), yml, source), "hystrix: app.yml: it is larger than the limit of 4 MB")
	assert.Equal(t, limit+1, source.read)

	text := size + "2\n#"
	assert.Equal(t, "2", poolSize(t, properties, text+strings.Repeat("x", limit-len(text))))
}

func TestBombsAreRefusedBeforeTheyExpand(t *testing.T) {
	const tooLarge = "expand to more than the limit of 128 MB"
	long := strings.Repeat("k", 900)
	for name, bomb := range map[string][2]string{
		"lists":        {"a0: &a0 x\n" + lines(90, "a%[1]d: &a%[1]d [*a%[2]d, *a%[2]d]"), tooLarge},
		"mappings":     {"a0: &a0 x\n" + lines(90, "a%[1]d: &a%[1]d {x: *a%[2]d, y: *a%[2]d}") + "hystrix: *a90", tooLarge},
		"merges":       {"a0: &a0 {}\n" + lines(90, "a%[1]d: &a%[1]d {<<: [*a%[2]d, *a%[2]d]}"), tooLarge},
		"merged lists": {"a0: &a0 {" + lines(2000, "k%d: %d,") + "}\n" + lines(30, "a%[1]d: &a%[1]d {"+long+": {<<: [*a%[2]d]}}"), tooLarge},
		"short names":  {"a0: &a0 {" + lines(1000, "k%d: %d,") + "}\n" + lines(2000, "b%d: {<<: [*a0], c: %d}"), tooLarge},
		"conditions":   {"a: &a " + strings.Repeat("p", 1000) + strings.Repeat("\n---\nspring.profiles: *a", 4300), "more than 4 MB of conditions"},
		"documents":    {"a0: &a0 x\n" + lines(20, "a%[1]d: &a%[1]d [*a%[2]d, *a%[2]d]") + strings.Repeat("---\nb: [*a20]\n", 100), tooLarge},
		"a long key":   {"? " + strings.Repeat("k", 100_000) + "\n:\n" + lines(2000, "  a%d: %d"), tooLarge},
		"a cycle":      {"hystrix: &a {command: *a}", "alias *a is inside its own anchor"},
		"placeholders": {size + "${a30}\na0: x\n" + lines(30, "a%[1]d: ${a%[2]d}${a%[2]d}"), "longer than 1024 bytes"},
		"empty ones":   {size + "${a30}\na0: ''\n" + lines(30, "a%[1]d: ${a%[2]d}${a%[2]d}"), `got ""`},
		"profiles":     {"a: " + strings.Repeat("p,", 500) + "\n" + lines(1000, "spring.profiles.group.g%d: ${a:%d}") + "---\nspring.profiles: p", "more than 10000 names"},
		"a long name":  {"? hystrix." + strings.Repeat("a.", 1000) + "\n: 1", "longer than 1024 bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Less(t, allocated(func() { assert.Contains(t, refusal(t, yml, bomb[0]), bomb[1]) }), 16e6)
		})
	}
}

// Each shape is a file of about n lines.
var shapes = []struct {
	name, file string
	text       func(n int) string
	problem    string
}{
	{"properties", properties, func(n int) string { return lines(n, "hystrix.threadpool.K%d.coreSize=1%d") }, ""},
	{"yaml", yml, func(n int) string { return "hystrix:\n threadpool:\n" + lines(n, "  K%d:\n   core-size: 1%d # why") }, ""},
	{"merges", yml, func(n int) string {
		return "a: &a {coreSize: 1}\nhystrix.threadpool:\n" + lines(n, " K%d: {<<: *a, maxQueueSize: %d}")
	}, ""},
	{"placeholders", properties, func(n int) string { return lines(n, "hystrix.threadpool.K%[1]d.coreSize=${a%[1]d}\na%[1]d=1%[2]d") }, ""},
	{"profiles", yml, func(n int) string {
		return lines(n, "---\nspring.profiles: '!p%d'\nhystrix.threadpool.K%d.coreSize: 1")
	}, ""},
	{"continued", properties, func(n int) string { return lines(n, `a%d=%d\`) }, ""},
	{"misspelt", properties, func(n int) string { return lines(n, "hystrix.command.K%d.circuitBreaker.forceOpn=%d") }, "and more"},
}

func TestMemoryGrowsInStepWithTheFile(t *testing.T) {
	for _, shape := range shapes {
		t.Run(shape.name, func(t *testing.T) {
			cost := func(n int) float64 {
				text := shape.text(n)
				return allocated(func() {
					if shape.problem == "" {
						load(t, shape.file, text)
					} else {
						assert.Contains(t, refusal(t, shape.file, text), shape.problem)
					}
				})
			}
			assert.Less(t, cost(2000), 12*cost(250))
		})
	}
}

func TestOnlyTheFirstTenProblemsAreLookedInto(t *testing.T) {
	assert.Equal(t, 10, strings.Count(refusal(t, properties, lines(100, "hystrix.command.K%d.oops=%d")), "did you mean"))
}

func BenchmarkLoad(b *testing.B) {
	for _, shape := range shapes {
		for _, n := range []int{5_000, 50_000} {
			b.Run(fmt.Sprintf("%s/%d", shape.name, n), func(b *testing.B) {
				text := strings.NewReader(shape.text(n))
				b.SetBytes(text.Size())
				b.ReportAllocs()
				for b.Loop() {
					err := config.Load(command.NewRegistry(), shape.file, io.NewSectionReader(text, 0, text.Size()))
					require.Equal(b, shape.problem == "", err == nil, err)
				}
			})
		}
	}
}
