package repository

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The tests name files from the repository's root.
func TestMain(m *testing.M) {
	if err := os.Chdir("../.."); err != nil {
		panic(err)
	}
	m.Run()
}

// repositoryFiles returns the text of every file with an extension, by its path.
func repositoryFiles(t *testing.T, extension string) map[string]string {
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS("."), ".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && path.Ext(name) == extension {
			var text []byte
			text, err = os.ReadFile(name)
			files[name] = strings.ReplaceAll(string(text), "\r\n", "\n")
		}
		return err
	}))
	require.NotEmpty(t, files)
	return files
}

// squeezed puts each line of code between line breaks, without its spacing.
func squeezed(code string) string {
	var lines strings.Builder
	for line := range strings.Lines(code) {
		if words := strings.Fields(line); len(words) > 0 {
			lines.WriteString("\n" + strings.Join(words, " ") + "\n")
		}
	}
	return lines.String()
}

func TestEverySnippetIsAnExcerptOfCodeThatCompiles(t *testing.T) {
	var sources []string
	for _, code := range repositoryFiles(t, ".go") {
		sources = append(sources, squeezed(code))
	}
	snippet := regexp.MustCompile("(?ms)^ *```go\n(.*?)^ *```$")
	for page, text := range repositoryFiles(t, ".md") {
		for _, match := range snippet.FindAllStringSubmatch(text, -1) {
			parts := strings.Split(squeezed(match[1]), "\n// ...\n")
			assert.True(t, slices.ContainsFunc(sources, func(rest string) (found bool) {
				for _, part := range parts {
					if _, rest, found = strings.Cut(rest, part); !found {
						break
					}
				}
				return found
			}), "%s has a snippet that no Go file has:\n%s", page, match[1])
		}
	}
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	pages := repositoryFiles(t, ".md")
	code := regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading, punctuation := regexp.MustCompile(`(?m)^#+ (.*)$`), regexp.MustCompile(`[^\w -]`)
	for page, text := range pages {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			target := page
			if match[1] != "" {
				target = path.Join(path.Dir(page), match[1])
			}
			_, err := os.Stat(target)
			assert.NoError(t, err, page)
			anchors := []string{""}
			for _, title := range heading.FindAllStringSubmatch(pages[target], -1) {
				anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
			}
			assert.Contains(t, anchors, match[2], "%s links to %s", page, target)
		}
	}
}

func TestTheCoreImportsOnlyTheStandardLibraryAndTheLayersBelow(t *testing.T) {
	const module = "github.com/rxhystrix/hystrix"
	layers := []string{"observable", "subject", "scheduler", "breaker", "command", "."}
	top := func(dir string) string { return strings.Split(dir, "/")[0] }
	for name, code := range repositoryFiles(t, ".go") {
		dir := path.Dir(name)
		layer := slices.Index(layers, top(dir))
		if strings.HasSuffix(name, "_test.go") || dir == "command/config" || layer < 0 && top(dir) != "internal" {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, code, parser.ImportsOnly)
		require.NoError(t, err)
		for _, spec := range file.Imports {
			imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module+"/")
			if imported == module {
				imported, ours = ".", true
			}
			switch {
			case !ours:
				assert.NotContains(t, top(imported), ".", "%s imports %s", name, imported)
			case layer >= 0:
				assert.LessOrEqual(t, slices.Index(layers, top(imported)), layer, "%s imports %s", name, imported)
			}
		}
	}
}

// Anyone must be able to write an adapter as good as ours.
func TestTheAdaptersUseOnlyThePublicAPI(t *testing.T) {
	checked := map[string]bool{
		"contrib/hystrixhttp": false, "contrib/hystrixgrpc": false, "contrib/hystrixsql": false, "contrib/hystrixredis": false, "contrib/eureka": false,
	}
	for name, code := range repositoryFiles(t, ".go") {
		if _, adapter := checked[path.Dir(name)]; !adapter {
			continue
		}
		checked[path.Dir(name)] = true
		file, err := parser.ParseFile(token.NewFileSet(), name, code, parser.ImportsOnly)
		require.NoError(t, err)
		for _, spec := range file.Imports {
			assert.NotContains(t, spec.Path.Value, "/internal", name)
		}
	}
	assert.NotContains(t, slices.Collect(maps.Values(checked)), false, "an adapter has moved: %v", checked)
}
