// Package dashboard shows a registry's circuits live, over HTTP.
//
// [New] serves a page for whoever is on call: which dependency is sick, why, and
// what its callers get instead. [NewFleet] serves it for all the processes of a service.
// [NewStream] serves hystrix.stream, for the classic Hystrix dashboard and Turbine.
//
// None of them asks who is reading. Mount them on a private port, or behind your own
// authentication.
package dashboard
