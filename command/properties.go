package command

// Set gives a property a value, from the next call on. Names are Hystrix's, such as
// "hystrix.command.GetUser.circuitBreaker.forceOpen", with "default" in place of
// the key for all keys. The key need not be defined yet. An unknown name or a bad
// value is an error, and changes nothing.
//
// A name may also be spelt as an environment variable, such as
// "HYSTRIX_COMMAND_GETUSER_CIRCUITBREAKER_FORCEOPEN". It then applies to each key
// that has those letters and digits, in any case.
func (r *Registry) Set(property, value string) error { return r.core().Set(property, value) }

// Check returns the error that [Registry.Set] would, and changes nothing. With it, a
// source can leave out the properties that would keep its others from loading.
func (r *Registry) Check(property, value string) error { return r.core().Check(property, value) }

// Unset takes back what [Registry.Set] gave a property. What was loaded stays.
func (r *Registry) Unset(property string) error { return r.core().Unset(property) }

// Load replaces all the properties that came from source, such as a file, in one
// step. If any is invalid, the error names source and the first ten, and nothing
// changes. Where sources give the same property, the one first loaded later wins,
// and [Registry.Set] beats them all.
func (r *Registry) Load(source string, properties map[string]string) error {
	return r.core().Load(source, properties)
}

// Loaded returns the properties that came from source, sorted, as they now stand. Where
// [Registry.Set] or a later source overrides one, it has that value and origin.
func (r *Registry) Loaded(source string) []Setting { return exported(r.core().Loaded(source)) }

// Unmatched returns, sorted, the properties whose key is that of no command, pool or
// collapser. Once a program has defined them all, these are misspelt or out of date.
func (r *Registry) Unmatched() []string { return r.core().Unmatched() }
