package eureka

var ReachableHost = reachableHost
