module github.com/rxhystrix/hystrix

go 1.26.0

require (
	github.com/magiconair/properties v1.19.0
	github.com/stretchr/testify v1.12.1
	go.uber.org/goleak v1.3.0
	go.yaml.in/yaml/v3 v3.0.6
	golang.org/x/text v0.45.0
	pgregory.net/rapid v1.3.0
)
