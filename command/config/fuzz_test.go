package config_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/config"
	"github.com/rxhystrix/hystrix/internal/setting"
)

// Any file either loads, or changes nothing and is named in a short error.
func FuzzLoad(f *testing.F) {
	for _, file := range []string{"testdata/application.yml", "testdata/hystrix.properties"} {
		text, err := os.ReadFile(file)
		require.NoError(f, err)
		f.Add(string(text))
	}
	f.Add("a: &a {coreSize: '${b:${c:1}}'}\nhystrix.threadpool.K: {<<: [*a]}\n---\nspring.profiles: '!(a | b)'")
	f.Add("spring.profiles: {active: 'a,${b${c:}:d}', include: e}\nf: 010\n---\nspring.profiles: a\nspring.profiles.include[0]: g\nhystrix.enabled: 3s")
	f.Add("=\n\\\n#---\nhystrix.threadpool.a:1 b.coreSize=\\u0031\\\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{properties, yml} {
			reg := load(t, name, size+"7")
			if err := config.Load(reg, name, strings.NewReader(text)); err != nil {
				require.ErrorContains(t, err, "hystrix: "+name+": ")
				require.Equal(t, settings{"threadpool.K.coreSize": "7"}, given(reg, "K"))
			}
		}
	})
}

// Any setting, in kebab-case, reaches any key that is put in brackets.
func FuzzYAMLNames(f *testing.F) {
	f.Add("api.example.com:443", uint8(2))
	f.Add("[default].fallback", uint8(5))
	capital := regexp.MustCompile("[A-Z]")
	f.Fuzz(func(t *testing.T, key string, row uint8) {
		s := setting.All[int(row)%len(setting.All)]
		if key == "" || key == setting.DefaultKey || len(key) > 200 || s.Scope == setting.Collapser ||
			strings.ContainsAny(key, "\u00a0"+string(utf8.RuneError)) {
			return
		}
		kebab := strings.ToLower(capital.ReplaceAllString(s.Name, "-$0"))
		value := setting.Format(setting.Values{}.Get(s))
		quoted, err := yaml.Marshal(&yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: "[" + key + "]"})
		require.NoError(t, err)
		reg := load(t, yml, fmt.Sprintf("hystrix:\n %s:\n  ? %s  : {%s: %q}", s.Scope, quoted, kebab, value))
		define(reg, key)
		require.Contains(t, reg.Settings(key), command.Setting{
			Property: setting.Property{Setting: s, Key: key}.String(), Value: value, Inert: s.Inert,
			Origin: command.Origin{Level: command.FromKeyProperty, Source: yml},
		})
	})
}

// A variable under a scope either reaches the key that it names, or is an error.
func FuzzVariableNames(f *testing.F) {
	f.Add("GET_USER", "CORE_SIZE")
	f.Add("api.example.com:443", "maxQueueSize")
	f.Add("", "K")
	f.Fuzz(func(t *testing.T, key, tail string) {
		name := "HYSTRIX_THREADPOOL_" + key + "_" + tail
		if strings.ContainsAny(name, "=\x00") {
			return
		}
		t.Setenv(name, "7")
		reg := command.NewRegistry()
		if err := config.LoadEnv(reg); err != nil {
			require.ErrorContains(t, err, "hystrix: environment: ")
			return
		}
		p, ok := setting.Split(name, '_')
		require.True(t, ok, "it was ignored")
		require.Equal(t, "7", given(reg, p.Key)["threadpool."+p.Key+"."+p.Setting.Name])
	})
}
