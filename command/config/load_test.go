package config_test

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/config"
)

func TestFilesReadAlikeHoweverTheyAreSaved(t *testing.T) {
	want := settings{
		"command.GetUser" + timeout:                                "300",
		"command.GetUser.circuitBreaker.forceClosed":               "true",
		"command.GetUser.circuitBreaker.requestVolumeThreshold":    "40",
		"threadpool.GetUser.coreSize":                              "25",
		"command.api.example.com:443" + timeout:                    "2500",
		"command.api.example.com:443.execution.isolation.strategy": "SEMAPHORE",
	}
	replace := func(pattern, with string) func(string) string {
		return func(s string) string { return regexp.MustCompile(pattern).ReplaceAllString(s, with) }
	}
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(s, "\n", "\r\n"))
			require.NoError(t, err)
			return encoded
		}
	}
	for form, save := range map[string]func(string) string{
		"clean":            strings.Clone,
		"CRLF":             replace("\n", "\r\n"),
		"CR":               replace("\n", "\r"),
		"BOM":              replace(`\A`, "\ufeff"),
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
		"Latin-1 comment":  replace("quick", "tr\xe8s vite"),
		"no last newline":  strings.TrimSpace,
		"trailing spaces":  replace("\n", " \t\n"),
		"spaces around":    replace(`(=|: )`, "  $1  "),
		"no-break spaces":  replace(" ", "\u00a0"),
		"double quotes":    replace(`(?m)(\d+)$`, `"$1"`),
		"all quoted":       replace(`(?m)(=|: )([^"\n]+)$`, `$1"$2"`),
		"single quotes":    replace(`(?m)(\d+|true)$`, `'$1'`),
		"True":             replace("true", "True"),
		"yes":              replace("true", "yes"),
		"lower-case value": replace("SEMAPHORE", "semaphore"),
		"grouped digits":   replace("2500", "2_500"),
	} {
		for _, file := range []string{"testdata/application.yml", "testdata/hystrix.properties"} {
			t.Run(form+"/"+file, func(t *testing.T) {
				text, err := os.ReadFile(file)
				require.NoError(t, err)
				assert.Equal(t, want, given(load(t, file, save(string(text))), "GetUser", "api.example.com:443"))
			})
		}
	}
}

func TestALoadIsAllOrNothing(t *testing.T) {
	reg := load(t, properties, "hystrix.threadpool.K.coreSize=3")
	err := config.Load(reg, properties, strings.NewReader(`hystrix.threadpool.K.coreSize=4
hystrix.threadpool.K.maxQeueSize=5

hystrix.command.K.circuit-breaker.force-open=maybe`))
	assert.EqualError(t, err, `hystrix: app.properties: `+
		`line 2: unknown property "hystrix.threadpool.K.maxQeueSize"; did you mean "hystrix.threadpool.K.maxQueueSize"?`+"\n"+
		`line 4: property "hystrix.command.K.circuit-breaker.force-open" must be true or false, got "maybe"`)
	assert.Equal(t, settings{"threadpool.K.coreSize": "3"}, given(reg, "K"))
}

func TestLoadingAgainDropsWhatTheFileNoLongerHas(t *testing.T) {
	reg := load(t, properties, "hystrix.threadpool.K.coreSize=3")
	define(reg, "K")
	require.NoError(t, config.Load(reg, properties, strings.NewReader("hystrix.threadpool.K.maxQueueSize=0")))
	assert.NotContains(t, given(reg, "K"), "threadpool.K.coreSize")
}

func TestUnreadableFilesAreErrors(t *testing.T) {
	reg := command.NewRegistry()
	err := config.LoadFile(reg, "testdata/absent.yml")
	assert.ErrorIs(t, err, fs.ErrNotExist)
	assert.ErrorContains(t, err, "testdata/absent.yml")
	assert.ErrorContains(t, config.LoadFile(reg, "testdata"), "hystrix: testdata: ")
	broken := errors.New("broken")
	assert.ErrorIs(t, config.Load(reg, yml, iotest.ErrReader(broken)), broken)

	assert.Contains(t, refusal(t, "app.toml", ""), "must end in .properties, .yml or .yaml")
	assert.Contains(t, refusal(t, properties, "h\x00y\x00s\x00"), "save it as UTF-8")
	assert.Contains(t, refusal(t, properties, "hystrix.threadpool.Caf\xe9.coreSize=1"), "is not UTF-8")
	assert.Contains(t, refusal(t, properties, "a=1\nhome=C:\\users"), "line 2: invalid unicode literal")
	assert.Contains(t, refusal(t, yml, "hystrix:\n\tcommand: 1"), "app.yml: line 2: found character that cannot start any token, such as a tab")
	assert.Contains(t, refusal(t, yml, "hystrix.threadpool.K.coreSize=1"), `expected "name: value"`)
	assert.Contains(t, refusal(t, properties, "hystrix:\n  threadpool:\n"), `line 1: unknown property "hystrix"`)
}

