package command

// Check returns the error that [Registry.Set] would, and changes nothing. With it, a
// source can leave out the properties that would keep its others from loading.
func (r *Registry) Check(property, value string) error { return r.core().Check(property, value) }
