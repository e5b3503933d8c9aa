// Package fleet gives all the instances of a service one set of properties and one
// dashboard, through Redis or Valkey.
//
// Each instance calls [Join]. Operators use the command hystrixfleet, or [Open] in a
// program of their own.
//
// Redis carries the properties, but is not their only keeper. Every instance remembers the
// latest [Change] of each property, an unset too, and writes back any that Redis lacks or
// has an older one of. So Redis can be flushed, replaced or rolled back while instances run.
//
// Breakers stay local, and no call waits on Redis. Trouble and bad data are logged through
// [log/slog], once each. docs/fleet.md describes what is stored.
package fleet
