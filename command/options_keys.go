package command

import (
	"fmt"
	"time"

	"github.com/rxhystrix/hystrix/internal/registry"
)

// A KeyOption adjusts a command's WithKey.
type KeyOption registry.KeyOption

func keyOption(apply func(*registry.KeyOptions)) KeyOption {
	return KeyOption(registry.NewKeyOption(apply))
}

// MaxKeys is how many keys are listed and remembered. The default is 1,000. It panics
// unless n is positive.
//
// At the cap, a new key takes the place of an idle one, except one whose circuit is open
// and that was called in the last minute. If there is none, or the key is over 512 bytes,
// it still has its own settings, limit and circuit. But its calls are counted under the
// command's own name, and it is forgotten with its last call.
func MaxKeys(n int) KeyOption {
	if n < 1 {
		panic(fmt.Sprintf("hystrix: MaxKeys must be at least 1, got %d", n))
	}
	return keyOption(func(o *registry.KeyOptions) { o.Max = n })
}

// EvictAfter is how long a key may go without a call before its circuit and metrics
// are removed, which happens within a quarter of that more. The default is 10
// minutes; [Forever] is never. It panics unless d is positive.
func EvictAfter(d time.Duration) KeyOption {
	if d <= 0 {
		panic(fmt.Sprintf("hystrix: EvictAfter must be positive, got %v", d))
	}
	return keyOption(func(o *registry.KeyOptions) { o.EvictAfter = d })
}

// OptionsFor gives each key options of its own, which beat the command's. It may be
// asked more than once. If they are invalid, that key's calls fail with an error that says why.
func OptionsFor(options func(key string) []Option) KeyOption {
	return keyOption(func(o *registry.KeyOptions) {
		if o.For = nil; options != nil {
			o.For = func(key string, own *registry.Options) { registry.Apply(own, options(key)) }
		}
	})
}

// Template makes a definition only the pattern for its keys. It isn't in the registry
// itself, and each key is a command of its own, named by the key alone. It is for
// adapters, whose commands are named after hosts or methods.
func Template() Option { return option(func(o *registry.Options) { o.Template = true }) }

// Instance says that the command stands for one instance of a service, and is called
// with the context of that service's function. It is for balancers. The instance then
// shares the service's timeouts, [AnswerIf] and [BadRequestIf], and has timed out too if a
// later hedge beats it.
func Instance() Option { return option(func(o *registry.Options) { o.Instance = true }) }
