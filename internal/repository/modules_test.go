package repository

import (
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Go raises a program's version of every module that go.mod names, whichever packages the program imports.
func TestTheRootModuleRequiresNoGRPCProtobufPrometheusOrOpenTelemetry(t *testing.T) {
	requirement := regexp.MustCompile(`(?m)^(?:require |\t)(\S+) v\d`)
	matches := requirement.FindAllStringSubmatch(repositoryFiles(t, ".mod")["go.mod"], -1)
	require.NotEmpty(t, matches)
	for _, match := range matches {
		assert.NotRegexp(t, `grpc|genproto|protobuf|prometheus|opentelemetry`, match[1],
			"the code that imports it belongs in a module of its own")
	}
}

// "go test work" silently skips a module that go.work leaves out.
func TestTheWorkspaceHasEveryModuleButBenchAndE2E(t *testing.T) {
	used := strings.Fields(repositoryFiles(t, ".work")["go.work"])
	for name := range repositoryFiles(t, ".mod") {
		switch dir := path.Dir(name); dir {
		case "bench", "e2e":
			assert.NotContains(t, used, "./"+dir)
		case ".":
			assert.Contains(t, used, dir)
		default:
			assert.Contains(t, used, "./"+dir)
		}
	}
}
