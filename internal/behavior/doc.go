// Package behavior has only tests. They take commands and collapsers through the
// public API, in each mode and isolation, and are named after the guarantees.
package behavior
