//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/buildkit/frontend/dockerfile/instructions"
	"github.com/moby/buildkit/frontend/dockerfile/linter"
	"github.com/moby/buildkit/frontend/dockerfile/parser"
)

// TestDockerfile needs no Docker engine: BuildKit parses the file, and then its
// instructions run on this machine, with a folder for the root of each stage.
func TestDockerfile(t *testing.T) {
	parsed, err := parser.Parse(strings.NewReader(readFile(t, deployed("Dockerfile"))))
	check(t, err)
	for _, warning := range parsed.Warnings {
		t.Error(warning.Short)
	}
	stages, _, err := instructions.Parse(parsed.AST, linter.New(&linter.Config{
		Warn: func(rule, _, _, message string, _ []parser.Range) { t.Errorf("%s: %s", rule, message) },
	}))
	check(t, err)

	roots := map[string]string{"": clone(t, t.TempDir())} // by COPY's --from
	var entrypoint string
	for _, stage := range stages {
		root := t.TempDir()
		dir := root
		for _, instruction := range stage.Commands {
			switch step := instruction.(type) {
			case *instructions.WorkdirCommand:
				dir = filepath.Join(root, step.Path)
			case *instructions.CopyCommand:
				to := filepath.Join(dir, step.DestPath)
				check(t, os.MkdirAll(to, 0o777))
				for _, from := range step.SourcePaths {
					run(t, command(roots[step.From], nil, "cp", "-R", "./"+from, to))
				}
			case *instructions.RunCommand:
				run(t, command(dir, nil, "sh", "-c", step.CmdLine[0]))
			case *instructions.EntrypointCommand:
				entrypoint = filepath.Join(root, "usr/local/bin", step.CmdLine[0])
			case *instructions.UserCommand:
			default:
				t.Fatalf("this test cannot run %s", step)
			}
		}
		roots[stage.Name] = root
	}
	wantWorkingRelease(t, entrypoint)
}
