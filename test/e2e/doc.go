// Package e2e tests the built program against real servers, a browser and the
// tools that read the files in deploy/. "make e2e" installs them and runs it.
package e2e
