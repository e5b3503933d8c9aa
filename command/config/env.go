package config

import (
	"os"
	"slices"
	"strings"

	"github.com/rxhystrix/hystrix/command"
)

const environment = "environment"

// LoadEnv loads the environment variables that name a property, such as
// HYSTRIX_COMMAND_GETUSER_CIRCUITBREAKER_FORCEOPEN. Only letters and digits count, and not
// their case, so that one applies to a command called GetUser or get-user, whenever it is
// defined, and API_EXAMPLE_COM_443 stands for api.example.com:443. A name with dots is read
// as it would be in a file, so its key is exact.
//
// Variables that merely start with HYSTRIX_, such as HYSTRIX_DASHBOARD_PORT, are ignored.
// Those that go on with a scope or end in a setting must be valid, or be passed to
// [Ignore]. On an error nothing changes.
func LoadEnv(reg *command.Registry, options ...Option) error {
	asItIs := func(value string) (string, error) { return value, nil }
	return translator{collect(options).ignored, propertyInEnvironment, asItIs}.load(reg, environment, []document{variables()})
}

func variables() (d document) {
	for _, variable := range slices.Sorted(slices.Values(os.Environ())) {
		name, value, _ := strings.Cut(variable, "=")
		d = append(d, entry{name: name, value: value})
	}
	return d
}
