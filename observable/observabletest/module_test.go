package observabletest_test

import (
	"context"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/observable/observabletest"
	"github.com/rxhystrix/hystrix/scheduler"
	"github.com/rxhystrix/hystrix/subject"
)

// The module_ files hold the streams outside package observable to the same rules as its own.

var rows = slices.Concat(subjectRows, schedulerRows, commandRows, instanceRows, []row{bridgeRow})

func (r row) name() string { return strings.TrimSpace(strings.Fields(r.covers)[0] + " " + r.note) }

func TestEveryStreamOfTheModuleKeepsTheContract(t *testing.T) {
	for _, row := range rows {
		t.Run(row.name(), func(t *testing.T) {
			var rigs []*rig
			observabletest.Check(t, func(k *observabletest.Kit) ints {
				rigs = append(rigs, newRig(k.Input(), k.Call))
				return row.build(rigs[len(rigs)-1])
			}, row.traits...)
			for _, r := range rigs {
				require.Equal(t, scheduler.PoolStats{Limit: 1, MaxQueue: 1}, r.pool.Stats(), "every slot and place comes back")
				require.True(t, r.slot.TryAcquire(), "the semaphore's slot comes back")
			}
		})
	}
}

func TestAReplayKeepsTheContractForLateSubscribers(t *testing.T) {
	observabletest.Check(t, func(k *observabletest.Kit) ints {
		s := subject.NewReplay[int]()
		_ = s.Feed(context.Background(), k.Input().Take(4)) // the subscriber gets the error
		return s.Observable()
	}, observabletest.IsHot())
}

func TestEveryExportedStreamHasARow(t *testing.T) {
	var covered []string
	for _, row := range rows {
		covered = append(covered, strings.Fields(row.covers)...)
	}
	exported := exportedStreams(t)
	for _, name := range exported {
		assert.True(t, slices.Contains(covered, name), "%s needs a row in module_streams_test.go", name)
	}
	assert.Subset(t, exported, covered, "a row names something that is not exported")
}

// exportedStreams names what the module's public packages have that gives a stream.
func exportedStreams(t *testing.T) (names []string) {
	require.NoError(t, filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "internal", "testdata", "observabletest", "bench", "e2e"}, entry.Name()):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil || file.Name.Name == "observable" || file.Name.Name == "main" {
			return err
		}
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok && f.Name.IsExported() && givesStream(file.Name.Name, f) {
				if name, exported := qualified(f); exported {
					names = append(names, file.Name.Name+"."+name)
				}
			}
		}
		return nil
	}))
	return names
}

func givesStream(pkg string, f *ast.FuncDecl) bool {
	if f.Recv == nil && (pkg == "subject" || pkg == "rxgobridge") {
		return true
	}
	return f.Type.Results != nil && strings.HasPrefix(types.ExprString(f.Type.Results.List[0].Type), "observable.Observable[")
}

var identifier = regexp.MustCompile(`\w+`)

func qualified(f *ast.FuncDecl) (name string, exported bool) {
	if f.Recv == nil {
		return f.Name.Name, true
	}
	receiver := identifier.FindString(types.ExprString(f.Recv.List[0].Type))
	return receiver + "." + f.Name.Name, ast.IsExported(receiver)
}
