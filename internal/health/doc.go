// Package health has only tests. They draw callers, a way in and settings at random, and
// check that a circuit opens when its dependency is sick, and only then. It is a module
// of its own because one of the ways in is gRPC.
package health
