// Package quota is a rate limit that the processes of a service share through Redis or
// Valkey, as for a quota at a third party. No call waits on Redis.
//
// The quota is a timetable of turns on Redis's clock, PerSecond of them a second. A turn can
// be taken once, from its time until Burst-1 more have come. So however the calls fall, the
// fleet is never over the rate by more than the burst, unless only a part of it loses Redis:
// see [Config.Strict].
//
// Each turn belongs to one of 1,024 slots, and each slot to at most one process. In the
// background, a process tells the others of its demand and its slots, and gives up or claims
// slots until its share follows its demand. It uses a slot only once it has seen that nobody
// else claims it.
package quota
