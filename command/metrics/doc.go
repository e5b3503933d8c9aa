// Package metrics is what a registry knows about its commands, pools and collapsers.
//
// Every command is measured, always, in bounded memory and with no goroutine. The
// registry gives the figures out: its Snapshot method returns a [Snapshot],
// Snapshots is a stream of them, and Calls is a stream of single calls. An observer
// never slows a command.
//
// Recent figures cover a rolling window: ten seconds for counts and a minute for
// percentiles, by default. Total figures run from the definition on.
//
// A window moves on in steps, so by default recent counts hold between 9 and 10 seconds of
// calls. If it is changed while the program runs, what has been counted keeps its age.
// Closing a circuit clears its Health, and nothing else.
package metrics
