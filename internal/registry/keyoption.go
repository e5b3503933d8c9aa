package registry

import "time"

// A KeyOption is command.KeyOption.
type KeyOption struct{ apply func(*KeyOptions) }

// NewKeyOption returns the option that calls apply.
func NewKeyOption(apply func(*KeyOptions)) KeyOption { return KeyOption{apply} }

// KeyOptions say how the commands of keys come and go.
type KeyOptions struct {
	Max        int
	EvictAfter time.Duration
	For        func(key string, o *Options) // adds one key's options; may be nil
}

// CollectKeyOptions applies a list of options to the defaults.
func CollectKeyOptions[O ~struct{ apply func(*KeyOptions) }](list []O) KeyOptions {
	o := KeyOptions{Max: 1000, EvictAfter: 10 * time.Minute}
	for _, option := range list {
		if apply := KeyOption(option).apply; apply != nil {
			apply(&o)
		}
	}
	return o
}
