package registry

import "fmt"

// Check is command.Registry.Check.
func (r *Registry) Check(property, value string) error {
	p, v, err := parseProperty(property, value)
	if err == nil {
		err = r.checkFault(p, v)
	}
	if err != nil {
		return fmt.Errorf("hystrix: %w", err)
	}
	return nil
}
