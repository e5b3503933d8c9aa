module github.com/rxhystrix/hystrix/internal/health

go 1.26.0

require (
	github.com/rxhystrix/hystrix v0.0.0
	github.com/rxhystrix/hystrix/contrib/hystrixgrpc v0.0.0
	github.com/stretchr/testify v1.12.1
	google.golang.org/grpc v1.86.0
	google.golang.org/protobuf v1.36.12
)

require (
	go.yaml.in/yaml/v3 v3.0.6 // indirect
	golang.org/x/net v0.60.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
	golang.org/x/text v0.45.0 // indirect
	google.golang.org/genproto/googleapis/rpc v0.0.0-20260921155816-b14227669459 // indirect
)

replace (
	github.com/rxhystrix/hystrix => ../..
	github.com/rxhystrix/hystrix/contrib/hystrixgrpc => ../../contrib/hystrixgrpc
)
