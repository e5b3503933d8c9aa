// Package call is what the protections are built on: breaker, timeout, bulkhead and
// the rest.
//
// Each protection is a stream operator, made by [Operator]. Protections that stand
// next to each other, in the order of the [Stage] constants, form one [Link]. A
// subscription to a link has one [Call] record, so it is judged once, whether a
// command or a user composed the link.
//
// Any other operator ends a link. The protections beneath it then get a record of
// their own, find the enclosing one through their context, and tell it how they ended.
//
// The protections are compiled once, not for each type of value: see [Value].
package call