func TestFilesWithNoSettingsLoad(t *testing.T) {
	for _, name := range []string{properties, yml, "APP.YAML"} {
		for _, text := range []string{"", "\n", "# nothing yet\n", "server.port: 80\n", "---\n"} {
			assert.Empty(t, given(load(t, name, text), "K"))
		}
	}
}

func TestPropertiesSyntax(t *testing.T) {
	for _, text := range []string{
		"hystrix.threadpool.K.coreSize:12",
		"hystrix.threadpool.K.coreSize 12",
		"\t hystrix.threadpool.K.coreSize\t= 12 ",
		"hystrix.threadpool.K.coreSize=1\\\r\n   2",
		"hystrix.threadpool.\\\n  K.coreSize=12",
		"hystrix.threadpool.K.coreSize=12\\",
		`hystrix.threadpool.\u004b.coreSize=\u00312`,
		"hystrix.threadpool.K.coreSize=1\nhystrix.threadpool.K.core-size=12",
		"# a comment doesn't go on \\\nhystrix.threadpool.K.coreSize=12\n! hystrix.threadpool.K.coreSize=1",
		"dir=C:\\\\\nhystrix.threadpool.K.coreSize=12",
		"hystrix.threadpool.K.coreSize=12\nnote=a \\\n hystrix.threadpool.K.coreSize=1",
		"=======\n: x\n\ufeff\nhystrix.threadpool.K.coreSize=12\nalone",
		"a=1\n\ufeffhystrix.threadpool.K.coreSize=12",
		"a=${b}\nb=${a}\nc=${\nhystrix.threadpool.K.coreSize=12",
	} {
		assert.Equal(t, "12", poolSize(t, properties, text), "%q", text)
	}
}

func TestYAMLSyntax(t *testing.T) {
	for _, text := range []string{
		"hystrix.threadpool.K.coreSize: 12",
		"hystrix.threadpool:\n  K.coreSize: 12 # a comment",
		"{\"hystrix\": {\"threadpool\": {\"K\": {\"coreSize\": 12}}}}",
		"Hystrix: {thread-pool: {K: {core_size: 12}}}",
		"hystrix.threadpool.K.coreSize: |\n  12\n",
		"hystrix.threadpool.K.coreSize: 12\nhystrix:\n  command:\n    default:\n  threadpool: {}",
		"size: &size 12\nhystrix.threadpool.K.coreSize: *size",
		"big: &big {coreSize: 12}\nhystrix.threadpool.K: *big",
		"big: &big {coreSize: 12}\nhystrix.threadpool.K: {<<: *big}",
		"small: &small {coreSize: 1}\nhystrix.threadpool.K: {coreSize: 12, <<: *small}",
		"small: &small {core-size: 1}\nhystrix.threadpool.K: {<<: *small, coreSize: 12}",
		"a: &a {coreSize: 12}\nb: &b {core-size: 1}\nhystrix.threadpool.K: {<<: [*a, *b]}",
		"a: &a {coreSize: 12}\nb: &b {<<: *a}\nhystrix.threadpool.K: {<<: *b}",
		"a: &a {coreSize: 1}\nhystrix.threadpool.K: {<<: *a}\nhystrix.threadpool.K.coreSize: 12",
		"hystrix.threadpool.K.coreSize: 1\n---\nhystrix.threadpool.K.coreSize: 12\n---\n",
		"routes: [{id: a}, [b]]\n? [odd]\n: key\nhystrix.threadpool.K.coreSize: 12",
	} {
		assert.Equal(t, "12", poolSize(t, yml, text), "%q", text)
	}
}

func TestYAMLMergeIsShallow(t *testing.T) {
	reg := load(t, yml, `
base: &base
  circuitBreaker: {forceOpen: true}
  fallback: {enabled: off}
hystrix.command.K:
  <<: *base
  circuitBreaker: {probes: 2}`)
	assert.Equal(t, settings{"command.K.circuitBreaker.probes": "2", "command.K.fallback.enabled": "false"}, given(reg, "K"))
}

func TestYAMLRefusesWhatIsUnclear(t *testing.T) {
	for text, want := range map[string]string{
		"hystrix.threadpool.K:\n  coreSize:\n":                  `line 2: property "hystrix.threadpool.K.coreSize" must be a whole number`,
		"hystrix.threadpool.K.coreSize: [1]":                    "must be one value, got a list",
		"hystrix.threadpool:\n- K: {coreSize: 1}":               `unknown property "hystrix.threadpool"`,
		"hystrix.threadpool.K:\n  coreSize:12":                  `unknown property "hystrix.threadpool.K"`,
		"hystrix.threadpool.K: {<<: 1}":                         `unknown property "hystrix.threadpool.K.<<"`,
		"hystrix.threadpool.K:\n  coreSize: 1\n  coreSize: 2":   `line 3: property "hystrix.threadpool.K.coreSize" is "2", but line 2: `,
		"hystrix.command.K" + timeout + ": 2 sec":               `or a time such as 3s), got "2 sec"`,
		"hystrix.command.default.threadPoolKeyOverride: shared": "needs a command's name",
	} {
		assert.Contains(t, refusal(t, yml, text), want)
	}
}
