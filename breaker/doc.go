// Package breaker is a circuit breaker: it stops calls to a dependency that is
// failing, and finds out when it has recovered.
//
// A closed circuit lets calls through and counts how they end. When too many go
// wrong it opens, and refuses every call with [ErrOpen]. After the sleep window
// it is half open and admits a probe, whose result closes or reopens it.
//
// Every command has a breaker. [Protect] applies one to any observable.
//
// # Probes
//
// A probe's answer closes the circuit and clears its health. Its error, silence or slowness
// opens it again, and the time that it hung counts as sleep. Earlier calls have no say,
// except that an answer closes a circuit that silence opened. Some probes are less clear:
//
//   - One that shows nothing of the dependency, or that queued too long, frees its turn at
//     once.
//   - One that is silent for the sleep window, and for its timeout up to 5 seconds, lets
//     the next call probe too. Its answer still counts.
//   - One whose caller is in a hurry doesn't keep out a caller who allows a third more
//     time, even by a sleep.
//   - A stream that is delivering passes after 250 ms, or twice as long as the last broken
//     one lasted. At the latest it passes at the end of its turn, and no sooner if the
//     sleep window has been set.
//   - One that calls its own command is let through again.
package breaker
