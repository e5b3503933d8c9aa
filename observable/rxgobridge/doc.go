// Package rxgobridge converts streams to and from those of RxGo v2.
//
// It doesn't import RxGo. It matches RxGo's types by their shape, and is given
// the two functions of RxGo that it needs, so that the compiler infers the rest:
//
//	rx := rxgobridge.To(ctx, rxgo.Defer, films)         // a cold rxgo.Observable
//	back := rxgobridge.From[Film](rx, rxgo.WithContext) // an Observable[Film]
//
// RxGo has no API that tells a pipeline's context or kind, so [From] reads them from
// private fields and function names, as they are in RxGo v2.5.0.
package rxgobridge
