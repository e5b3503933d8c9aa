// Package eureka finds services in a Netflix Eureka registry, and lists yours there.
// [Instances] feeds a balancer of package hystrixhttp, and [Register] keeps a
// service where Spring Cloud's clients look for it.
//
// Both take servers in the form of Spring's defaultZone: URLs with commas between,
// such as "http://one:8761/eureka,http://two:8761/eureka". A URL may hold a user and
// a password, percent-encoded. They are sent as Basic authentication, and never
// appear in a log or an error.
//
// Requests go to the server that last answered. If it fails, or takes 10 seconds, the
// next is tried. When all have failed, the wait before the next round doubles from
// one second up to [Refresh], less a random part of up to half. Each run of failures
// is one warning to log/slog.
//
// A redirect is followed if it leads to the same resource under another base URL,
// and not from https to http. Credentials go only to the server that they were given for.
package eureka
