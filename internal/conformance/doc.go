// Package conformance has only tests. They replay recordings of Java Hystrix.
package conformance
