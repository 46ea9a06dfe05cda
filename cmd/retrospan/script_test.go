package main

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"retrospan": main})
}

func TestScripts(t *testing.T) { runScripts(t, testscript.Params{Dir: "testdata/script"}) }

// runScripts runs scripts against the real program. They find the project's
// recordings under $TESTDATA, and "status N ARG..." runs retrospan and wants exit status N.
func runScripts(t *testing.T, params testscript.Params) {
	t.Helper()
	testdata, err := filepath.Abs("../../testdata")
	if err != nil {
		t.Fatal(err)
	}
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("TESTDATA", testdata)
		env.Setenv("GORACE", "atexit_sleep_ms=0")
		if setup != nil {
			return setup(env)
		}
		return nil
	}
	if params.Cmds == nil {
		params.Cmds = map[string]func(*testscript.TestScript, bool, []string){}
	}
	params.Cmds["status"] = wantStatus
	params.RequireExplicitExec = true
	params.UpdateScripts = os.Getenv("UPDATE") != ""
	testscript.Run(t, params)
}

func wantStatus(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if err := ts.Exec("retrospan", args[1:]...); err != nil {
		exit, ok := err.(interface{ ExitCode() int })
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}
