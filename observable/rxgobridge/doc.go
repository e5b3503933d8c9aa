// Package rxgobridge converts streams to and from those of RxGo v2.
//
// It doesn't import RxGo. It matches RxGo's types by their shape, and is given
// the two functions of RxGo that it needs, so that the compiler infers the rest:
//
//	rx := rxgobridge.To(ctx, rxgo.Defer, films)         // a cold rxgo.Observable
//	back := rxgobridge.From[Film](rx, rxgo.WithContext) // an Observable[Film]
package rxgobridge
